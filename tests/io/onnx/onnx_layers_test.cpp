// Attention, signals, warps and ONNX Runtime's fused ops in ONNX files: what is refused, trained and saved.
// onnx_reading_test.cpp holds their values to ONNX Runtime's.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {
namespace {

/// A model of one node, whose first input is `x` and whose others are the constants. An undefined one is left out.
Model one_node_model(const std::string& type, const Shape& x, const Tensors& constants, Config attributes,
                     std::int64_t opset = 23) {
  detail::op_graph::OpNode node{"node", type, {"x"}, {"y"}, std::move(attributes)};
  if (type.starts_with("com.microsoft.")) {
    node.domain = "com.microsoft";
    node.version = 1;
  }
  std::vector<detail::op_graph::Initializer> initializers;
  for (const Tensor& constant : constants) {
    node.inputs.push_back(constant.defined() ? fmt::format("c{}", node.inputs.size()) : "");
    if (constant.defined()) initializers.push_back({node.inputs.back(), constant});
  }
  const TempDirectory folder;
  return load_model(write_onnx(folder, graph_from_x_to_y(x, {node}, initializers), opset));
}

}  // namespace

TEST_CASE("a variant of an ONNX op that tinyml lacks is refused by name", "[onnx]") {
  const Tensor none;
  const Tensor x = zeros({1, 2, 4});
  const auto with = [](std::string_view name, const Config& value) {
    return Config::object({{"num_heads", 2}}).set(name, value);
  };
  CHECK_ERROR(one_node_model("com.microsoft.Attention", x.shape(), {zeros({4, 12})}, with("do_rotary", 1)), FileError,
              "node", "do_rotary");
  CHECK_ERROR(one_node_model("com.microsoft.Attention", x.shape(), {zeros({4, 12}), none, zeros({5}, DType::int32)},
                             with("scale", 1.0)),
              FileError, "mask", "[5]");
  CHECK_ERROR(one_node_model("com.microsoft.MultiHeadAttention", {1, 2, 2, 3, 2}, {}, with("scale", 1.0)), FileError,
              "packed");
  CHECK_ERROR(one_node_model("com.microsoft.RotaryEmbedding", x.shape(), {}, with("is_packed_batching", 1)), FileError,
              "is_packed_batching");
  CHECK_ERROR(one_node_model("DFT", {1, 4, 2}, {}, Config::object({{"onesided", 1}})), FileError, "complex",
              "onesided");
  CHECK_ERROR(
      one_node_model("com.microsoft.FusedConv", {1, 1, 3}, {ones({1, 1, 1})}, Config::object({{"activation", "Elu"}})),
      FileError, "activation", "Elu");
}

TEST_CASE("a mask with one entry for all keys is broadcast, or refused where it could be padded", "[onnx]") {
  const Tensor query = zeros({1, 1, 2, 1});
  const Tensors others{zeros({1, 1, 3, 1}), tensor({1.0F, 2.0F, 6.0F}, {1, 1, 3, 1}), ones({2, 1}, DType::boolean)};
  CHECK_THAT(one_node_model("Attention", query.shape(), others, Config::object()).predict(query), AllClose(query + 3));
  CHECK_ERROR(one_node_model("Attention", query.shape(), others, Config::object(), 24), FileError, "mask",
              "all 3 keys");
}

TEST_CASE("what PyTorch's exporter and ONNX Runtime's optimizer write beside the standard is read", "[onnx]") {
  const Tensor x = tensor({1.0F, -2.0F}, {1, 2});
  CHECK_THAT(one_node_model("STFT", x.shape(), {scalar(std::int64_t{1}), ones({2})}, Config::object()).predict(x),
             AllClose({1, 1, 2, 2}, {-1, 0, 3, 0}));
  const Config leaky = Config::object({{"activation", "LeakyRelu"}, {"activation_alpha", 0.25}, {"alpha", 2.0}});
  CHECK_THAT(one_node_model("com.microsoft.FusedGemm", x.shape(), {eye(2, 2), ones({2})}, leaky).predict(x),
             AllClose({1, 2}, {3, -0.75}));
}

TEST_CASE("integers are divided towards zero, the most negative one too", "[onnx]") {
  const Tensor a = tensor({INT32_MIN, INT32_MIN, 7, -7, 6, 7});
  const Tensor b = tensor({2, 3, -2, -2, -3, INT32_MIN});
  const auto result_of = [&](const char* type, const Config& attributes) {
    const TempDirectory folder;
    const detail::op_graph::OpNode node{"node", type, {"a", "b"}, {"y"}, attributes};
    return load_model(write_onnx(folder, graph_from_x_to_y({1}, {node}, {{"a", a}, {"b", b}})))
        .predict(ones({1}))
        .to_vector<int>();
  };
  CHECK(result_of("Div", Config::object()) == std::vector{-1073741824, -715827882, -3, 3, -2, 0});
  CHECK(result_of("Mod", Config::object({{"fmod", 1}})) == std::vector{0, -2, 1, -1, 0, 7});
}

TEST_CASE("GroupQueryAttention refuses a length that its cache does not have", "[onnx]") {
  const Tensor step = ones({1, 1, 4});
  const Tensor past = ones({1, 1, 3, 4});
  const auto attend_at = [&](int last_step) {
    return one_node_model("com.microsoft.GroupQueryAttention", step.shape(),
                          {step, step, past, past, tensor({last_step}), scalar(4)},
                          Config::object({{"num_heads", 1}, {"kv_num_heads", 1}}))
        .predict(step);
  };
  CHECK_THAT(attend_at(3), AllClose(step));
  CHECK_ERROR(attend_at(4), Error, "seqlens_k");
  CHECK_ERROR(attend_at(-1), Error, "seqlens_k");
}

TEST_CASE("a query whose keys are all masked gives no NaN", "[onnx]") {
  const Tensor x = normal_data({1, 3, 4});
  const Tensor keys = normal_data({1, 3, 4}, 2);
  const auto multi_head = [&](const Tensor& mask) {
    const Config options = Config::object({{"num_heads", 2}, {"unidirectional", 1}});
    return one_node_model("com.microsoft.MultiHeadAttention", x.shape(), {keys, keys, Tensor(), mask}, options)
        .predict(x);
  };
  CHECK_THAT(multi_head(zeros({1, 3}, DType::int32)), AllClose(multi_head(Tensor())));  // All are lowered alike.

  const Tensor mask = GENERATE(zeros({3, 3}, DType::boolean), full({3, 3}, -HUGE_VAL));
  const Config heads = Config::object({{"q_num_heads", 2}, {"kv_num_heads", 2}});
  CHECK_THAT(one_node_model("Attention", x.shape(), {keys, keys, mask}, heads).predict(x),
             AllClose(broadcast_to(mean(keys, 1), x.shape())));
}

TEST_CASE("GroupQueryAttention is traced for each length that a shape gives it, so steps continue a prompt", "[onnx]") {
  const detail::op_graph::OpNode attention{
      .type = "com.microsoft.GroupQueryAttention",
      .inputs = {"x", "", "", "keys", "values", "last", "total"},
      .outputs = {"y", "new_keys", "new_values"},
      .attributes = Config::object({{"num_heads", 2}, {"kv_num_heads", 1}, {"local_window_size", 3}}),
      .version = 1,
      .domain = "com.microsoft"};
  const Shape cache{open_dim, 1, open_dim, 4};
  const TempDirectory folder;
  const Model model =
      load_model(write_onnx(folder, {"decoder",
                                     {{"x", DType::float32, Shape{open_dim, open_dim, 16}},
                                      {"keys", DType::float32, cache},
                                      {"values", DType::float32, cache},
                                      {"mask", DType::int32, Shape{open_dim, open_dim}}},
                                     {{"y"}, {"new_keys"}, {"new_values"}},
                                     {{"one", tensor({1})}, {"axes", tensor({std::int64_t{1}})}},
                                     {{"", "ReduceSum", {"mask", "axes"}, {"lengths"}},
                                      {"", "Sub", {"lengths", "one"}, {"last"}},
                                      {"", "Shape", {"mask"}, {"total"}, Config::object({{"start", 1}})},
                                      attention}}));
  const auto decode = function([&](const Tensors& inputs) { return model.call_all(inputs); });
  const Tensor x = normal_data({2, 5, 16});
  const Tensor nothing = zeros({2, 1, 0, 4});
  const Tensors whole = decode(Tensors{x, nothing, nothing, ones({2, 5}, DType::int32)});
  Tensors last{x, nothing, nothing};
  for (const Slice& steps : {Slice{0, 2}, Slice{2, 4}, Slice{4, 5}}) {
    last = decode(Tensors{slice(x, 1, steps), last[1], last[2], ones({2, *steps.stop}, DType::int32)});
    CHECK_THAT(last[0], AllClose(slice(whole[0], 1, steps)));
  }
  CHECK_THAT(last[2], AllClose(whole[2]));
}

TEST_CASE("a Runner takes attention, signals, warps and the fused ops", "[onnx]") {
  const std::filesystem::path folder = std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/onnx_ops" /
                                       GENERATE("attention", "signals_and_warps", "microsoft");
  const std::map<std::string, Tensor> values = io::read_npz(folder / "values.npz");
  const Model model = load_model(folder / "model.onnx");
  Runner runner(model, values.at("input").shape());
  std::vector<TensorBuilder> results;
  std::vector<OutputBuffer> outputs;
  for (const TensorSpec& spec : runner.output_specs())
    outputs.emplace_back(results.emplace_back(spec.shape, spec.dtype).view().pointer, spec.size(), spec.dtype);
  const InputBuffer input(values.at("input").values<float>());
  REQUIRE(runner.run_all(std::span(&input, 1), outputs) == RunStatus::ok);
  for (std::size_t i = 0; const std::string& name : model.output_names()) {
    CAPTURE(name);
    CHECK_THAT(std::move(results[i++]).build(), AllClose(values.at(name), 1e-4));
  }
}

TEST_CASE("the sizes that a window, a filter or a grid declares are charged to the limits", "[onnx]") {
  const auto load = [](const std::string& type, const std::vector<detail::op_graph::Initializer>& constants) {
    detail::op_graph::OpNode node{"", type, {}, {"made"}};
    for (const auto& constant : constants) node.inputs.push_back(constant.name);
    const TempDirectory folder;
    return load_model(
        write_onnx(folder, graph_from_x_to_y({1}, {node, {"", "Add", {"x", "made"}, {"y"}}}, constants), 20));
  };
  const Tensor huge = scalar(std::int64_t{1} << 29);
  CHECK_ERROR(load("HannWindow", {{"size", huge}}), FileError, "load_bytes");
  CHECK_ERROR(load("MelWeightMatrix", {{"bands", huge},
                                       {"length", scalar(16)},
                                       {"rate", scalar(8000)},
                                       {"low", scalar(0.0F)},
                                       {"high", scalar(4000.0F)}}),
              FileError, "load_bytes");
  CHECK_ERROR(load("AffineGrid", {{"theta", ones({1, 2, 3})}, {"size", tensor({1, 1, 1 << 15, 1 << 15})}}), FileError,
              "load_bytes");
}

TEST_CASE("a fused layer's weights are trained, and a table of angles is not", "[onnx]") {
  const Config heads = Config::object({{"num_heads", 2}});
  const Model attention =
      one_node_model("com.microsoft.Attention", {open_dim, 3, 4}, {normal_data({4, 12}), normal_data({12}, 2)}, heads);
  CHECK(attention.trainable_weights().size() == 2);
  CHECK(attention.is_batched());
  attention.compile({.optimizer = optimizers::SGD({.learning_rate = 0.02}), .loss = "mse"});
  const Tensor x = normal_data({5, 3, 4}, 3);
  const auto error = [&] { return mean(square(attention.predict(x))).item<double>(); };
  const double before = error();
  for (int step = 0; step < 5; ++step) static_cast<void>(attention.train_on_batch(x, zeros_like(x)));
  CHECK(error() < 0.9 * before);

  const Tensor table = normal_data({3, 1});
  CHECK(one_node_model("RotaryEmbedding", {1, 3, 4}, {table, table, tensor({0, 1, 2}, {1, 3})}, heads)
            .trainable_weights()
            .empty());
}

TEST_CASE("a model with ops of com.microsoft is saved with their domain", "[onnx]") {
  const TempDirectory folder;
  const Model model = one_node_model("com.microsoft.QuickGelu", {2}, {}, Config::object({{"alpha", 1.0}}));
  save_model(model, folder.file("model.onnx"));
  const std::string bytes = read_file(folder.file("model.onnx"));
  CHECK_THAT(bytes, Catch::Contains(proto_field(4, "QuickGelu") + proto_field(7, "com.microsoft")));
  CHECK_THAT(bytes, Catch::Contains(proto_field(8, proto_field(1, "com.microsoft") + "\x10\x01")));
}

TEST_CASE("Multinomial draws each class as often as its weight says", "[onnx]") {
  const Model model = one_node_model("Multinomial", {1, 5}, {}, Config::object({{"sample_size", 4000}}));
  set_seed(1);
  const Tensor weights = tensor({0.0F, 0.1F, 0.6F, 0.3F, 0.0F}, {1, 5});
  const Tensor shares = mean(one_hot(model.predict(log(weights) + 100), 5), 1);
  CHECK_THAT(shares, AllClose(weights, 0.025));  // Three standard deviations or more.
  CHECK(shares.at<float>({0, 0}) + shares.at<float>({0, 4}) == 0);
}

TEST_CASE("a spectrogram is written for signals of any length", "[onnx]") {
  const StftOptions options{.frame_length = 200, .frame_step = 160, .window = hann_window(200)};
  const Tensor signal = Input({.shape = {open_dim}});
  const TempDirectory folder;
  save_model(Model(signal, stft(signal, options)), folder.file("model.onnx"));
  const Tensor x = uniform_data({2, GENERATE(200, 777)});
  CHECK_THAT(load_model(folder.file("model.onnx")).predict(x), AllClose(stft(x, options), 1e-4));
}

TEST_CASE("a long Fourier transform is written as a DFT node", "[onnx]") {
  const auto filtered = [](const Tensor& x) { return irfft(rfft(x) * 2, 1030); };
  const Tensor signal = Input({.shape = {2, 1030}});
  const TempDirectory folder;
  save_model(Model(signal, filtered(signal)), folder.file("model.onnx"));
  CHECK(std::filesystem::file_size(folder.file("model.onnx")) < 20000);
  const Tensor x = uniform_data({3, 2, 1030});
  CHECK_THAT(load_model(folder.file("model.onnx")).predict(x), AllClose(x * 2));
}

}  // namespace tinyml::testing
