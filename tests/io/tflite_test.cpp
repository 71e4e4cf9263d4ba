// Reading .tflite files. The fixtures hold what the reference kernels of TensorFlow Lite's interpreter give.
#include <fmt/ranges.h>

#include "io/case_arrays.hpp"
#include "io/tflite/operators.hpp"
#include "model/model_runtime.hpp"
#include "support/check_op.hpp"
#include "support/heap_counter.hpp"
#include "support/limits_guard.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

std::filesystem::path lite_fixture(const std::string& name) {
  return TINYML_SOURCE_DIR "/tests/fixtures/tflite/" + name;
}

Model lite_model(const std::string& name, const LoadModelOptions& options = {}) {
  return load_model(lite_fixture(name) / "model.tflite", options);
}

Model refused_lite_model(const std::string& name) { return load_model(lite_fixture("refused/" + name + ".tflite")); }

std::vector<std::string> lite_cases() {
  std::vector<std::string> names;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(lite_fixture(""))) {
    if (entry.path().filename() != "refused") names.push_back(entry.path().filename().string());
  }
  std::ranges::sort(names);
  return names;
}

/// Quantized results must be the interpreter's integers. With 16 bits, float32 cannot hold each sum exactly, and the
/// integer LSTM has tables of its own for its gates.
void check_lite_outputs(const std::string& name, const Tensors& outputs, bool again = false) {
  const std::map<std::string, Tensor> values = io::read_npz(lite_fixture(name) / "values.npz");
  const std::vector<float> steps = values.at("steps").to_vector<float>();
  const double allowed = name == "images_int16" ? 2 : name == "fused_lstm_int8" ? 1 : 0;
  REQUIRE(outputs.size() == steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    CAPTURE(i, again);
    const std::string later = fmt::format("again_{}", i);
    const Tensor& expected = values.at(again && values.contains(later) ? later : fmt::format("output_{}", i));
    REQUIRE(outputs[i].spec() == expected.spec());
    if (steps[i] == 0) CHECK_THAT(outputs[i], AllClose(expected, 2e-5));
    if (steps[i] != 0) CHECK(max(abs(outputs[i] - expected)).item<double>() / steps[i] < allowed + 0.1);
  }
}

Tensors lite_inputs(const std::string& name) { return case_arrays(lite_fixture(name), "input"); }

}  // namespace

TEST_CASE("each .tflite fixture gives the interpreter's outputs, call after call", "[tflite]") {
  const std::string name = GENERATE(from_range(lite_cases()));
  const std::string way = GENERATE("compiled", "eager", "reference");
  CAPTURE(name, way);
  const RuntimeGuard guard;
  if (way == "reference") set_kernels(Kernels::reference);
  const Model model = lite_model(name);
  model.set_run_eagerly(way == "eager");
  CHECK(detail::ModelRuntime::of(model).op_network->needs_values() == (name == "selection" || name == "suppression"));
  const Tensors inputs = lite_inputs(name);
  check_lite_outputs(name, model.predict_all(inputs));
  const Model copy = model.clone();
  check_lite_outputs(name, model.predict_all(inputs), true);
  check_lite_outputs(name, copy.predict_all(inputs), true);
  reset_state(copy);
  check_lite_outputs(name, copy.predict_all(inputs));
}

TEST_CASE("a Runner runs a .tflite model with no allocation, and has its own state", "[tflite]") {
  const std::string name = GENERATE("images_int8", "images_int16", "images_dynamic", "arithmetic_int8", "loop_gru",
                                    "fused_lstm", "fused_lstm_int8", "variables");
  CAPTURE(name);
  const Model model = lite_model(name);
  const Tensors inputs = lite_inputs(name);
  Runner runner(model, detail::transformed(inputs, &Tensor::spec));
  const std::vector<InputBuffer> given = detail::transformed(inputs, [](const Tensor& x) {
    return InputBuffer(x.view().pointer, static_cast<std::size_t>(x.size()), x.dtype());
  });
  const auto run = [&] {
    std::vector<std::vector<std::int32_t>> memory;
    std::vector<OutputBuffer> taken;
    for (const TensorSpec& spec : runner.output_specs()) {
      const auto size = static_cast<std::size_t>(spec.size());
      taken.emplace_back(memory.emplace_back(size).data(), size, spec.dtype);
    }
    RunStatus status{};
    CHECK(heap_allocations_in([&] { status = runner.run_all(given, taken); }) == 0);
    REQUIRE(status == RunStatus::ok);
    Tensors outputs;
    for (const OutputBuffer& each : taken)
      outputs.push_back(detail::copy_from(each.data, each.size, runner.output_specs()[outputs.size()]));
    return outputs;
  };
  check_lite_outputs(name, run());
  check_lite_outputs(name, run(), true);
  runner.reset_state();
  check_lite_outputs(name, run());
  check_lite_outputs(name, model.predict_all(inputs));
}

TEST_CASE("an open batch takes any size, and a fixed one runs sample after sample", "[tflite]") {
  const std::string name = GENERATE("images_int8", "images_dynamic", "dense_dynamic");
  const Model model = lite_model(name);
  CHECK(model.input_specs().at(0).shape[0] == open_dim);
  CHECK(model.is_batched());
  for (const std::int64_t count : {2, 8, 5, 1, 32, 20}) {
    const Tensor rows = arange(count) % 3;
    CHECK_THAT(model.predict_all(take(lite_inputs(name)[0], rows, 0)).back(),
               AllClose(take(case_arrays(lite_fixture(name), "output").back(), rows, 0), 2e-5));
  }
  const Tensor x = lite_inputs("fused_lstm")[0];
  const Tensor both = lite_model("fused_lstm").predict(concatenate({x, x}));
  check_lite_outputs("fused_lstm", {slice(both, 0, {0, 1})});
  check_lite_outputs("fused_lstm", {slice(both, 0, {1, 2})}, true);
}

TEST_CASE("a signature names the inputs and outputs, and chooses the function", "[tflite]") {
  const Model first = lite_model("signatures");
  CHECK(first.metadata().format == "TensorFlow Lite");
  CHECK(first.metadata().properties.at("signature") == "add");
  CHECK(first.metadata().properties.at("signatures") == Config::list({"add", "split"}));
  CHECK_THAT(first.predict_by_name({{"a", ones({1, 2})}, {"b", full({1, 2}, 2)}}).at("sum"), AllClose({1, 2}, {3, 3}));
  const std::map<std::string, Tensor> parts =
      lite_model("signatures", {.signature = "split"}).predict_by_name({{"x", ones({1, 2})}});
  CHECK_THAT(parts.at("low"), AllClose({1, 2}, {0, 0}));
  CHECK_THAT(parts.at("high"), AllClose({1, 2}, {2, 2}));

  CHECK_ERROR(lite_model("signatures", {.signature = "train"}), FileError, "no signature 'train'", "'add', 'split'");
  CHECK_ERROR(lite_model("mediapipe", {.signature = "train"}), FileError, "it has none");
  const TempDirectory folder;
  save_model(first, folder.file("model.onnx"));
  CHECK_ERROR(load_model(folder.file("model.onnx"), {.signature = "add"}), FileError, "only a .tflite file");
}

TEST_CASE("a .tflite file loads from memory at any address, and the model does not keep it", "[tflite]") {
  const std::string name = GENERATE("images_int16", "outer_buffers");
  std::string bytes = "." + read_file(lite_fixture(name) / "model.tflite");
  const Model model = load_model_from_bytes(std::as_bytes(std::span(bytes)).subspan(1));
  std::ranges::fill(bytes, '\0');
  check_lite_outputs(name, model.predict_all(lite_inputs(name)));
}

TEST_CASE("quantized weights stay integers, and are dequantized ahead of the runs", "[tflite]") {
  const Model model = lite_model("uint8_weights");
  CHECK(model->count_params() == 4 * 3 * 3 * 2 + 4);
  CHECK(model.weights().at(0).spec() == TensorSpec{DType::uint8, {4, 3, 3, 2}});
  CHECK(model.trainable_weights().empty());
  CHECK_THAT(model.summary(), Catch::Contains("t3 (CONV_2D)"));
  Profiler profiler;
  {
    const Profiler::Step recording = profiler.record();
    static_cast<void>(model.predict_all_on_batch(lite_inputs("uint8_weights")));
  }
  const ProfileTree tree = profiler.profile(View::scope, {.select = {ProfileColumn::occurrence}});
  CHECK(tree.at("t3/Conv2D").self.run_count == 1);
  CHECK(tree.at("t3/Quantize").self.run_count == 1);
  // The filter's, the bias's and the result's.
  CHECK(tree.at("t3/Dequantize").kernel.empty());
  CHECK(tree.at("t3/Dequantize_1").kernel.empty());
  CHECK(tree.at("t3/Dequantize_2").kernel == "Dequantize");

  const TempDirectory folder;
  save_weights(model, folder.file("kept.safetensors"));
  for (const std::filesystem::path& path :
       {std::filesystem::path(folder.file("kept.safetensors")), lite_fixture("uint8_weights/model.tflite")}) {
    model.weights()[0].assign(full({4, 3, 3, 2}, 140, DType::uint8));
    const Tensor flat = model.predict_all(lite_inputs("uint8_weights")).at(0);
    CHECK_THAT(flat, AllClose(broadcast_to(slice(flat, {{}, {0, 1}, {0, 1}}), flat.shape()), 0));
    load_weights(model, path);
    check_lite_outputs("uint8_weights", model.predict_all(lite_inputs("uint8_weights")));
  }
}

TEST_CASE("a float .tflite model is trained, and a quantized one passes gradients on", "[tflite]") {
  const Tensor x = lite_inputs("images_float32")[0];
  const auto gradient_of = [&](const Model& model) {
    return grad([&](const Tensor& at) { return sum(model.call_all(at).back()); })(x);
  };
  const Tensor exact = gradient_of(lite_model("images_float32"));
  CHECK((norm(gradient_of(lite_model("images_int16")) - exact) / norm(exact)).item<double>() < 0.3);

  const Model model = lite_model(GENERATE("images_float32", "images_float16"));
  CHECK(model.trainable_weights().size() == 8);
  model.compile({.optimizer = "adam", .loss = "mse"});
  const Tensors targets = detail::transformed(model.predict_all(x), zeros_like);
  const double before = model.train_on_batch(x, targets).at("loss");
  CHECK(model.train_on_batch(x, targets).at("loss") < before);
}

TEST_CASE("a .tflite model is converted to ONNX, and is not written itself", "[tflite]") {
  const TempDirectory folder;
  for (const std::string name : {"images_float16", "images_int8", "images_dynamic", "arithmetic_int8", "uint8_weights",
                                 "loop_gru", "branches_in_loop", "mediapipe"}) {
    CAPTURE(name);
    save_model(lite_model(name), folder.file("model.onnx"));
    check_lite_outputs(name, load_model(folder.file("model.onnx")).predict_all(lite_inputs(name)));
  }
  CHECK_ERROR(save_model(lite_model("variables"), folder.file("state.onnx")), ValueError, "keeps no state");
  CHECK_ERROR(save_model(lite_model("mediapipe"), folder.file("a.tflite")), ValueError, "a.tflite", "does not write");
  CHECK_FALSE(std::filesystem::exists(folder.file("a.tflite")));
}

TEST_CASE("one error lists all that a .tflite file needs and tinyml lacks", "[tflite]") {
  CHECK_ERROR(refused_lite_model("unsupported"), FileError, "unsupported.tflite",
              "the TensorFlow op FlexErf, as in 't1'", "the custom op TFLite_Detection_PostProcess", "the op SVDF",
              "ADD with activation 5", "NEG with option number 0", "sparse tensors", "the type string",
              "RESHAPE with a result that is not quantized as its operand is");
}

TEST_CASE("forms in which the interpreter does not compute what the op means are refused", "[tflite]") {
  CHECK_ERROR(refused_lite_model("unlike_kernels"), FileError, "MUL with activation 4", "CAST with complex tensors",
              "LESS with int16 operands of different scales", "FLOOR_DIV with quantized", "FLOOR_MOD with quantized",
              "SCATTER_ND with quantized", "RNN with a quantized input", "LSTM with no activation",
              "LSTM with an input of int16", "an activation other than tanh", "a quantized input and a projection",
              "the state of a fused op in a branch");
}

TEST_CASE("a .tflite file whose parts do not fit, or that is past a limit, is a FileError", "[tflite]") {
  CHECK_ERROR(refused_lite_model("short_buffer"), FileError, "'t1'", "[4]", "12 bytes");
  CHECK_ERROR(refused_lite_model("no_such_tensor"), FileError, "tensor 9, but there are 2");
  CHECK_ERROR(refused_lite_model("unwritten"), FileError, "'t1' is read before anything writes it");
  CHECK_ERROR(refused_lite_model("scale_count"), FileError, "2 scales", "[4]");
  CHECK_ERROR(refused_lite_model("wrong_shapes"), FileError, "t2", "[1, 4]", "[3]");
  CHECK_ERROR(refused_lite_model("calls_itself"), FileError, "FileLimits::graph_depth");
  CHECK_ERROR(refused_lite_model("huge_state"), FileError, "FileLimits::load_bytes");
  const LimitsGuard guard({.nodes = 5});
  CHECK_ERROR(lite_model("variables"), FileError, "FileLimits::nodes");
}

TEST_CASE("the manual lists the ops of .tflite files that are read", "[docs]") {
  std::string page = read_file(TINYML_SOURCE_DIR "/docs/tflite.md");
  std::ranges::replace(page, '\n', ' ');
  CHECK_THAT(page, Catch::Contains(fmt::format("  {}.", fmt::join(detail::tflite::readable_operators(), ", "))));
}

}  // namespace tinyml::testing
