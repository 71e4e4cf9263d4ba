// Models that real Keras saved give Keras's numbers. tests/fixtures/README.md has the layout of a case.
#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>

#include "io/case_arrays.hpp"
#include "support/check_op.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::testing {
namespace {

constexpr double conformance_bound = 1e-4;

std::vector<std::filesystem::path> conformance_models() {
  std::vector<std::filesystem::path> models;
  for (const char* set : {"cases", "files", "written"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(std::filesystem::path(TINYML_SOURCE_DIR) /
                                                                           "tests/fixtures" / set)) {
      if (entry.path().stem() == "model") models.push_back(entry.path());
    }
  }
  std::sort(models.begin(), models.end());
  return models;
}

void check_case_outputs(const Model& model, const std::filesystem::path& file, std::string_view stem) {
  INFO(stem);
  const Tensors expected = case_arrays(file.parent_path(), stem);
  const Tensors actual = model.predict_all(case_arrays(file.parent_path(), "input"));
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK_THAT(actual[i], AllClose(expected[i], conformance_bound));
}

// Saves and reopens after the first step too, so that the last two need the optimizer's state from our own file.
void check_case(const std::filesystem::path& file, const std::filesystem::path& start, bool eager) {
  const auto open = [&](const std::filesystem::path& path) {
    Model model = load_model(path, {.warn = [](std::string_view message) { FAIL(message); }});
    model.set_run_eagerly(eager);
    return model;
  };
  Model model = open(start);
  check_case_outputs(model, file, "output");
  const Tensors targets = case_arrays(file.parent_path(), "target");
  const TempDirectory folder;
  const std::string saved = folder.file(start.filename().string());
  if (targets.empty()) {
    save_model(model, saved);
    return check_case_outputs(open(saved), file, "output");
  }
  const Tensors inputs = case_arrays(file.parent_path(), "input");
  std::vector<double> losses;
  for (const int steps : {1, 2}) {
    const History history =
        model.fit(inputs, targets, {.batch_size = inputs[0].dim(0), .epochs = steps, .verbose = 0, .shuffle = false});
    losses.insert(losses.end(), history.at("loss").begin(), history.at("loss").end());
    save_model(model, saved);
    model = open(saved);
  }
  CHECK_THAT(case_array(file.parent_path(), "losses"), AllClose({3}, losses, conformance_bound));
  check_case_outputs(model, file, "trained_output");
}

// These two are in the format that we write for the other version of Keras, whose hard_sigmoid differs.
std::filesystem::path in_own_format(const std::filesystem::path& file, const TempDirectory& folder) {
  if (file.parent_path().filename() != "k3_nested_in_h5" && file.parent_path().filename() != "k2_nested_in_keras")
    return file;
  const std::string other = folder.file(file.extension() == ".h5" ? "model.keras" : "model.h5");
  save_model(load_model(file), other);
  return other;
}

void check_all_cases(bool eager) {
  static const std::vector<std::filesystem::path> models = conformance_models();
  REQUIRE(models.size() > 140);
  for (const std::filesystem::path& file : models) {
    DYNAMIC_SECTION(file.parent_path().filename().string()) {
      const TempDirectory folder;
      check_case(file, in_own_format(file, folder), eager);
    }
  }
}

TEST_CASE("saved models predict and train as in Keras when traced", "[conformance]") { check_all_cases(false); }

TEST_CASE("saved models predict and train as in Keras when eager", "[conformance]") { check_all_cases(true); }

TEST_CASE("saved models predict and train as in Keras on the reference kernels", "[conformance]") {
  const RuntimeGuard guard;
  set_kernels(Kernels::reference);
  check_all_cases(false);
}

TEST_CASE("a model keeps its numbers in the other format, or is refused by name", "[conformance]") {
  int converted = 0;
  for (const std::filesystem::path& file : conformance_models()) {
    INFO(file.string());
    const TempDirectory folder;
    const std::string other = folder.file(file.extension() == ".h5" ? "model.keras" : "model.h5");
    const Model model = load_model(file);
    try {
      save_model(model, other);
    } catch (const ValueError& error) {
      const std::string name = file.parent_path().filename().string();
      const char* const part =
          name.starts_with("opt_") ? "the optimizer: Keras 2"
          : name == "loss_ctc" || name == "loss_dice" || name == "loss_tversky" || name == "loss_generalized"
              ? "the loss: Keras 2 has no"
              : "layer '";
      CHECK_THAT(error, Mentions({"cannot hold this model", part}));
      continue;
    }
    check_case(file, other, true);
    ++converted;
  }
  CHECK(converted > 125);
}

}  // namespace
}  // namespace tinyml::testing
