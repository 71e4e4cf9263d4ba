// Files whose loss, metrics or optimizer tinyml lacks.
#include "io/containers/hdf5.hpp"
#include "io/containers/zip.hpp"
#include "support/data.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

const std::string authors_keras3 = TINYML_SOURCE_DIR "/tests/fixtures/scores/k3_own.keras";
const std::string authors_keras2 = TINYML_SOURCE_DIR "/tests/fixtures/scores/k2_own.h5";

std::string archived_entry(const std::string& path, const std::string& entry) {
  std::string bytes;
  detail::ZipReader::open(path).read(entry, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

Config compile_config_of(const std::string& path) {
  return detail::parse_json(archived_entry(path, "config.json")).at("compile_config");
}

/// A model that was compiled with "sgd" and "mse", but for the `changes`.
Model loaded_with_settings(std::string_view changes) {
  Config settings = Config::object({{"optimizer", "sgd"}, {"loss", "mse"}});
  for (const Config parsed = detail::parse_json(changes); const auto& [key, value] : parsed.as_object())
    settings.set(key, value);
  Config model = detail::parse_json(archived_entry(authors_keras3, "config.json"));
  const std::vector<detail::ZipEntry> entries{{"config.json", to_string(model.set("compile_config", settings))},
                                              {"model.weights.h5", archived_entry(authors_keras3, "model.weights.h5")}};
  const TempDirectory folder;
  detail::write_zip(folder.file("model.keras"), entries);
  return load_model(folder.file("model.keras"));
}

}  // namespace

TEST_CASE("a model with its author's loss, metrics and optimizer predicts, and trains once they are replaced",
          "[model_files]") {
  const std::string file = GENERATE(authors_keras3, authors_keras2);
  const Model model = load_model(file, {.warn = [](std::string_view message) { FAIL(message); }});
  const Tensor x = normal_data({4, 3});
  const Tensor before = model.predict(x);
  CHECK_THAT(before, AllClose(load_model(file, {.compile = false}).predict(x), 0));
  CHECK_ERROR(model.fit(x, x), StateError, "fit", "'Swift'", "own loss, and not Keras's Dice", "'f1_score'", "'Hits'",
              "`compile`");
  CHECK_ERROR(model.train_on_batch(x, x), StateError, "train_on_batch", "'Swift'", "'Hits'");
  CHECK_ERROR(model.evaluate(x, x), StateError, "evaluate", "Dice", "'Hits'");
  CHECK_THAT(model.predict(x), AllClose(before, 0));

  CompileOptions options = model.compile_options();
  CHECK_ERROR(options.loss[0](x, x), StateError, "Dice");
  CHECK_ERROR(options.metrics[2]->update_state(x, x), StateError, "'Hits'");
  options.loss = "mae";
  options.metrics.resize(1);
  model.compile(options);
  const Logs logs = model.evaluate(x, x, {.verbose = 0});
  CHECK(logs.at("mae") == Approx(mean(abs(before - x)).item<double>()));
  CHECK_ERROR(model.fit(x, x), StateError, "'Swift'");
  options.optimizer = "sgd";
  model.compile(options);
  CHECK(model.fit(x, x, {.epochs = 2, .verbose = 0}).at("loss").back() < logs.at("loss"));
}

TEST_CASE("such a model is saved with all that its file had, or is refused", "[model_files]") {
  const TempDirectory folder;
  const std::string again = folder.file("again.keras");
  save_model(load_model(authors_keras3), again);
  const Config ours = compile_config_of(again);
  const Config theirs = compile_config_of(authors_keras3);
  CHECK(ours.at("optimizer") == theirs.at("optimizer"));
  CHECK(ours.at("loss") == theirs.at("loss"));
  for (const std::size_t i : {1, 2}) CHECK(ours.at("metrics").as_list().at(i) == theirs.at("metrics").as_list().at(i));
  const std::string bytes = archived_entry(again, "model.weights.h5");
  const std::string first_bytes = archived_entry(authors_keras3, "model.weights.h5");
  const detail::Hdf5File written = detail::Hdf5File::open_bytes(bytes);
  const detail::Hdf5File first = detail::Hdf5File::open_bytes(first_bytes);
  REQUIRE(written.children("optimizer/vars").size() == 6);
  for (const std::string& name : first.children("optimizer/vars")) {
    const std::string entry = "optimizer/vars/" + name;
    CHECK_THAT(written.read(entry, DType::float32), AllClose(first.read(entry, DType::float32), 0));
  }
  CHECK_ERROR(save_model(load_model(again), folder.file("other.h5")), ValueError, "'Swift'",
              "only in a file of Keras 3", "include_optimizer = false");
  save_model(load_model(again), folder.file("other.h5"), {.include_optimizer = false});
  save_model(load_model(again), folder.file("other.onnx"));

  const Tensor x = zeros({1, 3});
  for (const std::string name : {"again.h5", "model.json"}) {
    save_model(load_model(authors_keras2), folder.file(name));
    CHECK_ERROR(load_model(folder.file(name)).fit(x, x), StateError, "'Swift'", "'dice'", "'f1_score'", "'Hits'");
  }
  // A function is only a name, which both versions can hold.
  save_model(loaded_with_settings(R"({"loss": "my_loss", "metrics": ["my_metric"]})"), folder.file("names.h5"));
  save_model(load_model(folder.file("names.h5")), again);
  CHECK_ERROR(load_model(again).fit(x, x), StateError, "'my_loss'", "'my_metric'");
}

TEST_CASE("no setting of compile keeps a model from predicting", "[model_files]") {
  const auto [settings, named] = GENERATE(table<std::string, std::string>({
      {R"({"optimizer": {"class_name": "SGD", "config": {"learning_rate": {"class_name": "Warm", "config": {}}}}})",
       "Warm"},
      {R"({"optimizer": {"class_name": "Adam", "config": {"nimble": true}}})", "nimble"},
      {R"({"optimizer": {"module": null, "class_name": "Lion", "config": {}}})", "own optimizer"},
      {R"({"loss": {"class_name": "Huber", "config": {"gentle": 1}}})", "gentle"},
      {R"({"loss": {"class_name": "function", "config": "Custom>dice"}})", "Custom>dice"},
      {R"({"loss": {"class_name": "__lambda__", "config": {"value": ["4wE=", null, null]}}})", "__lambda__"},
      {R"({"loss": ["mse", "mae"]})", "one loss for all"},
      {R"({"loss": {"nowhere": "mse"}})", "nowhere"},
      {R"({"loss_weights": ["heavy"]})", "heavy"},
      {R"({"weighted_metrics": [{"class_name": "function", "config": "rmse"}]})", "rmse"},
      {R"({"metrics": [7]})", "7"},
      {R"({"metrics": {"nowhere": "mae"}})", "nowhere"},
  }));
  CAPTURE(settings);
  const Model model = loaded_with_settings(settings);
  const Tensor x = normal_data({4, 3});
  CHECK_THAT(model.predict(x), AllClose(load_model(authors_keras3).predict(x), 0));
  CHECK_ERROR(model.fit(x, x), StateError, named, "`compile`");
  const TempDirectory folder;
  try {
    save_model(model, folder.file("again.keras"));
  } catch (const ValueError& error) {
    CHECK_THAT(error, Mentions({named, "could not read"}));
    return;
  }
  CHECK_ERROR(load_model(folder.file("again.keras")).fit(x, x), StateError, named);
}

}  // namespace tinyml::testing
