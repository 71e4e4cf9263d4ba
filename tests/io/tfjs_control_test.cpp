// Branches, loops and lists in TensorFlow.js's graph models. The fixtures hold TensorFlow's own graphs and outputs.
#include <array>
#include <catch2/catch.hpp>
#include <sstream>

#include "io/case_arrays.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

std::filesystem::path flow_fixture(const std::string& name) { return TINYML_SOURCE_DIR "/tests/fixtures/tfjs/" + name; }

/// Each node is "name Op input...". A word such as "body=f" names a function, and an Enter is that of one frame.
Config flow_nodes(const std::vector<std::string>& lines) {
  std::vector<Config> nodes;
  for (const std::string& line : lines) {
    std::istringstream words(line);
    std::string name;
    std::string op;
    words >> name >> op;
    Config attributes = detail::parse_json(R"({"frame_name": {"s": "bG9vcA=="}, "element_dtype": {"type": "DT_FLOAT"},
        "DstT": {"type": "DT_INT32"}, "dtype": {"type": "DT_FLOAT"}, "shape": {"shape": {}}})");
    std::vector<Config> inputs;
    for (std::string word; words >> word;) {
      if (const std::size_t equals = word.find('='); equals != std::string::npos) {
        attributes.set(word.substr(0, equals),
                       Config::object({{"func", Config::object({{"name", word.substr(equals + 1)}})}}));
      } else {
        inputs.emplace_back(word);
      }
    }
    nodes.push_back(Config::object({{"name", name}, {"op", op}, {"input", inputs}, {"attr", attributes}}));
  }
  return nodes;
}

/// It takes "a", and gives `result`.
Config flow_function(const std::string& name, const std::vector<std::string>& lines, const std::string& result) {
  const auto argument = [](const char* called) { return Config::list({Config::object({{"name", called}})}); };
  return Config::object(
      {{"signature", Config::object({{"name", name}, {"inputArg", argument("a")}, {"outputArg", argument("r")}})},
       {"nodeDef", flow_nodes(lines)},
       {"ret", Config::object({{"r", result}})}});
}

/// It has no signature. The nodes may read the scalar input "x", and the constants "one" and "nine".
Model flow_model(std::vector<std::string> lines, const std::vector<Config>& functions = {}) {
  lines.insert(lines.end(), {"x Placeholder", "one Const", "nine Const"});
  const Config topology =
      Config::object({{"node", flow_nodes(lines)}, {"library", Config::object({{"function", functions}})}});
  const Config manifest = detail::parse_json(R"([{"paths": ["w.bin"], "weights": [
      {"name": "one", "shape": [], "dtype": "float32"}, {"name": "nine", "shape": [], "dtype": "float32"}]}])");
  const std::array<float, 2> constants{1, 9};
  const TempDirectory folder;
  folder.write("w.bin", {reinterpret_cast<const char*>(constants.data()), sizeof constants});
  return load_model(folder.write(
      "model.json", to_string(Config::object({{"modelTopology", topology}, {"weightsManifest", manifest}}))));
}

float flow_result(const Model& model, float x) { return model.predict_on_batch(scalar(x)).item<float>(); }

}  // namespace

TEST_CASE("graphs with control flow, lists and suppression give TensorFlow's outputs", "[tfjs]") {
  const std::filesystem::path folder =
      flow_fixture(GENERATE("graph_control", "graph_control_lowered", "graph_control_v1", "graph_arrays",
                            "graph_arrays_v1", "graph_lists", "graph_detector", "graph_nothing_found"));
  const Model model = load_model(folder);
  const Tensor x = case_array(folder, "input_0");
  for (const bool eagerly : {false, true}) {
    model.set_run_eagerly(eagerly);
    for (const bool negated : {false, true}) {
      const Tensors expected = case_arrays(folder, negated ? "negated_output" : "output");
      const Tensors actual = model.predict_all(negated ? -x : x);
      REQUIRE(actual.size() == expected.size());
      for (std::size_t i = 0; i < actual.size(); ++i) {
        CAPTURE(folder.string(), eagerly, negated, i);
        CHECK_THAT(actual[i], AllClose(expected[i], 1e-4));
      }
    }
  }
}

TEST_CASE("a graph's branches and loops are traced, and have weights and gradients", "[tfjs]") {
  const std::filesystem::path folder =
      flow_fixture(GENERATE("graph_control", "graph_control_lowered", "graph_control_v1"));
  INFO(folder.string());
  const Model model = load_model(folder);
  CHECK(model.count_params() >= 3 * 2 + 2 * 2);
  const Tensor x = case_array(folder, "input_0");
  const auto states = [&](const Tensor& input) { return sum(model.call_all(input).at(3)); };
  const Tensor slope = function([&](const Tensor& input) { return grad(states)(input); })(x);
  constexpr float step = 1e-2F;  // Central differences in float32 are no closer than 1e-2.
  CHECK_THAT(sum(slope), AllClose((states(x + step) - states(x - step)) / (2 * step), 1e-2));
}

TEST_CASE("two branches on one condition may follow each other, and a file needs no signature", "[tfjs]") {
  const Model model =
      flow_model({"p Greater x one", "id Identity p", "pivot Switch p p", "yes Identity pivot:1", "no Identity pivot",
                  "s Switch x id", "doubled AddV2 s:1 s:1", "fixed Identity nine ^no", "m Merge fixed doubled",
                  "t Switch m p", "negated Neg t", "y Merge t:1 negated"});
  CHECK(model.output_names() == std::vector<std::string>{"y"});
  CHECK(flow_result(model, 3) == 6);
  CHECK(flow_result(model, 0) == -9);
}

TEST_CASE("a loop may take no step", "[tfjs]") {
  const Model flat = flow_model({"e Enter x", "m Merge e n", "bound Enter nine", "less Less m bound", "c LoopCond less",
                                 "s Switch m c", "twice AddV2 s:1 s:1", "n NextIteration twice", "y Exit s"});
  const Model nested = flow_model({"y While x cond=small body=twice"},
                                  {flow_function("small", {"nine Const", "less Less a nine:output:0"}, "less:z:0"),
                                   flow_function("twice", {"sum AddV2 a a"}, "sum:z:0")});
  for (const Model& model : {flat, nested}) {
    CHECK(flow_result(model, 1.5F) == 12);
    CHECK(flow_result(model, 10) == 10);
  }
}

TEST_CASE("a graph whose shapes depend on values cannot be saved, and says why", "[tfjs]") {
  const Model model = load_model(flow_fixture("graph_detector"));
  const TempDirectory folder;
  for (const std::string name : {"model.json", "model.onnx"})
    CHECK_ERROR(save_model(model, folder.write(name, "")), ValueError, name, "shapes that depend on the values");
}

TEST_CASE("an index outside a list is an error", "[tfjs]") {
  const Model model = flow_model({"pair Pack one nine", "shape Shape x", "list TensorListFromTensor pair shape",
                                  "i Cast x", "y TensorListGetItem list i shape"});
  model.set_run_eagerly(GENERATE(false, true));
  CHECK(flow_result(model, 1) == 9);
  CHECK_THROWS_AS(flow_result(model, 2), IndexError);
  CHECK_THROWS_AS(flow_result(model, -1), IndexError);
}

TEST_CASE("an index of GatherNd or of a scatter that is outside its own axis is an error", "[tfjs]") {
  // The table is [[1, 9], [9, 1]], and the tuple is [0, x].
  const bool gathers = GENERATE(true, false);
  std::vector<std::string> lines{"a Pack one nine",  "b Pack nine one", "table Pack a b",
                                 "zero Sub one one", "at Pack zero x",  "tuple Cast at"};
  if (gathers) {
    lines.emplace_back("y GatherNd table tuple");
  } else {
    lines.insert(lines.end(), {"tuples Pack tuple", "updates Pack nine", "y TensorScatterAdd table tuples updates"});
  }
  const Model model = flow_model(lines);
  model.set_run_eagerly(GENERATE(false, true));
  CHECK(model.predict_on_batch(scalar(1.0F)).to_vector<float>() ==
        (gathers ? std::vector<float>{9} : std::vector<float>{1, 18, 9, 1}));
  CHECK_THROWS_AS(model.predict_on_batch(scalar(2.0F)), IndexError);
  CHECK_THROWS_AS(model.predict_on_batch(scalar(-1.0F)), IndexError);
}

TEST_CASE("control flow that is not well formed is refused", "[tfjs]") {
  CHECK_ERROR(flow_model({"y Merge x one"}), FileError, "'y'", "two sides of a Switch");
  CHECK_ERROR(flow_model({"y Exit x"}), FileError, "'y'", "in no loop");
  CHECK_ERROR(flow_model({"s Switch x", "y Neg s"}), FileError, "'s'", "2 inputs");
  CHECK_ERROR(flow_model({"p Less x one", "s Switch x p", "y Neg s"}), FileError, "'y'", "outside the branch");
  CHECK_ERROR(flow_model({"e Enter x", "y Exit e"}), FileError, "'loop'", "LoopCond");
  CHECK_ERROR(flow_model({"m Merge x n", "n Neg m", "y Neg m"}), FileError, "cycle");
  CHECK_ERROR(flow_model({"y While x cond=f body=f"}), FileError, "'y'", "no function 'f'");
  CHECK_ERROR(flow_model({"y TensorListLength x"}), Error, "expected a list");
  const Config odd = flow_function("f", {"b Bincount a"}, "b:bins:0");
  CHECK_ERROR(flow_model({"y If x x then_branch=f else_branch=f"}, {odd}), FileError, "Bincount");
  const Config same = flow_function("f", {}, "a");
  CHECK_ERROR(flow_model({"y If x then_branch=f else_branch=f"}, {same}), FileError, "'y'", "takes 1 values");
  CHECK_ERROR(flow_model({"y While x x cond=f body=f"}, {same}), FileError, "'y'", "takes 2 values");
}

TEST_CASE("functions that call themselves, and loops that never end, stop at the limits of a load", "[tfjs]") {
  const Config endless = flow_function("f", {"b If a a then_branch=f else_branch=f"}, "b:output:0");
  CHECK_ERROR(flow_model({"y If x x then_branch=f else_branch=f"}, {endless}), FileError, "FileLimits::graph_depth");

  const FileLimits usual = file_limits();
  set_file_limits({.load_bytes = 1 << 20});
  // Its state grows, so it is unrolled.
  const std::vector<Config> growing{
      flow_function("always", {"one Const"}, "one:output:0"),
      flow_function("grow", {"one Const", "b Cast one", "c Shape a", "d AddV2 c b", "e Fill d one"}, "e:output:0")};
  CHECK_ERROR(flow_model({"v Pack x", "y While v cond=always body=grow"}, growing), FileError, "load_bytes");
  set_file_limits(usual);
}

}  // namespace tinyml::testing
