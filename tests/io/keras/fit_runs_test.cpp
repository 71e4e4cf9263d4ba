// `fit` goes on from a file that Keras saved in the middle of training as Keras did. The runs are in fixtures/fit_runs.
#include "io/case_arrays.hpp"
#include "support/matchers.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/train/callbacks.hpp"

namespace tinyml::testing {
namespace {

class KerasFitRun {
 public:
  explicit KerasFitRun(const std::string& name)
      : name_(name), folder_(std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/fit_runs" / name) {}

  [[nodiscard]] std::string file_name() const { return name_.starts_with("k2_") ? "start.h5" : "start.keras"; }

  [[nodiscard]] static Model open(const std::filesystem::path& path) {
    return load_model(path, {.warn = [](std::string_view message) { FAIL(message); }});
  }

  [[nodiscard]] Model start() const {
    Model model = open(folder_ / file_name());
    if (const Tensors weights = case_arrays(folder_, "weight"); !weights.empty()) model.set_weights(weights);
    return model;
  }

  History fit(const Model& model, const std::vector<CallbackHandle>& callbacks = {}) const {
    const Tensor x = case_array(folder_, "input");
    const Tensor y = case_array(folder_, "target");
    FitOptions options{.batch_size = 2, .epochs = 3, .verbose = 0, .validation_data = {x, y}, .shuffle = false};
    if (name_.starts_with("swap"))
      options.callbacks.emplace_back(callbacks::SwapEMAWeights({.swap_on_epoch = name_ == "swap_on_epoch"}));
    options.callbacks.insert(options.callbacks.end(), callbacks.begin(), callbacks.end());
    return model.fit(x, y, options);
  }

  void check_outputs(const Model& model) const {
    CHECK_THAT(model.predict(case_array(folder_, "input")), AllClose(case_array(folder_, "trained_output"), 1e-4));
  }

  void check(const Model& model) const {
    const History history = fit(model);
    for (const char* key : {"loss", "val_loss"})
      CHECK_THAT(case_array(folder_, key), AllClose({3}, history.at(key), 1e-4));
    check_outputs(model);
  }

 private:
  std::string name_;
  std::filesystem::path folder_;
};

TEST_CASE("fit goes on from the optimizer's state in a file of Keras's", "[fit_runs]") {
  const std::string name = GENERATE("ema", "ema_accumulated", "swap", "swap_on_epoch", "lamb", "adafactor", "ftrl",
                                    "muon", "lora", "k2_ema", "k2_adafactor");
  INFO(name);
  const KerasFitRun run(name);
  const Model model = run.start();
  const TempDirectory folder;

  SECTION("compiled") { run.check(model); }
  SECTION("eagerly") {
    model.set_run_eagerly(true);
    run.check(model);
  }
  SECTION("on two replicas") {
    model.set_strategy(Strategy("mirrored", 2));
    run.check(model);
  }
  SECTION("from our own file") {
    save_model(model, folder.file(run.file_name()));
    run.check(KerasFitRun::open(folder.file(run.file_name())));
  }
  SECTION("from a backup") {
    const auto fail_in_epoch = [&](std::int64_t failing) {
      const auto fail = [failing](std::int64_t epoch) {
        if (epoch == failing) throw ValueError("killed");
      };
      return std::vector<CallbackHandle>{callbacks::LambdaCallback({.on_epoch_begin = fail}),
                                         callbacks::BackupAndRestore({.backup_dir = folder.file("backup")})};
    };
    CHECK_ERROR(run.fit(model, fail_in_epoch(1)), ValueError, "killed");
    const Model resumed = run.start();
    CHECK(run.fit(resumed, fail_in_epoch(-1)).epochs().size() == 2);
    run.check_outputs(resumed);
  }
}

}  // namespace
}  // namespace tinyml::testing
