// Saving and loading: what the cases of conformance_test.cpp do not reach.
#include "tinyml/io/model_files.hpp"

#include <sys/resource.h>

#include <catch2/catch.hpp>
#include <cmath>
#include <csignal>
#include <thread>

#include "io/containers/hdf5.hpp"
#include "io/containers/zip.hpp"
#include "support/data.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

std::string keras_fixture(std::string_view name) {
  return fmt::format("{}/tests/fixtures/files/{}", TINYML_SOURCE_DIR, name);
}

Model small_model(std::int64_t units = 3) {
  return Sequential(Input({.shape = {4}}), layers::Dense({.units = units, .name = "first"}),
                    layers::Dense({.units = 2, .name = "last"}));
}

void check_same_predictions(const Model& actual, const Model& expected, TensorSpan x) {
  const Tensors ours = actual.predict_all(x);
  const Tensors theirs = expected.predict_all(x);
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) CHECK_THAT(ours[i], AllClose(theirs[i]));
}

Model reopened(const Model& model, std::string_view name) {
  const TempDirectory folder;
  save_model(model, folder.file(name));
  return load_model(folder.file(name));
}

// The three entries of an archive, to change and to write again.
std::vector<detail::ZipEntry> entries_of_archive(const std::string& path) {
  const detail::ZipReader archive = detail::ZipReader::open(path);
  std::vector<detail::ZipEntry> entries;
  for (const std::string& name : archive.entries()) {
    entries.push_back({name});
    archive.read(name, [&](std::string_view piece) { entries.back().text += piece; });
  }
  return entries;
}

std::string edited_archive(const TempDirectory& folder, std::string_view fixture, const std::string& from,
                           const std::string& to) {
  std::vector<detail::ZipEntry> entries = entries_of_archive(keras_fixture(fixture));
  std::string& config = entries.at(1).text;
  REQUIRE(config.find(from) != std::string::npos);
  config.replace(config.find(from), from.size(), to);
  detail::write_zip(folder.file("edited.keras"), entries);
  return folder.file("edited.keras");
}

TEST_CASE("JSON is read as Python writes it", "[model_files]") {
  const Config config = detail::parse_json(R"({"a": [NaN, -Infinity, -1, 2.5e3], "b": "NaN \" Infinity \u00e9"})");
  CHECK(std::isnan(config.at("a").as_list()[0].as_real()));
  CHECK(config.at("a").as_list()[1].as_real() == -HUGE_VAL);
  CHECK(config.at("a").as_list()[2].kind() == Config::Kind::integer);
  CHECK(config.at("b").as_string() == "NaN \" Infinity \xc3\xa9");
  CHECK_ERROR(detail::parse_json("{\"a\": }"), ValueError, "JSON", "column 7");
  CHECK_ERROR(detail::parse_json(std::string(100000, '[')), ValueError, "nested");
}

TEST_CASE("one error lists all that a file needs and we lack", "[model_files]") {
  CHECK_ERROR(load_model(keras_fixture("k3_unsupported/refused.keras")), FileError, "refused.keras",
              "'double' (Lambda)", "'odd' (Mystery)", "register_layer");
  CHECK_ERROR(load_model(keras_fixture("k2_lambda/refused.h5")), FileError, "'double' (Lambda)", "never run");

  const TempDirectory folder;
  const std::string file =
      edited_archive(folder, "k3_adam_state/model.keras", R"("loss": "mse")", R"("loss": "my_loss")");
  CHECK(load_model(file).compiled());
  CHECK_FALSE(load_model(file, {.compile = false}).compiled());
  CHECK_ERROR(
      load_model(edited_archive(folder, "k3_ops/model.keras", R"("class_name": "Tanh")", R"("class_name": "Slogdet")")),
      FileError, "the op 'Slogdet'");
}

TEST_CASE("a model in memory loads as its file does", "[model_files]") {
  const auto from_bytes = [](const std::string& bytes) {
    return load_model_from_bytes(std::as_bytes(std::span(bytes)));
  };
  const TempDirectory folder;
  const Sequential model(Input({.shape = {3}}), layers::Dense({.units = 2}));
  const Tensor x = uniform_data({4, 3});
  for (const std::string_view name : {"model.keras", "model.h5", "model.onnx"}) {
    save_model(model, folder.file(name));
    const std::string whole = read_file(folder.file(name));
    const Model loaded = from_bytes(std::string(whole));
    CHECK_THAT(loaded.predict(x), AllClose(model.predict(x)));
    for (const std::size_t size : {std::size_t{0}, std::size_t{3}, whole.size() / 2})
      CHECK_ERROR(from_bytes(whole.substr(0, size)), FileError, "the model in memory");
  }
  CHECK_ERROR(from_bytes("{}"), FileError, "TensorFlow.js", "by its path");
  CHECK_ERROR(from_bytes(read_file(TINYML_SOURCE_DIR "/tests/fixtures/onnx_files/classifier/model.onnx")), FileError,
              "second file");
}

TEST_CASE("a cut-off or inconsistent file is an error that names it and the entry", "[model_files]") {
  const TempDirectory folder;
  for (const std::string_view fixture : {"k3_nested/model.keras", "k2_nested/model.h5"}) {
    const std::string whole = read_file(keras_fixture(fixture));
    for (std::size_t size = 0; size < whole.size(); size += whole.size() / 23) {
      CHECK_ERROR(load_model(folder.write("cut", whole.substr(0, size))), FileError, folder.file("cut"));
    }
  }
  std::string flipped = read_file(keras_fixture("k3_nested/model.keras"));
  flipped[flipped.size() - 1000] ^= 1;
  CHECK_ERROR(load_model(folder.write("flipped.keras", flipped)), FileError, "flipped.keras", "model.weights.h5",
              "CRC");

  const auto edited = [&](const std::string& from, const std::string& to) {
    return edited_archive(folder, "k3_nested/model.keras", from, to);
  };
  CHECK_ERROR(load_model(edited(R"("units": 2)", R"("units": 5)")), FileError, "edited.keras",
              "layers/functional/layers/dense/vars/0", "[4, 2]", "[4, 5]");
  CHECK_ERROR(load_model(edited(R"("use_bias": true)", R"("use_bias": false)")), FileError, "layers/dense/vars",
              "2 weights");
  CHECK_ERROR(load_model(edited(R"(["subtract", 0, 0])", R"(["nowhere", 0, 0])")), FileError, "config.json", "nowhere");
  CHECK_ERROR(load_model(edited(R"(["dense_4", 0, 0])", R"(["subtract", 0, 0])")), FileError, "config.json",
              "depends on itself");
  CHECK_ERROR(load_model(edited("{", "")), FileError, "config.json", "JSON");

  std::vector<detail::ZipEntry> entries = entries_of_archive(keras_fixture("k3_nested/model.keras"));
  entries.pop_back();
  detail::write_zip(folder.file("bare.keras"), entries);
  CHECK_ERROR(load_model(folder.file("bare.keras")), FileError, "bare.keras", "'model.weights.h5' is missing");
  CHECK_ERROR(load_model(folder.file("absent.keras")), FileError, "absent.keras");
  CHECK_ERROR(load_model(keras_fixture("k2_nested/only.h5")), FileError, "only.h5", "load_weights");
}

TEST_CASE("HDF5 entries that lead out of the file are refused", "[model_files]") {
  const detail::Hdf5File file = detail::Hdf5File::open(keras_fixture("outside/links.h5"));
  CHECK_ERROR(file.read("linked/kernel", DType::float32), FileError, "linked", "not followed");
  CHECK_ERROR(file.read("stored", DType::float32), FileError, "stored", "another file");
  CHECK_THAT(file.read("bfloat16", DType::float32), AllClose({2}, {1, -2.5}, 0));
}

TEST_CASE("the content decides the format, and an archive may be unzipped or zipped anew", "[model_files]") {
  const TempDirectory folder;
  const Model expected = load_model(keras_fixture("k3_adam_state/model.keras"));
  const Tensor x = normal_data({3, 4});
  std::vector<detail::ZipEntry> entries = entries_of_archive(keras_fixture("k3_adam_state/model.keras"));
  for (detail::ZipEntry& entry : entries) {
    folder.write(entry.name, entry.text);
    entry.name = "inner/" + entry.name;
  }
  check_same_predictions(load_model(folder.path()), expected, x);
  detail::write_zip(folder.file("zipped.h5"), entries);
  check_same_predictions(load_model(folder.file("zipped.h5")), expected, x);
  check_same_predictions(load_model(keras_fixture("k3_adam_state/deflated.keras")), expected, x);
}

TEST_CASE("weights alone load from Keras's files and from ours", "[model_files]") {
  const auto [source, weights] = GENERATE(std::pair("k3_nested/model.keras", "k3_nested/only.weights.h5"),
                                          std::pair("k2_nested/model.h5", "k2_nested/only.h5"),
                                          std::pair("k3_nested/model.keras", "k3_nested/model.keras"));
  const Model expected = load_model(keras_fixture(source));
  const Tensors x{normal_data({3, 4}, 1), normal_data({3, 4}, 2)};
  const TempDirectory folder;
  save_weights(expected, folder.file("ours.weights.h5"));
  save_weights(expected, folder.file("ours.h5"));
  for (const std::string& file : {keras_fixture(weights), folder.file("ours.weights.h5"), folder.file("ours.h5")}) {
    const Model model = expected.clone();
    for (const Variable& weight : model.weights()) weight.assign(ones_like(weight));
    load_weights(model, file);
    check_same_predictions(model, expected, x);
  }
}

TEST_CASE("weights are taken from a whole model in TensorFlow.js's format", "[model_files]") {
  const TempDirectory folder;
  const Model saved = small_model();
  save_model(saved, folder.file("model.json"));
  const Model model = small_model();
  load_weights(model, folder.file("model.json"));
  check_same_predictions(model, saved, Tensors{uniform_data({2, 4})});
  CHECK_ERROR(load_weights(small_model(5), folder.file("model.json")), FileError, "model.json", "first");
}

TEST_CASE("weights that do not fit change nothing, unless they may be skipped", "[model_files]") {
  const TempDirectory folder;
  const std::string file = folder.file(GENERATE("w.weights.h5", "w.h5"));
  const Model source = small_model();
  save_weights(source, file);

  const Model wider = Sequential(Input({.shape = {4}}), layers::Dense({.units = 3}), layers::Dense({.units = 5}));
  const Tensors before = wider.get_weights();
  CHECK_ERROR(load_weights(wider, file), FileError, file, "[3, 2]", "[3, 5]");
  CHECK_THAT(wider.get_weights()[0], AllClose(before[0], 0));
  load_weights(wider, file, {.skip_mismatch = true});
  CHECK_THAT(wider.get_weights()[0], AllClose(source.get_weights()[0], 0));
  CHECK_THAT(wider.get_weights()[2], AllClose(before[2], 0));

  const Model tail = Sequential(Input({.shape = {3}}), layers::Dense({.units = 2, .name = "last"}));
  load_weights(tail, file, {.by_name = true});
  CHECK_THAT(tail.get_weights()[0], AllClose(source.get_weights()[2], 0));
}

TEST_CASE("a model's names, keys and metrics come back", "[model_files]") {
  const Model loaded = load_model(keras_fixture(GENERATE("k3_keyed/model.keras", "k2_keyed/model.h5")));
  const Model model = reopened(loaded, GENERATE("m.keras", "m.h5"));
  CHECK(model.model_options().input_keys == std::vector<std::string>{"deep", "wide"});
  CHECK(model.compile_options().loss_weights == std::vector<double>{1.7, 0.3});
  const Logs logs = model.evaluate({normal_data({5, 4}), normal_data({5, 3})},
                                   {normal_data({5, 1}), normal_data({5, 2})}, {.verbose = 0});
  CHECK(logs.at("value_root_mean_squared_error") == Approx(std::sqrt(logs.at("value_mse"))));
  CHECK(logs.contains("flag_mae"));
}

class SavedGain final : public Layer {
 public:
  struct Options {
    double offset = 0;
    void describe(OptionVisitor& option) { option("offset", offset); }
  };
  explicit SavedGain(Options options) : Layer("saved_gain"), options_(options) {}

 private:
  void build(const Shape& input) override {
    floor_ = add_weight("floor", {1}, initializers::RandomNormal{}, {.trainable = false});
    gain_ = add_weight("gain", {input.back()}, initializers::RandomNormal{});
    inner_ = track("inner", layers::Dense({.units = input.back()}));
  }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override {
    return inner_(x) * gain_ + floor_ + options_.offset;
  }

  Options options_;
  Variable floor_;
  Variable gain_;
  LayerHandle inner_;
};

class SavedNetwork final : public Network {
 public:
  SavedNetwork() : Network("saved_network") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return out_(hidden_(x)); }

  layers::Dense out_ = track("out", layers::Dense({.units = 2}));
  layers::Dense hidden_ = track("hidden", layers::Dense({.units = 3}));
};

TEST_CASE("the user's classes save and load once they are registered", "[model_files]") {
  const auto gain = make<SavedGain>({.offset = 0.25});
  const Sequential model(Input({.shape = {4}}), gain, layers::Dense({.units = 4}), gain);
  const Tensor x = normal_data({3, 4});
  CHECK_ERROR(reopened(model, "m.keras"), ValueError, gain->name(), "register_layer");
  register_layer<SavedGain>("SavedGain");
  for (const std::string_view name : {"m.keras", "m.h5"}) {
    const Model loaded = reopened(model, name);
    CHECK(loaded.count_params() == model.count_params());
    check_same_predictions(loaded, model, x);
  }

  register_layer<SavedNetwork>("SavedNetwork");
  const Model network = make<SavedNetwork>();
  network.build({open_dim, 4});
  check_same_predictions(reopened(network, "m.keras"), network, x);
  CHECK_ERROR(reopened(network, "m.h5"), ValueError, network.name());
}

TEST_CASE("Keras 3 is told a size that EinsumDense leaves open, which a later layer may need", "[model_files]") {
  const layers::EinsumDense einsum({.equation = "abc,cd->abd", .output_shape = {open_dim, 4}, .name = "einsum"});
  const TempDirectory folder;
  save_model(Sequential(Input({.shape = {5, 3}}), einsum), folder.file("m.keras"));
  const std::vector<detail::ZipEntry> entries = entries_of_archive(folder.file("m.keras"));
  const Config saved = detail::parse_json(std::ranges::find(entries, "config.json", &detail::ZipEntry::name)->text);
  CHECK(saved.at("config").at("layers").as_list().back().at("config").at("output_shape") == Config::list({5, 4}));
  CHECK(load_model(folder.file("m.keras")).get_layer("einsum")->config() == einsum->config());
}

TEST_CASE("raw ops save as Keras's op layers", "[model_files]") {
  const Tensor x = Input({.shape = {3, 4}});
  const Tensor h = layers::Dense({.units = 4})(x);
  const Tensor mixed = squared_difference(gelu(h), leaky_relu(x, 0.1)) / tensor({1.0f, 2.0f, 3.0f, 4.0f});
  const Tensor moved = roll(tile(flip(mixed, 1), {1, 2, 1}), 1, 2);
  const Model model(
      x, {flatten(cumsum(moved, 1), 1), log_softmax(take(split(h, {1}, 2)[1], tensor({2, 0}), 1), 1),
          pad(expand_dims(take(h, -1, 1), {1, 3}), {{0, 0}, {0, 0}, {1, 2}, {0, 0}}, {.mode = PadMode::reflect})});
  check_same_predictions(reopened(model, GENERATE("m.keras", "m.h5")), model, normal_data({2, 3, 4}));
}

TEST_CASE("what a format cannot express is refused, naming each layer", "[model_files]") {
  const auto with = [](Activation activation) {
    return Sequential(Input({.shape = {4}}), layers::Dense({.units = 4, .activation = activation, .name = "one"}),
                      layers::Activation({.activation = activation, .name = "two"}));
  };
  CHECK_ERROR(reopened(with(Activation::hard_sigmoid), "m.h5"), ValueError, "'one'", "'two'", "hard_sigmoid");
  CHECK_ERROR(reopened(with(Activation::hard_sigmoid_keras2), "m.keras"), ValueError, "'one'", "'two'", "hard_sigmoid");
  CHECK_ERROR(reopened(small_model(), "m.ckpt"), ValueError, "m.ckpt", ".keras");

  const Tensor x = Input({.shape = {4}});
  const Model sampling(x, layers::Dropout({.rate = 0.5, .name = "always"})(x, {.training = true}));
  CHECK_ERROR(reopened(sampling, "m.keras"), ValueError, "'always'", "training");
  CHECK(min(reopened(sampling, "m.h5").predict(ones({20, 4}))).item<float>() == 0);

  const Model custom = small_model();
  custom.compile({.loss = [](const Tensor& y, const Tensor& predicted) { return mean(abs(y - predicted), -1); }});
  CHECK_ERROR(reopened(custom, "m.keras"), ValueError, "the loss", "include_optimizer");
}

TEST_CASE("an optimizer whose state is for other weights starts afresh, with a warning", "[model_files]") {
  const TempDirectory folder;
  const std::string file = edited_archive(folder, "k3_adam_state/model.keras", R"("name": "dense", "trainable": true)",
                                          R"("name": "dense", "trainable": false)");
  std::string warning;
  const Model model = load_model(file, {.warn = [&](std::string_view message) { warning = message; }});
  CHECK_THAT(warning, Catch::Contains("starts afresh"));
  CHECK(model.optimizer().iterations().value().item<int>() == 0);
}

TEST_CASE("a failed save leaves the old file whole and nothing beside it", "[model_files]") {
  const TempDirectory folder;
  const std::string file = folder.file(GENERATE("m.keras", "m.h5"));
  save_model(small_model(), file);
  const std::string old = read_file(file);
  const Model large = small_model(20000);

  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit tight{200000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &tight) == 0);
  std::string message;
  try {
    save_model(large, file);
  } catch (const FileError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, Catch::Contains(file) && Catch::Contains("too large"));
  CHECK(read_file(file) == old);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
  CHECK_ERROR(save_model(large, folder.file("absent/m.keras")), FileError, "absent/m.keras");
}

TEST_CASE("large weights go through a file of their own", "[model_files]") {
  const Model model = Sequential(Input({.shape = {1500}}),
                                 layers::Dense({.units = 1500, .kernel_initializer = initializers::Constant{0.5}}));
  CHECK(reopened(model, "m.keras").get_weights()[0].at<float>({1499, 1499}) == 0.5f);
}

TEST_CASE("threads save and load at once", "[model_files]") {
  const std::vector<Model> models{small_model(3), small_model(4), small_model(5), small_model(6)};
  std::vector<Model> loaded(models.size());
  std::vector<std::thread> threads;
  threads.reserve(models.size());
  for (std::size_t i = 0; i < models.size(); ++i) {
    threads.emplace_back([&, i] { loaded[i] = reopened(reopened(models[i], "m.h5"), "m.keras"); });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < models.size(); ++i) check_same_predictions(loaded[i], models[i], normal_data({2, 4}));
}

}  // namespace
}  // namespace tinyml::testing
