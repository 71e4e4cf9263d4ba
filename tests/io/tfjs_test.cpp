// TensorFlow.js's models. tests/interop/tfjs checks what we write against TensorFlow.js itself.
#include <catch2/catch.hpp>

#include "io/case_arrays.hpp"
#include "io/keras/saved_form.hpp"
#include "support/data.hpp"
#include "support/formula_model.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/io/arrays.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/io/safetensors.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/ops/attention.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::testing {
namespace {

using namespace std::string_literals;
namespace fs = std::filesystem;

fs::path tfjs_test_path(std::string_view name) { return fs::path(TINYML_SOURCE_DIR) / "tests/fixtures" / name; }

void check_tfjs_outputs(const Model& model, const fs::path& folder, std::string_view stem = "output") {
  const Tensors expected = case_arrays(folder, stem);
  const Tensors actual = model.predict_all(case_arrays(folder, "input"));
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(actual[i], AllClose(expected[i], 1e-4));
  }
}

Model case_model(const std::string& name) {
  return load_model(tfjs_test_path("cases") / name / (name.starts_with("k2_") ? "model.h5" : "model.keras"));
}

// A layers model of one Dense layer from 2 to 1, with these entries in its manifest.
std::string write_dense_json(const TempDirectory& folder, std::string_view paths, std::string_view weights) {
  return folder.write(
      "model.json",
      fmt::format(
          R"({{"modelTopology": {{"keras_version": "3.4.1", "model_config": {{"class_name": "Sequential", "config": {{"name": "net", "layers": [
      {{"class_name": "InputLayer", "config": {{"name": "x", "batch_shape": [null, 2]}}}},
      {{"class_name": "Dense", "config": {{"name": "dense", "trainable": true, "units": 1, "use_bias": false}}}}]}}}}}},
      "weightsManifest": [{{"paths": [{}], "weights": [{}]}}]}})",
          paths, weights));
}

// Exports with `sample`'s open sizes, and compares at `shape`. With TINYML_KEEP_EXPORTS, the files stay in that folder.
void check_graph_export(const std::string& name, const Shape& sample, const Shape& shape, const Formula& formula) {
  const TempDirectory scratch;
  const char* kept = std::getenv("TINYML_KEEP_EXPORTS");
  const fs::path folder = (kept != nullptr ? kept : scratch.path()) / name;
  INFO(name);
  save_model(formula_model(sample, formula), folder / "model.json", {.as_graph = true});
  const Tensor x = normal_data(shape);
  write_case_arrays(folder, x, formula(x));
  check_tfjs_outputs(load_model(folder), folder);
}

TEST_CASE("models that TensorFlow.js saved, and TensorFlow's graphs, give their outputs", "[tfjs]") {
  const fs::path folder =
      tfjs_test_path("tfjs") / GENERATE("saved_vision", "saved_text", "saved_bilinear_upsampling",
                                        "saved_dilated_depthwise", "saved_masked_average", "saved_mask_chain",
                                        "saved_mask_state", "graph_vision", "graph_text", "graph_audio");
  INFO(folder.string());
  const Model model = load_model(folder);
  check_tfjs_outputs(model, folder);
  const TempDirectory scratch;
  save_model(model, scratch.path());
  check_tfjs_outputs(load_model(scratch.file("model.json")), folder);
  model.set_run_eagerly(true);
  check_tfjs_outputs(model, folder);
}

TEST_CASE("layers that only TensorFlow.js has give its outputs, also in another format", "[tfjs]") {
  const auto [name, refusal] = GENERATE(table<std::string, std::string>({{"saved_gelu_new", "gelu_new"},
                                                                         {"saved_pixels", "pixels"},
                                                                         {"saved_bilinear_upsampling", "pixels"},
                                                                         {"saved_mask_chain", "mask"},
                                                                         {"saved_mask_state", "initial state"}}));
  const fs::path folder = tfjs_test_path("tfjs") / name;
  INFO(name);
  const Model model = load_model(folder);
  check_tfjs_outputs(model, folder);
  const TempDirectory scratch;
  for (const char* file : {"m.keras", "m.h5"})
    CHECK_ERROR(save_model(model, scratch.file(file), {.include_optimizer = false}), ValueError, "layer '", refusal);
  save_model(model, scratch.file("m.onnx"));
  check_tfjs_outputs(load_model(scratch.file("m.onnx")), folder);
}

TEST_CASE("a concatenation is written without a negative axis, which TensorFlow.js takes for the last", "[tfjs]") {
  const Tensors x{Input({.shape = {2, 3}}), Input({.shape = {2, 3}})};
  const TempDirectory folder;
  save_model(Model(x, layers::Concatenate({.axis = -2}).call_all(x)), folder.path());
  CHECK_THAT(to_string(detail::parse_json(read_file(folder.file("model.json")))), Catch::Contains(R"("axis":1)"));
}

TEST_CASE("stacked cells from TensorFlow.js have its order of states", "[tfjs]") {
  const fs::path folder = tfjs_test_path("tfjs") / GENERATE("saved_stacked_cells", "saved_stacked_states");
  check_tfjs_outputs(load_model(folder), folder);
}

TEST_CASE("a mask that TensorFlow.js leaves over from another branch is refused", "[tfjs]") {
  CHECK_ERROR(load_model(tfjs_test_path("tfjs/saved_mask_left_over")), FileError, "'plain'", "left over");
}

TEST_CASE("a layers model is refused where TensorFlow.js would treat a mask otherwise", "[tfjs]") {
  const TempDirectory folder;
  const auto save = [&](const std::vector<LayerHandle>& stack) {
    Tensor y = Input({.shape = {4}, .dtype = DType::int32});
    const Tensor ids = y;
    y = layers::Embedding({.input_dim = 3, .output_dim = 4, .mask_zero = true})(y);
    for (const LayerHandle& layer : stack) y = layer(y);
    save_model(Model(ids, y), folder.path());
  };
  const auto gru = [] { return layers::GRU({.units = 4, .reset_after = false, .name = "last"}); };
  CHECK_ERROR(save({layers::GlobalAveragePooling1D({.name = "last"})}), ValueError, "'last'", "TensorFlow.js", "mask");
  CHECK_ERROR(save({layers::Conv1D({.filters = 4, .kernel_size = 1}), gru()}), ValueError, "'last'", "mask");
  CHECK_ERROR(save({layers::LSTM({.units = 4}), layers::RepeatVector({.n = 4}), gru()}), ValueError, "'last'", "mask");
  CHECK_ERROR(save({layers::LSTM({.units = 4}), layers::Softmax({.name = "last"})}), ValueError, "'last'", "mask");
  CHECK(fs::is_empty(folder.path()));
  save({layers::LeakyReLU({}), gru()});
}

TEST_CASE("masked steps at the start give zeros in TensorFlow.js too", "[tfjs]") {
  const fs::path source = tfjs_test_path("files/k2_leading_padding_with_state");
  const Model model = load_model(source / "model.h5");
  const TempDirectory folder;
  save_model(model, folder.path());
  CHECK(load_model(folder.path()).weights().size() == model.weights().size());
  check_tfjs_outputs(load_model(folder.path()), source);

  // Without our marks, the file is read as TensorFlow.js runs it.
  Config json = detail::parse_json(read_file(folder.file("model.json")));
  json.find("modelTopology")->set("keras_version", "tfjs-layers 4.22.0");
  json = detail::keras::rewritten(json, [](Config& value) {
    if (value.is_object()) value.erase("tinyml");
    return false;
  });
  folder.write("model.json", to_string(json));
  check_tfjs_outputs(load_model(folder.path()), source);
}

TEST_CASE("training goes on with the optimizer that TensorFlow.js saved", "[tfjs]") {
  const fs::path folder =
      tfjs_test_path("tfjs") / GENERATE("saved_adam", "saved_momentum", "saved_rmsprop", "saved_mask_chain");
  INFO(folder.string());
  const Model model = load_model(folder, {.warn = [](std::string_view message) { FAIL(message); }});
  model.train_on_batch(case_arrays(folder, "input"), case_arrays(folder, "target"));
  check_tfjs_outputs(model, folder, "trained_output");
}

TEST_CASE("a layers model keeps its numbers, its loss and its optimizer", "[tfjs]") {
  const std::string name = GENERATE("k2_nested_models", "k2_separable_transpose", "depthwise_conv2d", "regularizers",
                                    "constraints", "reshape_permute_flatten", "opt_adam", "bidirectional_concat",
                                    "lstm_state", "time_distributed", "embedding", "mask_embedding_lstm");
  INFO(name);
  const Model model = case_model(name);
  const TempDirectory folder;
  save_model(model, folder.file("web/model.json"));
  const Model loaded = load_model(folder.file("web"));
  check_tfjs_outputs(loaded, tfjs_test_path("cases") / name);
  loaded.fit(case_arrays(tfjs_test_path("cases") / name, "input"),
             case_arrays(tfjs_test_path("cases") / name, "target"), {.epochs = 3, .verbose = 0, .shuffle = false});
  check_tfjs_outputs(loaded, tfjs_test_path("cases") / name, "trained_output");
}

TEST_CASE("a graph model keeps its numbers and its open batch size", "[tfjs]") {
  const std::string name =
      GENERATE("activation_smooth", "activation_sparsemax", "batch_norm_rank4", "conv1d_causal_dilated",
               "conv1d_transpose", "conv2d_groups", "conv2d_channels_first", "conv2d_transpose_same", "conv3d_valid",
               "conv3d_transpose", "depthwise_conv2d_multiplier", "einsum_dense", "embedding", "group_norm",
               "layer_norm_axes", "max_pooling1d", "multi_input_output", "pad_crop2d", "repeat_vector",
               "multi_head_causal", "multi_head_mask_input", "upsampling2d_bilinear");
  INFO(name);
  const TempDirectory folder;
  save_model(case_model(name), folder.path(), {.as_graph = true});
  const Model loaded = load_model(folder.path());
  CHECK(loaded.input_specs().front().shape.front() == open_dim);
  check_tfjs_outputs(loaded, tfjs_test_path("cases") / name);
}

TEST_CASE("ops that TensorFlow.js lacks are written as those that it has", "[tfjs]") {
  check_graph_export("indexing", {5, 4}, {2, 5, 4}, [](const Tensor& x) -> Tensors {
    const Tensor ids = argmax(x, 1, {.keepdims = true}) - 2;
    return {roll(x, -2, {1, 2}),
            take(x, tensor({-1, 0}), 2),
            take_along_axis(x, ids, 1),
            take_along_axis(x, argmin(x, 2, {.keepdims = true}) - 4, 2),
            pad(x, {{0, 0}, {2, 1}, {0, 5}}, {PadMode::wrap}),
            pad(x, {{0, 0}, {0, 2}, {1, 0}}, {PadMode::edge}),
            slice_update(x, {{}, {1, 4, 2}, {.step = -1}}, slice(x, 1, {0, 1}) * 2),
            scatter_add(x, tensor({0, -1, 0}), slice(x, 1, {0, 3}), 1),
            sort(x, 1),
            sigmoid_cross_entropy(abs(x), x)};
  });
  check_graph_export("far_slices", {5, 4}, {2, 5, 4}, [](const Tensor& x) -> Tensors {
    constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
    return {slice(x, 2, {2, far}), slice(x, 1, {-far, far, 2}), slice(x, 1, {-1, -far, -1}), slice(x, 1, {1, 4, far})};
  });
  check_graph_export("bytes", {6}, {2, 6}, [](const Tensor& x) -> Tensors {
    const Tensor bytes = cast(x * 200, DType::uint8);
    Tensors results{bytes,         bytes - 128,
                    bytes * bytes, cast(cast(x * 500, DType::int32), DType::uint8),
                    any(bytes, 1), floor_divide(round(x * 9), 0.1)};
    for (Tensor& y : results) y = cast(y, DType::float32);
    return results;
  });
  check_graph_export("branches", {3}, {2, 3}, [](const Tensor& x) -> Tensors {
    const auto branch = [&](const Tensor& truth) {
      return cond(truth, [&] { return matmul(x, normal_data({3, 3}, 2)); }, [&] { return x; });
    };
    return {branch(sum(x) > 0), branch(sum(x) <= 0)};
  });
  check_graph_export("sequences", {open_dim, 8}, {2, 5, 8}, [](const Tensor& x) -> Tensors {
    const Tensor heads = unflatten(x, 2, {4, 2});
    const Tensor shared = slice(heads, 2, {1, 3});
    return {dot_product_attention(heads, shared, shared, {.is_causal = true, .sliding_window = 3}),
            dot_product_attention(heads, heads, heads, {.sliding_window = 2}), tril(x, 1), triu(x)};
  });
  check_graph_export("volumes", {2, 3, 2, 2}, {2, 2, 3, 2, 2}, [](const Tensor& x) -> Tensors {
    const Tensor filter = normal_data({3, 2, 1, 3, 2}, 2);
    return {conv_transpose(x, filter, {2, Padding::same}), conv_transpose(x, filter, {{1, 3, 2}}),
            conv_transpose(x, filter, {.dilation_rate = 2}),
            depthwise_conv(x, normal_data({2, 2, 2, 2, 1}, 3), {1, Padding::same})};
  });
}

TEST_CASE("training goes on with the optimizer's state that a layers model keeps", "[tfjs]") {
  const Tensor x = normal_data({5, 4});
  const Tensor y = normal_data({5, 2}, 2);
  for (const OptimizerHandle& optimizer : std::vector<OptimizerHandle>{
           "adam", "adagrad", "adadelta", "rmsprop", optimizers::SGD({.momentum = 0.5}),
           optimizers::RMSprop({.centered = true}), optimizers::RMSprop({.momentum = 0.5, .centered = true})}) {
    INFO(to_string(optimizer->config()));
    const Model model = Sequential(Input({.shape = {4}}), layers::Dense({.units = 2}));
    model.compile({.optimizer = optimizer, .loss = "mse"});
    model.fit(x, y, {.epochs = 3, .verbose = 0});
    const TempDirectory folder;
    const auto warn = [](std::string_view message) { FAIL(message); };
    save_model(model, folder.path(), {.warn = warn});
    const Model loaded = load_model(folder.path(), {.warn = warn});
    CHECK(loaded.optimizer().iterations().value().item<std::int64_t>() == 3);
    for (const Model& each : {model, loaded}) each.train_on_batch(x, y);
    CHECK_THAT(loaded.get_weights()[0], AllClose(model.get_weights()[0], 1e-6));
    save_model(model, folder.path(), {.include_optimizer = false});
    CHECK(fs::file_size(folder.file("group1-shard1of1.bin")) == 10 * sizeof(float));
  }
}

TEST_CASE("an integer that a graph model cannot hold is refused", "[tfjs]") {
  const Model model = formula_model({2}, [](const Tensor& x) -> Tensors {
    return {cast(cast(x, DType::int64) + scalar(std::int64_t{1} << 40), DType::float32)};
  });
  const TempDirectory folder;
  CHECK_ERROR(save_model(model, folder.path(), {.as_graph = true}), ValueError, "1099511627776", "32 bits");
}

TEST_CASE("a graph model's weights go to safetensors under their whole names", "[tfjs]") {
  const TempDirectory folder;
  save_model(Sequential(Input({.shape = {4}}), layers::Dense({.units = 4}), layers::Dense({.units = 4})), folder.path(),
             {.as_graph = true});
  const Model graph = load_model(folder.path());
  const Tensors saved = graph.get_weights();
  save_weights(graph, folder.file("w.safetensors"));
  for (const Variable& weight : graph.weights()) {
    CHECK(io::read_safetensors(folder.file("w.safetensors")).contains(std::string(weight.name())));
    weight.assign(weight + 1);
  }
  load_weights(graph, folder.file("w.safetensors"));
  for (std::size_t i = 0; i < saved.size(); ++i) CHECK_THAT(graph.get_weights()[i], AllClose(saved[i], 0));
}

TEST_CASE("of two shards of any size, the short one is named", "[tfjs]") {
  const TempDirectory folder;
  const std::string file =
      write_dense_json(folder, R"("a", "b")", R"({"name": "dense/kernel", "shape": [768, 1], "dtype": "float32"})");
  folder.write("a", std::string(2048, '\0'));
  folder.write("b", std::string(1000, '\0'));
  CHECK_ERROR(load_model(file), FileError, "shard 'b' is cut off");
  folder.write("a", std::string(2000, '\0'));
  folder.write("b", std::string(1024, '\0'));
  CHECK_ERROR(load_model(file), FileError, "shard 'a' is cut off");
}

TEST_CASE("a graph model can be fine-tuned", "[tfjs]") {
  const Model layered = Sequential(Input({.shape = {4}}), layers::Dense({.units = 3, .activation = Activation::relu}),
                                   layers::Dense({.units = 2}));
  const TempDirectory folder;
  save_model(layered, folder.path(), {.as_graph = true});
  const Model graph = load_model(folder.path());
  const Tensor x = normal_data({5, 4});
  for (const Model& model : {layered, graph}) {
    model.compile({.optimizer = "sgd", .loss = "mse"});
    model.fit(x, normal_data({5, 2}, 2), {.epochs = 3, .verbose = 0, .shuffle = false});
  }
  CHECK_THAT(graph.predict(x), AllClose(layered.predict(x)));
}

TEST_CASE("weights may be quantized, cut anywhere, and named with prefixes", "[tfjs]") {
  const auto [name, quantization, bytes] = GENERATE(table<std::string, std::string, std::string>(
      {{"dense/kernel", R"({"dtype": "uint8", "scale": 0.5, "min": -2})", "\x07\x00"s},
       {"net/dense/kernel", R"({"dtype": "uint16", "scale": 0.0009765625, "min": -2})", "\x00\x0E\x00\x00"s},
       {"_layer_checkpoint_dependencies/dense/vars/0", R"({"dtype": "float16"})", "\x00\x3E\x00\xC0"s}}));
  const TempDirectory folder;
  folder.write("a", bytes.substr(0, 1));
  folder.write("b", bytes.substr(1));
  const std::string file = write_dense_json(
      folder, R"("a", "./b")",
      fmt::format(R"({{"name": "{}", "shape": [2, 1], "dtype": "float32", "quantization": {}}})", name, quantization));
  CHECK_THAT(load_model(file).get_weights().at(0), AllClose({2, 1}, {1.5, -2}, 0));
}

TEST_CASE("large weights are cut into shards of 4 MiB, and a missing or short one is named", "[tfjs]") {
  const Model model = Sequential(Input({.shape = {1500}}), layers::Dense({.units = 1500}));
  const TempDirectory folder;
  save_model(model, folder.path());
  CHECK(fs::file_size(folder.file("group1-shard2of3.bin")) == 4 << 20);
  CHECK(all(load_model(folder.path()).get_weights()[0] == model.get_weights()[0]).item<bool>());
  fs::resize_file(folder.file("group1-shard2of3.bin"), 1000);
  CHECK_ERROR(load_model(folder.path()), FileError, "group1-shard2of3.bin", "cut off");
  fs::remove(folder.file("group1-shard3of3.bin"));
  CHECK_ERROR(load_model(folder.path()), FileError, "group1-shard3of3.bin");

  save_model(case_model("dense_rank2"), folder.path());
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 2);
}

TEST_CASE("a manifest that does not fit, or leads out of the folder, is refused", "[tfjs]") {
  const TempDirectory folder;
  const TempDirectory other;
  folder.write("a", std::string(8, '\0'));
  const std::string outside = other.write("a", std::string(8, '\0'));
  fs::create_symlink(outside, folder.file("link"));
  const auto load = [&](const std::string& path, std::string_view name, std::string_view shape) {
    return load_model(
        write_dense_json(folder, to_string(Config(path)),
                         fmt::format(R"({{"name": "{}", "shape": {}, "dtype": "float32"}})", name, shape)));
  };
  for (const std::string& path : {outside, fs::relative(outside, folder.path()).string(), "link"s}) {
    CHECK_ERROR(load(path, "dense/kernel", "[2, 1]"), FileError, "leads out");
  }
  CHECK_ERROR(load("a", "other/kernel", "[2, 1]"), FileError, "'dense/kernel' is missing",
              "'other/kernel' belongs to no layer");
  CHECK_ERROR(load("a", "dense/kernel", "[1, 2]"), FileError, "dense/kernel", "[1, 2]", "[2, 1]");
  CHECK_ERROR(load_model(folder.write("model.json", "{}")), FileError, "modelTopology");
}

TEST_CASE("one error lists each op of a graph that we lack", "[tfjs]") {
  const TempDirectory folder;
  folder.write("model.json",
               R"({"modelTopology": {"node": [{"name": "a", "op": "Bincount"}, {"name": "b", "op": "StringSplit"}]}})");
  CHECK_ERROR(load_model(folder.path()), FileError, "Bincount", "'a'", "StringSplit");
}

TEST_CASE("require_savable refuses what a save would, and writes nothing", "[tfjs]") {
  const TempDirectory folder;
  const Model model = case_model("lstm");
  for (const char* name : {"m.keras", "m.h5", "m.onnx", "web/"}) require_savable(model, folder.file(name));
  CHECK_ERROR(require_savable(model, folder.file("web/"), {.as_graph = true}), ValueError, "web/", "LSTM");
  CHECK_ERROR(require_savable(model, folder.file("m.txt")), ValueError, "m.txt", ".keras");
  CHECK_ERROR(require_savable(Sequential(layers::Dense({.units = 1})), folder.file("m.h5")), StateError, "no weights");
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("what a layers model cannot hold is refused before anything is written", "[tfjs]") {
  const TempDirectory folder;
  CHECK_ERROR(save_model(case_model("conv1d_causal_dilated"), folder.file("web/")), ValueError, "Conv1D", "causal",
              "graph model");
  CHECK_ERROR(save_model(case_model("group_norm"), folder.file("web/")), ValueError, "GroupNormalization",
              "no such layer");
  CHECK_ERROR(save_model(case_model("group_norm"), folder.file("m.keras"), {.as_graph = true}), ValueError, ".json");
  CHECK_ERROR(save_model(case_model("gru_reset_after"), folder.file("web/")), ValueError, "GRU", "reset_after",
              ".keras");
  CHECK_ERROR(save_model(case_model("lstm"), folder.file("web/"), {.as_graph = true}), ValueError, "LSTM",
              "layers model");
  CHECK_ERROR(save_model(load_model(tfjs_test_path("onnx_files/recurrent/model.onnx")), folder.file("web/")),
              ValueError, "LSTM", "layers model cannot either", ".onnx");
  CHECK(fs::is_empty(folder.path()));
}

}  // namespace
}  // namespace tinyml::testing
