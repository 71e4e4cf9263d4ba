// Reading ONNX files. Those in onnx_files and onnx_ops have ONNX Runtime's outputs; see tests/fixtures/README.md.
#include <fstream>

#include "io/case_arrays.hpp"
#include "io/onnx/decode.hpp"
#include "io/onnx/encode.hpp"
#include "io/onnx/rules/rules.hpp"
#include "io/onnx/tensors.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

namespace onnx = detail::onnx;
namespace op_graph = detail::op_graph;
using testing::AllClose;
using testing::graph_from_x_to_y;
using testing::proto_field;
using testing::write_onnx;

const std::filesystem::path onnx_files = std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/onnx_files";

Model onnx_file(const std::string& name) { return load_model(onnx_files / name / "model.onnx"); }
Tensor onnx_input(const std::string& name) { return testing::case_array(onnx_files / name, "input_0"); }
Tensor onnx_output(const std::string& name) { return testing::case_array(onnx_files / name, "output_0"); }

std::int64_t count_of_op(const Model& model, std::string_view type, std::int64_t batch_size = 2) {
  return std::ranges::count_if(model.nodes(batch_size), [&](const auto& node) { return node->op_type == type; });
}

/// The model with each input's axes reversed, and a Transpose that puts them back.
Model with_reversed_inputs(const std::filesystem::path& file) {
  op_graph::ImportedGraph source = onnx::decode_model(onnx::read_bytes(file), file);
  for (op_graph::Port& input : source.graph.inputs) {
    source.graph.nodes.push_back({.type = "Transpose",
                                  .inputs = {input.name + " reversed"},
                                  .outputs = {input.name},
                                  .rule = onnx::find_rule("Transpose")});
    input.name += " reversed";
    if (input.shape) std::ranges::reverse(*input.shape);
  }
  op_graph::link(source.graph);
  return op_graph::make_imported_model(std::move(source));
}

/// Empty if the model gives the stored outputs, within the tolerances of onnx's own runner.
std::string node_test_failure(const std::filesystem::path& folder, bool reversed) try {
  const auto stored = [&](std::string_view role) {
    Tensors tensors;
    for (std::filesystem::path file;
         exists(file = folder / fmt::format("test_data_set_0/{}_{}.pb", role, tensors.size()));) {
      tensors.push_back(onnx::decode_tensor(onnx::Message(onnx::read_bytes(file)), file));
    }
    return tensors;
  };
  Tensors inputs = stored("input");
  for (Tensor& input : inputs) input = reversed ? transpose(input).contiguous() : input;
  const Model model = reversed ? with_reversed_inputs(folder / "model.onnx") : load_model(folder / "model.onnx");
  const GraphFunction::Results outputs = model.predict_all_on_batch(inputs);
  const Tensors expected = stored("output");
  std::string failure = outputs.size() == expected.size() ? "" : "the number of outputs differs";
  for (std::size_t i = 0; i < expected.size() && failure.empty(); ++i)
    failure = testing::describe_mismatch(outputs[i], expected[i], 1e-3, 1e-4);
  return failure;
} catch (const Error& error) {
  return error.what();
}

}  // namespace

TEST_CASE("PyTorch's exports give ONNX Runtime's outputs, at other sizes than they were traced with", "[onnx]") {
  const std::string name = GENERATE("classifier", "resampler", "encoder", "encoder_opset_14", "recurrent", "time_major",
                                    "halving", "collecting");
  CAPTURE(name);
  const Model model = onnx_file(name);
  CHECK_THAT(model.predict(onnx_input(name)), AllClose(onnx_output(name), 1e-4));
  CHECK_FALSE(model.nodes(2).empty());  // It is traced, also where it loops.
  model.set_run_eagerly(true);
  CHECK_THAT(model.predict(onnx_input(name)), AllClose(onnx_output(name), 1e-4));
}

TEST_CASE("graphs in the manner of tf2onnx give ONNX Runtime's outputs, and can be fine-tuned", "[onnx]") {
  const std::string name = GENERATE("tf_lstm", "tf_loop", "tf_attention");
  CAPTURE(name);
  const Model model = onnx_file(name);
  const Tensor x = onnx_input(name);
  CHECK_THAT(model.predict(x), AllClose(onnx_output(name), 1e-4));
  CHECK(model.is_batched());
  CHECK_FALSE(model.nodes(2).empty());
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const History history = model.fit(x, zeros_like(onnx_output(name)), {.epochs = 2, .verbose = 0});
  CHECK(history.at("loss")[1] < history.at("loss")[0]);
}

TEST_CASE("each ONNX op gives ONNX Runtime's outputs on a tensor that is stored channels-last", "[onnx]") {
  const std::filesystem::path folder = onnx_files.parent_path() / "onnx_ops" /
                                       GENERATE("opset_9", "opset_21", "attention", "signals_and_warps", "microsoft");
  const std::map<std::string, Tensor> values = io::read_npz(folder / "values.npz");
  const Model model = load_model(folder / "model.onnx");
  const Tensors outputs = model.predict_all(values.at("input"));
  const std::vector<std::string> names = model.output_names();
  REQUIRE(outputs.size() + 1 == values.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    CAPTURE(names[i]);
    CHECK_THAT(outputs[i], AllClose(values.at(names[i]), 1e-4));
  }
}

TEST_CASE("an imported graph changes the layout once, and runs the fused ops", "[onnx]") {
  const auto transposes_images = [](const auto& node) {
    return node->op_type == "Transpose" && node->input_specs[0].shape[0] == 5;
  };
  CHECK(std::ranges::count_if(onnx_file("classifier").nodes(5), transposes_images) == 1);
  CHECK(count_of_op(onnx_file("classifier"), "Silu") == 1);
  for (const char* name : {"encoder", "encoder_opset_14"}) {
    const Model model = onnx_file(name);
    CHECK(count_of_op(model, "Attention") == 1);
    CHECK(count_of_op(model, "Gelu") == 1);
    CHECK(count_of_op(model, "LayerNorm") == 2);
  }
  CHECK(count_of_op(onnx_file("halving"), "Loop") == 1);
  CHECK(count_of_op(onnx_file("halving"), "Cond") == 1);
}

TEST_CASE("an imported graph has the file's names and open sizes", "[onnx]") {
  const Model model = onnx_file("resampler");
  CHECK(model.input_names() == std::vector<std::string>{"x"});
  CHECK(model.input_specs().front().shape == Shape{open_dim, 3, open_dim, open_dim});
  CHECK(model.output_specs().front().shape == Shape{open_dim, 1, open_dim, open_dim});
  CHECK(model.weights().front().name() == "0.weight");
  CHECK_THAT(model.summary(), Catch::Contains("0/Conv (Conv)") && Catch::Contains("[None, 4, None, None]"));
  CHECK(std::ranges::any_of(model.nodes(), [](const auto& node) { return node->name == "0/Conv/Conv2D"; }));
  CHECK_ERROR(model.predict(ones({1, 8, 8, 3})), ShapeError, "'x'", "[None, 3, None, None]", "[1, 8, 8, 3]");
}

TEST_CASE("predict cuts its input into batches only where the samples are independent", "[onnx]") {
  CHECK(onnx_file("classifier").is_batched());
  CHECK(onnx_file("recurrent").is_batched());
  CHECK_FALSE(onnx_file("time_major").is_batched());
  CHECK_THAT(onnx_file("classifier").predict(onnx_input("classifier"), {.batch_size = 2}),
             AllClose(onnx_output("classifier"), 1e-4));

  const testing::TempDirectory folder;
  const Model fixed =
      load_model(write_onnx(folder, graph_from_x_to_y({1, 2, 1}, {{"flat", "Reshape", {"x", "shape"}, {"y"}}},
                                                      {{"shape", tensor<std::int64_t>({1, 2})}})));
  CHECK_THAT(fixed.predict(reshape(arange(6), {3, 2, 1})), AllClose({3, 2}, {0, 1, 2, 3, 4, 5}));
}

TEST_CASE("an imported graph is fine-tuned, cloned and saved with its new weights", "[onnx]") {
  const std::string name = GENERATE("classifier", "encoder_opset_14", "recurrent");
  CAPTURE(name);
  const Model model = onnx_file(name);
  const Model untouched = model.clone();
  const Tensor x = onnx_input(name);
  const Tensor target = onnx_output(name) - 0.5 * abs(onnx_output(name));
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const double before = model.evaluate(x, target, {.verbose = 0}).at("loss");
  model.fit(x, target, {.epochs = 4, .verbose = 0});
  CHECK(model.evaluate(x, target, {.verbose = 0}).at("loss") < before);
  CHECK_THAT(untouched.predict(x), AllClose(onnx_output(name), 1e-4));

  const testing::TempDirectory folder;
  save_model(model, folder.file("tuned.onnx"));
  CHECK_THAT(load_model(folder.file("tuned.onnx")).predict(x), AllClose(model.predict(x)));
  save_weights(model, folder.file("tuned.safetensors"));
  load_weights(untouched, folder.file("tuned.safetensors"));
  CHECK_THAT(untouched.predict(x), AllClose(model.predict(x)));
  CHECK_ERROR(save_model(model, folder.file("tuned.keras")), ValueError, "tuned.keras", ".onnx");
}

TEST_CASE("an imported graph is a layer of another model", "[onnx]") {
  const Tensor image = Input({.shape = {12, 12, 3}});
  const Model backbone = onnx_file("classifier");
  const Model model(image, layers::ReLU({})(backbone(layers::Permute({.dims = {3, 1, 2}})(image))));
  const testing::TempDirectory folder;
  save_model(model, folder.file("outer.onnx"));
  for (const Model& each : {model, load_model(folder.file("outer.onnx"))}) {
    CHECK_THAT(each.predict(transpose(onnx_input("classifier"), {0, 2, 3, 1})),
               AllClose(relu(onnx_output("classifier")), 1e-4));
  }
}

TEST_CASE("running statistics and the numbers that shapes come from are not trained", "[onnx]") {
  const testing::TempDirectory folder;
  const Model model = load_model(write_onnx(
      folder, graph_from_x_to_y({open_dim, 2, 2},
                                {{"norm", "BatchNormalization", {"x", "gamma", "beta", "mean", "variance"}, {"n"}},
                                 {"up", "Resize", {"n", "", "scales"}, {"y"}}},
                                {{"gamma", ones({2})},
                                 {"beta", zeros({2})},
                                 {"mean", zeros({2})},
                                 {"variance", ones({2})},
                                 {"scales", tensor({1.0F, 1.0F, 2.0F})}})));
  CHECK(model.trainable_weights().size() == 2);
  CHECK(model.non_trainable_weights().size() == 2);
}

TEST_CASE("a graph whose shapes depend on its input's values runs eagerly", "[onnx]") {
  const testing::TempDirectory folder;
  const Model model = load_model(write_onnx(folder, graph_from_x_to_y({4}, {{"find", "NonZero", {"x"}, {"y"}}})));
  model.set_run_eagerly(false);
  CHECK_THAT(model.predict(tensor({0.0F, 2.0F, 0.0F, 1.0F})), AllClose({1, 2}, {1, 3}));
  CHECK_THAT(model.predict(tensor({5.0F, 0.0F, 0.0F, 0.0F})), AllClose({1, 1}, {0}));
}

TEST_CASE("one error lists all that an ONNX file needs and tinyml lacks", "[onnx]") {
  const testing::TempDirectory folder;
  const std::string file =
      write_onnx(folder, graph_from_x_to_y({2}, {{"a", "MaxRoiPool", {"x"}, {"p"}},
                                                 {"b", "MaxRoiPool", {"p"}, {"q"}},
                                                 {"c", "TfIdfVectorizer", {"q"}, {"r"}},
                                                 {"d", "Relu", {"r"}, {"s"}, Config::object({{"slope", 1}})},
                                                 {"e", "Cast", {"s"}, {"y"}, Config::object({{"to", 3}})}}));
  CHECK_ERROR(load_model(file), FileError, "model.onnx", "the op MaxRoiPool, in 'a' and 1 more",
              "the op TfIdfVectorizer, in 'c'", "'slope' of Relu", "int8, in 'e'");
}

TEST_CASE("an inconsistent ONNX graph is refused, with the node or the value named", "[onnx]") {
  const testing::TempDirectory folder;
  const auto load = [&](std::vector<op_graph::OpNode> nodes, std::int64_t opset = 18) {
    return load_model(write_onnx(folder, graph_from_x_to_y({1, 2, 4}, std::move(nodes), {{"w", ones({3, 5})}}), opset));
  };
  CHECK_ERROR(load({{"dense", "MatMul", {"x", "w"}, {"y"}}}), FileError, "dense", "[1, 2, 4]", "[3, 5]");
  CHECK_ERROR(load({{"sum", "Add", {"x", "ghost"}, {"y"}}}), FileError, "'ghost'");
  CHECK_ERROR(load({{"sum", "Add", {"x"}, {"y"}}}), FileError, "sum", "input 1");
  CHECK_ERROR(load({{"a", "Relu", {"y"}, {"z"}}, {"b", "Relu", {"z"}, {"y"}}}), FileError, "cycle");
  CHECK_ERROR(load({{"a", "Relu", {"x"}, {"y"}}, {"b", "Relu", {"x"}, {"y"}}}), FileError, "'y'", "twice");
  CHECK_ERROR(
      load({{"pool", "MaxPool", {"x"}, {"y"}, Config::object({{"kernel_shape", Shape{2}}, {"strides", Shape{0}}})}}),
      FileError, "pool", "strides");
  CHECK_ERROR(load({{"a", "Relu", {"x"}, {"y"}}}, 99), FileError, "opset 99");
  CHECK_THAT(load({{"b", "Neg", {"z"}, {"y"}}, {"a", "Exp", {"x"}, {"z"}}}).predict(zeros({1, 2, 4})),
             AllClose(-ones({1, 2, 4})));
  CHECK_ERROR(load_model(folder.write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\n")), FileError,
              "Git LFS");
}

TEST_CASE("an ONNX file that is cut off or has a wrong byte loads or throws an Error", "[onnx]") {
  const testing::TempDirectory folder;
  const std::string whole = testing::read_file(onnx_files / "time_major/model.onnx");
  for (std::size_t size = 0; size < whole.size(); size += 37)
    CHECK_THROWS_AS(load_model(folder.write("cut.onnx", whole.substr(0, size))), FileError);
  std::int64_t refused = 0;
  for (std::size_t at = 0; at < whole.size(); at += 5) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    try {
      static_cast<void>(load_model(folder.write("damaged.onnx", damaged)));
    } catch (const FileError&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
}

TEST_CASE("external data is written and read, and must be whole and inside the model's folder", "[onnx]") {
  const testing::TempDirectory folder;
  std::filesystem::create_directory(folder.path() / "in");
  const std::string file = folder.file("in/m.onnx");
  const Tensor w = random::normal({40, 30}, {.seed = 1});
  const Config header = Config::object({{"ir_version", 8}, {"opset", 18}, {"metadata", Config::object()}});
  onnx::write_graph({graph_from_x_to_y({1, 40}, {{"dense", "MatMul", {"x", "w"}, {"y"}}}, {{"w", w}}), "ONNX", header},
                    file, 0);
  CHECK(std::filesystem::file_size(file) < 400);
  CHECK_THAT(load_model(file).predict(ones({1, 40})), AllClose(sum(w, 0, {.keepdims = true})));

  std::filesystem::copy_file(file + ".data", folder.file("out.data"));
  std::string escaping = testing::read_file(file);
  escaping.replace(escaping.find("m.onnx.data"), 11, "../out.data");
  CHECK_ERROR(load_model(folder.write("in/escaping.onnx", escaping)), FileError, "../out.data", "folder");
  std::filesystem::resize_file(file + ".data", 100);
  CHECK_ERROR(load_model(file), FileError, "tensor 'w'", "m.onnx.data", "too short", "4800");
  std::filesystem::remove(file + ".data");
  CHECK_ERROR(load_model(file), FileError, "m.onnx.data", "missing");
}

TEST_CASE("a file's own functions are inlined, and float16 weights are widened", "[onnx]") {
  using namespace std::string_literals;
  const std::string vector_of_halves =
      proto_field(2, proto_field(1, "\x08\x0a" + proto_field(2, proto_field(1, "\x08\x02"))));
  const std::string weight =
      "\x08\x02\x10\x0a" + proto_field(8, "w") + proto_field(9, "\x00\x3c\x00\xc0"s);  // 1 and -2.
  const std::string slope = proto_field(1, "slope") + "\x15\x00\x00\x00\x3f"s;         // 0.5.
  const std::string call = proto_field(1, "x") + proto_field(1, "w") + proto_field(2, "y") + proto_field(4, "Gate") +
                           proto_field(5, slope) + proto_field(7, "my");
  const std::string graph = proto_field(1, call) + proto_field(5, weight) +
                            proto_field(11, proto_field(1, "x") + vector_of_halves) +
                            proto_field(12, proto_field(1, "y"));
  const std::string product = proto_field(1, "a") + proto_field(1, "b") + proto_field(2, "x") + proto_field(4, "Mul");
  const std::string leak = proto_field(1, "x") + proto_field(2, "c") + proto_field(4, "LeakyRelu") +
                           proto_field(5, proto_field(1, "alpha") + proto_field(21, "slope"));
  const std::string function = proto_field(1, "Gate") + proto_field(4, "a") + proto_field(4, "b") +
                               proto_field(5, "c") + proto_field(7, product) + proto_field(7, leak) +
                               proto_field(10, "my");
  const testing::TempDirectory folder;
  const Model model = load_model(folder.write(
      "no_ending", "\x08\x08" + proto_field(7, graph) + proto_field(8, "\x10\x12") + proto_field(25, function)));
  CHECK_THAT(model.predict(tensor({3.0F, 4.0F})), AllClose({2}, {3, -4}));
}

// tests/interop/onnx/node_tests.py runs this, with the list of the cases in a file.
TEST_CASE("the onnx package's node tests pass, also with the inputs stored in reverse order", "[.][onnx-node-tests]") {
  const char* listing = std::getenv("TINYML_ONNX_CASES");
  REQUIRE(listing != nullptr);
  std::ifstream lines(listing);
  std::int64_t count = 0;
  std::int64_t passed = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    std::string failure = node_test_failure(line, false);
    if (failure.empty()) failure = node_test_failure(line, true);
    passed += failure.empty() ? 1 : 0;
    if (!failure.empty()) fmt::print("{}: {}\n", std::filesystem::path(line).filename().string(), failure);
  }
  fmt::print("{} of {} passed\n", passed, count);
  CHECK((count > 0 && passed == count));
}

}  // namespace tinyml
