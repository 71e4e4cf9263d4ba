// Files that name Python code: Lambda layers, and what matters only in training. The fixtures are from python_code.py.
#include <catch2/catch.hpp>

#include "core/variables/variable_log.hpp"
#include "io/case_arrays.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

std::filesystem::path code_fixture(int major, std::string_view folder, std::string_view stem) {
  return fmt::format("{}/tests/fixtures/{}/{}.{}", TINYML_SOURCE_DIR, fmt::format(fmt::runtime(folder), major), stem,
                     major < 3 ? "h5" : "keras");
}

Tensor beside_fixture(const std::filesystem::path& file, const std::string& array) {
  return case_array(file.parent_path(), array);
}

void check_as_keras(const Model& model, const std::filesystem::path& file, const std::string& array = "output_0") {
  CHECK_THAT(model.predict(beside_fixture(file, "input_0")), AllClose(beside_fixture(file, array), 1e-4));
}

LambdaFunctions fixture_lambdas() {
  return {{"kept", {[](const Tensor& x) { return x * 3; }, [](const Tensor& x) { return mask_of(x); }}},
          {"halves", [](const Tensor& x) { return split(x, 2, -1); }},
          {"mix", [](const Tensor& a, const Tensor& b) { return a * b + a; }},
          {"step", [](const auto& x) { return x * x; }},
          {"inner/lambda", [](TensorSpan x) { return x[0] + 1; }},
          {"lambda", [](const Tensors& x, const CallContext& /*context*/) { return -x[0]; }},
          {"same", [](Tensor x) { return x; }}};
}

LambdaFunctions fixture_lambdas_with(const std::string& name, const LambdaFunction& function) {
  LambdaFunctions lambdas = fixture_lambdas();
  lambdas.insert_or_assign(name, function);
  return lambdas;
}

TEST_CASE("replaced Lambda layers predict, mask and train as in Keras", "[python_code]") {
  const std::filesystem::path file = code_fixture(GENERATE(2, 3), "files/k{}_lambdas", "lambdas");
  const bool eager = GENERATE(false, true);
  const Model model = load_model(file, {.lambdas = fixture_lambdas()});
  model.set_run_eagerly(eager);
  check_as_keras(model, file);
  check_as_keras(model.clone(), file);
  const History history = model.fit(beside_fixture(file, "input_0"), beside_fixture(file, "target_0"),
                                    {.epochs = 3, .verbose = 0, .shuffle = false});
  CHECK_THAT(beside_fixture(file, "losses"), AllClose({3}, history.at("loss"), 1e-4));
  check_as_keras(model, file, "trained_output_0");
}

TEST_CASE("a saved Lambda layer keeps its Python code, and needs its function again", "[python_code]") {
  const int major = GENERATE(2, 3);
  const std::filesystem::path file = code_fixture(major, "files/k{}_lambdas", "lambdas");
  const Model model = load_model(file, {.lambdas = fixture_lambdas()});
  const TempDirectory folder;
  const std::string saved = folder.file(file.filename().string());
  save_model(model, saved);
  CHECK_ERROR(load_model(saved), FileError, "'halves' (Lambda)", "never run");
  check_as_keras(load_model(saved, {.lambdas = fixture_lambdas()}), file);
  CHECK_ERROR(save_model(model, folder.file(major < 3 ? "other.keras" : "other.h5")), ValueError, "'halves' (Lambda)",
              "saved again only");
  save_model(model, folder.file("traced.onnx"));
  check_as_keras(load_model(folder.file("traced.onnx")), file);
}

TEST_CASE("the error for a Lambda layer shows the call that replaces it", "[python_code]") {
  const std::filesystem::path file = code_fixture(GENERATE(2, 3), "files/k{}_lambdas", "lambdas");
  CHECK_ERROR(load_model(file), FileError,
              R"(load_model(path, {.lambdas = {{"halves", [](const Tensor& x) { return ...; }}}}))",
              R"({{"mix", [](TensorSpan x))", R"("each/step")", R"("inner/lambda")", "mask_of");
}

TEST_CASE("a function that does not fit its Lambda layer is refused", "[python_code]") {
  const int major = GENERATE(2, 3);
  const auto load = [&](const LambdaFunctions& lambdas) {
    return load_model(code_fixture(major, "files/k{}_lambdas", "lambdas"), {.lambdas = lambdas});
  };
  const auto same = [](const Tensor& x) { return x; };
  CHECK_ERROR(load(fixture_lambdas_with("hlaves", same)), FileError, "`lambdas` names 'hlaves'", "'halves'");
  CHECK_ERROR(load(fixture_lambdas_with("mix", same)), FileError, "'mix'", "takes 1 of its 2 inputs");
  CHECK_ERROR(load(fixture_lambdas_with("halves", same)), FileError, "'halves'", major < 3 ? "no output 1" : "4, 4]");
  CHECK_ERROR(load(fixture_lambdas_with("kept", same)), FileError, "'kept'", "function for its mask");
  CHECK_ERROR(load(fixture_lambdas_with("mix", [](TensorSpan x) { return concatenate(x, 1); })), FileError, "'mix'",
              "4, 2]", "8, 2]");
  LambdaFunctions by_name_alone = fixture_lambdas();
  by_name_alone.erase("inner/lambda");
  CHECK_ERROR(load(by_name_alone), FileError, "other code", "/lambda");
  if (major < 3) return;  // Only Keras 3 records the shapes between layers.
  const auto shorter = [](const Tensor& x) { return slice(x, 1, {0, 3}); };
  CHECK_ERROR(load(fixture_lambdas_with("same", shorter)), FileError, "'same'", "4, 4]", "3, 4]");
  CHECK_ERROR(load(fixture_lambdas_with("inner/lambda", [](const Tensor& x) { return sum(x, 1); })), FileError,
              "'lambda'", "the file has the shape");
}

TEST_CASE("unknown regularizers, constraints and initializers stop only what needs them", "[python_code]") {
  const int major = GENERATE(2, 3);
  const std::filesystem::path file = code_fixture(major, "files/k{}_own_functions", "own");
  const TempDirectory folder;
  save_model(load_model(file), folder.file(file.filename().string()));
  const Model model = load_model(folder.file(file.filename().string()));
  check_as_keras(model, file);
  const std::string json = to_json(model, {.keras_version = major});
  CHECK_THAT(json, Catch::Contains("Spread") && Catch::Contains("0.25") && Catch::Contains("Bounded") &&
                       Catch::Contains("Ramp") && Catch::Contains("slope") && Catch::Contains("quiet"));
  CHECK_THAT(to_json(model, {.keras_version = 5 - major}), !Catch::Contains("Ramp"));
  CHECK_ERROR(model_from_json(json), FileError, "initializer 'Ramp'");
  check_as_keras(model_from_json_and_weights(json, file), file);

  const Tensor x = beside_fixture(file, "input_0");
  const bool eager = GENERATE(false, true);
  const auto train = [&](std::string_view name) {
    const Tensor input = Input({.shape = {3}});
    const Model part(input, model.get_layer(name)(input));
    part.compile({.optimizer = "sgd", .loss = "mse", .run_eagerly = eager});
    part.fit(x, x, {.verbose = 0});
  };
  CHECK_ERROR(train("regularized"), StateError, "regularizer 'Spread'", "register_regularizer");
  CHECK_ERROR(train("active"), StateError, "regularizer 'quiet'");
  CHECK_ERROR(train("constrained"), StateError, "constraint 'Bounded'");
  check_as_keras(model, file);
  CHECK_NOTHROW(train("initialized"));
}

TEST_CASE("an augmentation that we lack stops training, which names it", "[python_code]") {
  const std::filesystem::path file = code_fixture(2, "cases/k{}_idle_augmentations", "model");
  const Model model = load_model(file);
  const Tensor x = beside_fixture(file, "input_0");
  const Tensor y = beside_fixture(file, "output_0");
  CHECK(model.evaluate(x, y, {.verbose = 0}).at("loss") < 1e-8);
  CHECK_ERROR(model.fit(x, y, {.verbose = 0}), StateError, "(RandomHeight)", "(RandomWidth)", "register_layer");
}

TEST_CASE("only Keras's own classes are taken to do nothing at inference", "[python_code]") {
  const std::string json = to_json(load_model(code_fixture(3, "cases/idle_augmentations", "model")));
  const auto edited = [&](const std::string& to) {
    const std::string from = R"("module":"keras.layers","class_name":"RandomShear")";
    REQUIRE(json.find(from) != std::string::npos);
    return model_from_json(std::string(json).replace(json.find(from), from.size(), to));
  };
  CHECK_NOTHROW(edited(R"("class_name":"RandomShear")"));
  CHECK_ERROR(edited(R"("module":"mine","class_name":"RandomShear")"), FileError,
              "(RandomShear): the class is unknown");
  CHECK_ERROR(edited(R"("class_name":"RandomHue")"), FileError, "(RandomHue): the class is unknown");
  CHECK_ERROR(edited(R"("module":"keras.layers","class_name":"AutoContrast")"), FileError, "(AutoContrast)");
}

TEST_CASE("added losses and metrics are logged as in Keras 2", "[python_code]") {
  const std::filesystem::path file = code_fixture(2, "files/k{}_add_loss_alone", "alone");
  const Config expected = detail::parse_json(read_file(file.parent_path() / "history.json"));
  const Model model = GENERATE(false, true) ? load_model(file) : load_model(file).clone();
  if (!model.compiled()) model.compile({.optimizer = "sgd"});
  model.set_run_eagerly(GENERATE(false, true));
  const History history =
      model.fit(beside_fixture(file, "input_0"), {}, {.batch_size = 3, .epochs = 2, .verbose = 0, .shuffle = false});
  for (const auto& [name, values] : expected.as_object()) {
    INFO(name);
    CHECK_THAT(tensor(history.at(name)), AllClose({2}, OptionCodec<std::vector<double>>::read(values), 1e-4));
  }
}

TEST_CASE("a prediction leaves out what only an added loss needs", "[python_code]") {
  const Model model = load_model(code_fixture(2, "cases/k{}_add_loss", "model"));
  const auto weights_read = [&](const CallOptions& options) {
    detail::VariableLog reads;
    static_cast<void>(model(zeros({2, 3}), options));
    return reads.trainable_apart_from({}).size();
  };
  Tensors losses;
  CHECK(weights_read({}) == 4);
  CHECK(weights_read({.losses = &losses}) == 6);
  CHECK(losses.size() == 1);
}

TEST_CASE("the layers that only an added loss needs have their weights last", "[python_code]") {
  const std::filesystem::path file = code_fixture(2, "cases/k{}_add_loss", "model");
  const Model model = model_from_json_and_weights(to_json(load_model(file), {.keras_version = 2}), file);
  model.compile({.loss = "mse"});
  const Logs logs = model.evaluate(beside_fixture(file, "input_0"), beside_fixture(file, "target_0"), {.verbose = 0});
  CHECK(logs.at("loss") == Approx(beside_fixture(file, "losses")[0].item<double>()).epsilon(1e-4));
}

TEST_CASE("an added loss with an op that we lack stops only training and saving", "[python_code]") {
  const std::filesystem::path file = code_fixture(2, "files/k{}_add_loss_lacking", "lacking");
  const Model model = load_model(file);
  check_as_keras(model, file);
  model.compile({.optimizer = "sgd"});
  CHECK_ERROR(model.fit(beside_fixture(file, "input_0"), {}, {.verbose = 0}), StateError, "binary_crossentropy");
  const TempDirectory folder;
  CHECK_ERROR(save_model(model, folder.file("again.h5")), ValueError, "binary_crossentropy");
}

}  // namespace
}  // namespace tinyml::testing
