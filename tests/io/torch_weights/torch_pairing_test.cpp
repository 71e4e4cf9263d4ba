// How layers are paired with PyTorch's modules, the kinds of files, and what is refused.
#include "io/torch_weights/torch_cases.hpp"
#include "support/data.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::testing {
namespace {

using namespace layers;

/// PyTorch's model runs "fc2" and then "fc1".
Sequential torch_twins(const std::string& first = "fc2", const std::string& second = "fc1", std::int64_t units = 3) {
  return Sequential(Input({.shape = {3}}), Dense({.units = 3, .activation = tinyml::Activation::tanh, .name = first}),
                    Dense({.units = units, .name = second}));
}

/// Loads seeded entries of these shapes, and returns them.
std::map<std::string, Tensor> load_torch_shapes(const Model& model, const std::map<std::string, Shape>& shapes,
                                                const LoadTorchWeightsOptions& options = {}) {
  const TempDirectory folder;
  std::map<std::string, Tensor> entries;
  for (const auto& [name, shape] : shapes) entries.emplace(name, normal_data(shape, entries.size() + 1));
  io::write_safetensors(folder.file("w.safetensors"), entries);
  load_torch_weights(model, folder.file("w.safetensors"), options);
  return entries;
}

TEST_CASE("PyTorch's modules of one shape are paired by name, and never by luck", "[torch]") {
  check_torch_case(torch_twins(), "twins");
  check_torch_case(torch_twins("fc2", "other"), "twins");
  const Model model = torch_twins("a", "b");
  CHECK_ERROR(load_torch_weights(model, torch_file("twins")), FileError, "twins.safetensors",
              "'a' (Dense): bias [3], weight [3, 3]", "'fc2': bias [3], weight [3, 3]",
              R"(load_torch_weights(model, path, {.names = {{"a", "fc1"}, {"b", "fc2"}}});)");
  check_torch_case(model, "twins", {.names = {{"a", "fc2"}}});
  CHECK_ERROR(load_torch_weights(model, torch_file("twins"), {.names = {{"c", "fc2"}}}), ValueError, "'c'", "a, b");
  CHECK_ERROR(load_torch_weights(model, torch_file("twins"), {.names = {{"a", "fc"}}}), FileError, "'fc'", "fc1, fc2");

  reset_layer_names();
  CHECK_ERROR(
      load_torch_shapes(
          torch_twins("", ""),
          {{"dense_1.weight", {3, 3}}, {"dense_1.bias", {3}}, {"dense_2.weight", {3, 3}}, {"dense_2.bias", {3}}}),
      FileError, ".names");
}

TEST_CASE("PyTorch's grouped queries load, and a guess keeps an attention's projections together", "[torch]") {
  const auto attention = [](const std::string& name) {
    return GroupQueryAttention(
        {.head_dim = 1, .num_query_heads = 4, .num_key_value_heads = 2, .use_bias = false, .name = name});
  };
  std::map<std::string, Shape> shapes{{"fc.weight", {4, 4}}};
  for (const std::string module : {"own", "cross"}) {
    for (const char part : {'q', 'k', 'v', 'o'})
      shapes[fmt::format("{}_attn.{}_proj.weight", module, part)] = {part == 'k' || part == 'v' ? 2 : 4, 4};
  }
  const Tensor x = Input({.shape = {3, 4}});
  const Tensor y = attention("a")({x, x});
  const Model model(x, Dense({.units = 4, .use_bias = false, .name = "out"})(attention("b")({y, x})));
  CHECK_ERROR(load_torch_shapes(model, shapes), FileError, R"({"b/query", "own_attn.q_proj"})", R"({"out", "fc"})");

  const auto entries = load_torch_shapes(model, shapes, {.names = {{"a", "own_attn"}, {"b", "cross_attn"}}});
  const Tensor values = random::normal({1, 3, 4});
  const auto attend = [&](const std::string& module, const Tensor& from) {
    const auto project = [&](const Tensor& rows, char part) {
      return matmul(rows, transpose(entries.at(fmt::format("{}.{}_proj.weight", module, part))));
    };
    // [heads, length, 1]
    const auto heads = [](const Tensor& rows, const Tensor& order) {
      return expand_dims(take(transpose(rows), order, 0), 2);
    };
    const Tensor q = heads(project(from, 'q'), arange(4));
    const Tensor k = heads(project(values[0], 'k'), tensor({0, 0, 1, 1}));
    const Tensor v = heads(project(values[0], 'v'), tensor({0, 0, 1, 1}));
    return project(transpose(reshape(matmul(softmax(q * reshape(k, {4, 1, 3})), v), {4, 3})), 'o');
  };
  const Tensor expected =
      matmul(attend("cross_attn", attend("own_attn", values[0])), transpose(entries.at("fc.weight")));
  CHECK_THAT(model.predict(values)[0], AllClose(expected, 1e-4));
}

TEST_CASE("a square Linear of PyTorch is not taken for an Embedding", "[torch]") {
  const Sequential model(Input({.shape = {2}, .dtype = DType::int32}), Embedding({.input_dim = 3, .output_dim = 3}),
                         Dense({.units = 3, .use_bias = false, .name = "out"}));
  const std::map<std::string, Shape> shapes{{"fc.weight", {3, 3}}, {"table.weight", {3, 3}}};
  CHECK_ERROR(load_torch_shapes(model, shapes), FileError, "(Embedding)", "'table'");
  const auto entries = load_torch_shapes(model, shapes, {.names = {{"out", "fc"}}});
  CHECK_THAT(model.get_weights()[0], AllClose(entries.at("table.weight"), 0));
  CHECK_THAT(model.get_weights()[1], AllClose(transpose(entries.at("fc.weight")), 0));

  const std::string table = model.get_layer(0)->name();
  const auto tied =
      load_torch_shapes(model, {{"table.weight", {3, 3}}}, {.names = {{table, "table"}, {"out", "table"}}});
  CHECK_THAT(model.get_weights()[1], AllClose(transpose(tied.at("table.weight")), 0));
}

TEST_CASE("PyTorch's numbers order its modules, and its dotted names may be written with underscores", "[torch]") {
  const auto square = [](const std::string& name = {}) { return Dense({.units = 2, .use_bias = false, .name = name}); };
  const Tensor x = Input({.shape = {2}});
  const auto check = [](const Model& model, const std::vector<std::string>& names) {
    std::map<std::string, Shape> shapes;
    for (const std::string& name : names) shapes[name + ".weight"] = {2, 2};
    const auto entries = load_torch_shapes(model, shapes);
    for (std::size_t i = 0; i < names.size(); ++i)
      CHECK_THAT(model.get_weights()[i], AllClose(transpose(entries.at(names[i] + ".weight")), 0));
  };
  check(Sequential(x, square(), Sequential(square(), square())), {"net.2", "net.9", "net.10"});
  check(Sequential(x, square("b_0_fc"), square("b"), square("a.1")), {"b.0.fc", "b.1", "a.1"});
  check(Sequential(x, Sequential({.layers = {square(), square()}, .name = "z"}), square("fc")),
        {"model.z.0", "model.z.3", "model.fc"});
  const Tensor left = square()(x);
  CHECK_ERROR(check(Model(x, left + square()(x)), {"0", "1"}), FileError, ".names");
  CHECK_ERROR(check(Sequential(x, square(), square()), {"body.0", "head.1"}), FileError, ".names");
}

TEST_CASE("a layer that runs twice takes the module that PyTorch lists twice", "[torch]") {
  const TempDirectory folder;
  const Dense shared({.units = 2, .use_bias = false});
  const Sequential model(Input({.shape = {2}}), shared, Dense({.units = 2, .use_bias = false}), shared);
  const Tensor a = normal_data({2, 2}, 1);
  const Tensor b = normal_data({2, 2}, 2);
  io::write_safetensors(folder.file("w"), {{"0.weight", a}, {"1.weight", b}, {"2.weight", a}});
  load_torch_weights(model, folder.file("w"));
  CHECK_THAT(model.get_weights()[0], AllClose(transpose(a), 0));
  CHECK_THAT(model.get_weights()[1], AllClose(transpose(b), 0));
  io::write_safetensors(folder.file("w"), {{"0.weight", a}, {"1.weight", b}, {"2.weight", a + 1}});
  CHECK_ERROR(load_torch_weights(model, folder.file("w")), FileError, "'2'");
}

class TorchOwnProduct final : public Layer {
 public:
  TorchOwnProduct() : Layer("own", "own") {}

 private:
  void build(const Shape& /*input*/) override { kernel_ = add_weight("kernel", {2, 2}); }
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return matmul(x, kernel_); }

  Variable kernel_;
};

TEST_CASE("a user's matrix takes a parameter of PyTorch as it is, and a module's weight only when told", "[torch]") {
  const Sequential model(Input({.shape = {2}}), make<TorchOwnProduct>());
  auto entries = load_torch_shapes(model, {{"0.matrix", {2, 2}}});
  CHECK_THAT(model.get_weights()[0], AllClose(entries.at("0.matrix"), 0));
  CHECK_ERROR(load_torch_shapes(model, {{"0.weight", {2, 2}}}), FileError, "'0.weight'", "transposed");
  entries = load_torch_shapes(model, {{"0.bias", {2}}, {"0.weight", {2, 2}}},
                              {.names = {{"own/kernel", "0.weight"}}, .ignored = {"0.bias"}});
  CHECK_THAT(model.get_weights()[0], AllClose(entries.at("0.weight"), 0));
}

TEST_CASE("a mismatch with PyTorch's weights lists both sides and changes nothing", "[torch]") {
  const Model model = torch_twins("fc2", "fc1", 5);
  const Tensors before = model.get_weights();
  CHECK_ERROR(load_torch_weights(model, torch_file("twins")), FileError, "layer 'fc1' (Dense): bias [5], weight [5, 3]",
              "module 'fc1': bias [3], weight [3, 3]");
  CHECK_ERROR(load_torch_weights(model, torch_file("twins"), {.kept = {"fc1"}}), FileError, R"(.ignored = {"fc1"})");
  CHECK_ERROR(load_torch_weights(model, torch_file("twins"), {.ignored = {"fc1"}}), FileError, R"(.kept = {"fc1"})");
  CHECK_ERROR(load_torch_shapes(model, {{"fc2.weight", {3, 3}}}, {.kept = {"fc1"}}), FileError, "has no bias");

  const TempDirectory folder;
  std::map<std::string, Tensor> entries = io::read_safetensors(torch_file("twins"));
  entries["fc1.weight"] = ones({5, 3}, DType::int32);
  entries["fc1.bias"] = ones({5});
  io::write_safetensors(folder.file("w"), entries);
  CHECK_ERROR(load_torch_weights(model, folder.file("w")), FileError, "'fc1.weight'", "quantized");
  CHECK_THAT(model.get_weights()[0], AllClose(before[0], 0));

  load_torch_weights(model, torch_file("twins"), {.kept = {"fc1"}, .ignored = {"fc1"}});
  CHECK_THAT(model.get_weights()[0], AllClose(transpose(entries.at("fc2.weight")), 0));
  CHECK_THAT(model.get_weights()[2], AllClose(before[2], 0));
}

TEST_CASE("options of PyTorch's modules that no layer has are refused by name", "[torch]") {
  const Sequential model(Input({.shape = {3, 2}}), LSTM({.units = 2, .use_bias = false}));
  CHECK_ERROR(load_torch_shapes(model, {{"weight_ih_l0", {8, 2}}, {"weight_hh_l0", {8, 1}}, {"weight_hr_l0", {1, 2}}}),
              FileError, "proj_size");
  CHECK_ERROR(load_torch_shapes(model, {{"attention.bias_k", {1, 1, 2}}}), FileError, "add_bias_kv");
  CHECK_ERROR(load_torch_shapes(
                  Sequential(Input({.shape = {3, 2}}), GRU({.units = 2, .use_bias = false, .reset_after = false})),
                  {{"weight_ih_l0", {6, 2}}, {"weight_hh_l0", {6, 2}}}),
              FileError, "reset_after");
  const Sequential frames(Input({.shape = {2, 3, 2}}), ConvLSTM1D({.filters = 2, .kernel_size = 1}));
  CHECK_ERROR(load_torch_weights(frames, torch_file("twins")), FileError, "no ConvLSTM");
  CHECK_ERROR(load_torch_weights(Sequential(Dense({.units = 2})), torch_file("twins")), StateError, "build it");
}

TEST_CASE("PyTorch's weights load in each precision, from shards, and under the names of its wrappers", "[torch]") {
  // The tolerances are those of the weights' 11 and 8 significant bits.
  const auto [file, tolerance] = GENERATE(table<std::string, double>({{"twins_float16", 2e-3},
                                                                      {"twins_bfloat16", 2e-2},
                                                                      {"twins_float64", 1e-6},
                                                                      {"twins.safetensors.index.json", 1e-6}}));
  const Model model = torch_twins("a", "b");
  load_torch_weights(model, torch_file(file), {.names = {{"a", GENERATE("fc2", "_orig_mod.module.fc2")}}});
  check_torch_output(model, "twins", tolerance);
}

TEST_CASE("a file that is no state dict in safetensors is named for what it is", "[torch]") {
  const Model model = torch_twins();
  const TempDirectory folder;
  CHECK_ERROR(load_torch_weights(model, torch_file("twins.pt")), FileError, "twins.pt", "safetensors.torch.save_file");
  CHECK_ERROR(load_torch_weights(model, folder.write("old.pth", "\x80\x02\x8a\x0a")), FileError, "save_file");
  CHECK_ERROR(load_torch_weights(model, folder.file("none")), FileError, "none");
  const std::string whole = read_file(torch_file("twins"));
  for (std::size_t size = 0; size < whole.size(); size += 7)
    CHECK_ERROR(load_torch_weights(model, folder.write("cut", whole.substr(0, size))), FileError, "cut");

  const auto index = [&](std::string_view shard) {
    return folder.write("w.index.json", fmt::format(R"({{"weight_map": {{"fc3.bias": "{}"}}}})", shard));
  };
  folder.write("whole", whole);
  CHECK_ERROR(load_torch_weights(model, index("absent")), FileError, "shard 'absent'");
  CHECK_ERROR(load_torch_weights(model, index("../whole")), FileError, "out of the model's folder");
  CHECK_ERROR(load_torch_weights(model, index("whole")), FileError, "lacks entry 'fc3.bias'");
}

}  // namespace
}  // namespace tinyml::testing
