// The corners of ONNX's ops and types. Expected values are those of ONNX Runtime 1.24;
// tests/interop/onnx/random_nodes.py compares many more.
#include "io/onnx/decode.hpp"
#include "io/onnx/schema.hpp"
#include "io/onnx/tensors.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using testing::AllClose;
using testing::proto_field;
using CornerNodes = std::vector<detail::op_graph::OpNode>;
using CornerConstants = std::vector<detail::op_graph::Initializer>;

Model corner_model(const Shape& shape, CornerNodes nodes, CornerConstants constants = {}, std::int64_t opset = 18) {
  const testing::TempDirectory folder;
  return load_model(
      testing::write_onnx(folder, testing::graph_from_x_to_y(shape, std::move(nodes), std::move(constants)), opset));
}

Tensor corner_result(const Tensor& x, CornerNodes nodes, CornerConstants constants = {}, std::int64_t opset = 18) {
  return corner_model(x.shape(), std::move(nodes), std::move(constants), opset).predict_on_batch(x);
}

const Tensor one_to_four = tensor({1.0F, 2.0F, 3.0F, 4.0F});

}  // namespace

TEST_CASE("an empty batch can be resized and flattened", "[onnx]") {
  const Tensor none = zeros({0, 2, 3, 4});
  const Config options = Config::object({{"mode", GENERATE(as<std::string>(), "nearest", "linear", "cubic")}});
  CHECK(corner_result(none, {{"", "Resize", {"x", "", "", "sizes"}, {"y"}, options}},
                      {{"sizes", tensor<std::int64_t>({0, 2, 5, 7}, {4})}})
            .shape() == Shape{0, 2, 5, 7});
  CHECK(corner_result(none, {{"", "Reshape", {"x", "sizes"}, {"y"}}}, {{"sizes", tensor<std::int64_t>({0, -1}, {2})}})
            .shape() == Shape{0, 24});
}

TEST_CASE("Resize aligns the corners of its whole output, and copies what keeps its size", "[onnx]") {
  const auto resized = [](float scale, std::string_view coordinates) {
    const Config options = Config::object({{"mode", "linear"}, {"coordinate_transformation_mode", coordinates}});
    return corner_result(expand_dims(one_to_four, 0), {{"", "Resize", {"x", "", "scales"}, {"y"}, options}},
                         {{"scales", tensor({1.0F, scale})}});
  };
  CHECK_THAT(resized(1.7F, "align_corners"), AllClose({1, 6}, {1, 1.6, 2.2, 2.8, 3.4, 4}));
  CHECK_THAT(resized(1.1F, "half_pixel"), AllClose({1, 4}, {1, 2, 3, 4}));
}

TEST_CASE("a bound of Clip that is left out is the largest finite number", "[onnx]") {
  constexpr float largest = std::numeric_limits<float>::max();
  const Tensor x = tensor({-HUGE_VALF, -2.0F, 3.0F, HUGE_VALF});
  const CornerConstants zero{{"zero", scalar(0.0F)}};
  CHECK_THAT(corner_result(x, {{"", "Clip", {"x", "zero"}, {"y"}}}, zero),
             AllClose(tensor({0.0F, 0.0F, 3.0F, largest}), 0));
  CHECK_THAT(corner_result(x, {{"", "Clip", {"x", "", "zero"}, {"y"}}}, zero),
             AllClose(tensor({-largest, -2.0F, 0.0F, 0.0F}), 0));
}

TEST_CASE("a cast to 16 bits rounds, ties to even, down to the subnormals and up to infinity", "[onnx]") {
  const Tensor x = tensor({0.1F, 2049.0F, 2051.0F, 65519.0F, 65520.0F, 1e-7F, -3e-8F, 1e-8F});
  const Tensor halves = tensor({9.9975586e-02F, 2048.0F, 2052.0F, 65504.0F, HUGE_VALF, 0x1p-23F, -0x1p-24F, 0.0F});
  const auto to = [](std::int64_t type) { return Config::object({{"to", type}}); };
  CHECK_THAT(corner_result(x, {{"", "Cast", {"x"}, {"h"}, to(10)}, {"", "Cast", {"h"}, {"y"}, to(1)}}),
             AllClose(halves, 0));
  CHECK_THAT(
      corner_result(
          x, {{"", "Cast", {"x"}, {"h"}, to(10)}, {"", "Neg", {"h"}, {"n"}}, {"", "CastLike", {"x", "n"}, {"y"}}}),
      AllClose(halves, 0));
  CHECK_THAT(corner_result(x, {{"", "Cast", {"x"}, {"h"}, to(16)}, {"", "Cast", {"h"}, {"y"}, to(1)}}),
             AllClose(tensor({1.00097656e-01F, 2048.0F, 2048.0F, 65536.0F, 65536.0F, 1.00117177e-07F, -3.00351530e-08F,
                              1.00117177e-08F}),
                      0));
}

TEST_CASE("a float16 model rounds its outputs, and keeps float16 inputs and outputs however often it is saved",
          "[onnx]") {
  detail::op_graph::OpGraph graph = testing::graph_from_x_to_y({2}, {{"", "Reciprocal", {"x"}, {"y"}}});
  graph.outputs[0].dtype = DType::float32;
  graph.inputs[0].narrow_type = graph.outputs[0].narrow_type = detail::onnx::float16_type;
  const testing::TempDirectory folder;
  const std::string file = testing::write_onnx(folder, graph);
  for (int round = 0; round < 3; ++round) {
    const Model model = load_model(file);
    CHECK_THAT(model.predict_on_batch(tensor({3.0F, 10.0F})), AllClose(tensor({0.33325195F, 0.099975586F}), 0));
    save_model(model, file);
    const detail::op_graph::OpGraph saved = detail::onnx::decode_model(detail::onnx::read_bytes(file), file).graph;
    CHECK(saved.inputs[0].narrow_type == detail::onnx::float16_type);
    CHECK(saved.outputs[0].narrow_type == detail::onnx::float16_type);
    CHECK(saved.nodes.size() == 3);
  }
}

TEST_CASE("a recurrent row of length 0 ends in zeros, whatever its initial state", "[onnx]") {
  const auto [type, gates] = GENERATE(std::pair("GRU", 3), std::pair("LSTM", 4));
  const Tensor last =
      corner_result(zeros({1, 2, 1}), {{"", type, {"x", "w", "w", "", "lengths", "start"}, {"", "y"}}},
                    {{"w", zeros({1, gates, 1})}, {"lengths", tensor({0, 1})}, {"start", full({1, 2, 1}, 3.0)}});
  CHECK_THAT(last, AllClose({1, 2, 1}, {0, gates == 3 ? 1.5 : 0}));
}

TEST_CASE("a random op with a seed goes through its own sequence, from run to run", "[onnx]") {
  const CornerNodes nodes{{"", "RandomUniformLike", {"x"}, {"y"}, Config::object({{"seed", 7.0}})}};
  const Model model = corner_model({4}, nodes);
  model.set_run_eagerly(GENERATE(false, true));
  CHECK_THAT(model.predict(one_to_four), AllClose({4}, {5.4784119e-05, 0.92076451, 0.28923726, 0.21055092}));
  CHECK_THAT(model.predict(one_to_four), AllClose({4}, {0.72937065, 0.5327143, 0.32931232, 0.752053}));
#ifdef __GLIBCXX__  // Each standard library has its own normal distribution.
  const Config options = Config::object({{"seed", 7.0}, {"mean", 1.0}, {"scale", 2.0}});
  CHECK_THAT(corner_result(one_to_four, {{"", "RandomNormalLike", {"x"}, {"y"}, options}}),
             AllClose({4}, {-0.8685801, -0.36060905, 1.4953434, 4.473015}));
#endif
}

TEST_CASE("odd bounds, conditions and values are taken as ONNX Runtime takes them", "[onnx]") {
  const auto list = [](std::int64_t entry) { return tensor<std::int64_t>({entry}); };
  CHECK_THAT(corner_result(one_to_four, {{"", "Slice", {"x", "from", "to", "axis", "step"}, {"y"}}},
                           {{"from", list(2)},
                            {"to", list(std::numeric_limits<std::int64_t>::max())},
                            {"axis", list(0)},
                            {"step", list(-1)}}),
             AllClose({3}, {3, 2, 1}));
  CHECK_THAT(corner_result(one_to_four, {{"", "Compress", {"x", "kept"}, {"y"}}}, {{"kept", arange(6) > 2}}),
             AllClose({1}, {4}));
  CHECK_THAT(corner_result(tensor({NAN, 2.0F}), {{"", "ThresholdedRelu", {"x"}, {"y"}}}), AllClose({2}, {0, 2}));
  CHECK_THAT(corner_result(tensor({-1.5F, 300.7F, 1e10F}), {{"", "Cast", {"x"}, {"y"}, Config::object({{"to", 2}})}}),
             AllClose({3}, {255, 44, 0}));
  CHECK_THAT(corner_result(ones({1, 1, 2}),
                           {{"",
                             "BatchNormalization",
                             {"x", "two", "two", "two", "two"},
                             {"y"},
                             Config::object({{"spatial", 0}, {"epsilon", 0.0}})}},
                           {{"two", tensor({1.0F, 4.0F}, {1, 2})}}, 7),
             AllClose({1, 1, 2}, {1, -2}));
  CHECK(corner_result(zeros({2, 0}), {{"", "Hardmax", {"x"}, {"y"}}}).shape() == Shape{2, 0});

  detail::op_graph::OpNode loop{"", "Loop", {"count", "", "x"}, {"y"}};
  loop.graphs["body"] = std::make_shared<detail::op_graph::OpGraph>(
      detail::op_graph::OpGraph{"body",
                                {{"step"}, {"go"}, {"total"}},
                                {{"again"}, {"next"}},
                                {{"one", scalar<std::int64_t>(1)}},
                                {{"", "Less", {"step", "one"}, {"again"}}, {"", "Add", {"total", "total"}, {"next"}}}});
  CHECK_THAT(corner_result(one_to_four, {loop}, {{"count", scalar<std::int64_t>(5)}}), AllClose({4}, {4, 8, 12, 16}));
}

TEST_CASE("a sparse initializer is read by its positions or its coordinates", "[onnx]") {
  using namespace std::string_literals;
  const auto load = [](const std::string& indices) {
    const std::string values = "\x08\x02\x10\x07" + proto_field(8, "w") + proto_field(7, "\x05\x09");
    const std::string sparse = proto_field(1, values) + proto_field(2, indices) + "\x18\x02\x18\x03";
    const std::string node = proto_field(1, "w") + proto_field(1, "x") + proto_field(2, "y") + proto_field(4, "Add");
    const std::string input =
        proto_field(1, "x") + proto_field(2, proto_field(1, "\x08\x07" + proto_field(2, proto_field(1, "\x08\x03"))));
    const std::string graph =
        proto_field(1, node) + proto_field(15, sparse) + proto_field(11, input) + proto_field(12, proto_field(1, "y"));
    const std::string file = "\x08\x08" + proto_field(7, graph) + proto_field(8, "\x10\x12");
    return load_model_from_bytes(std::as_bytes(std::span(file))).predict(ones({3}, DType::int64));
  };
  CHECK_THAT(load("\x08\x02\x10\x07" + proto_field(7, "\x01\x05")), AllClose({2, 3}, {1, 6, 1, 1, 1, 10}));
  CHECK_THAT(load("\x08\x02\x08\x02\x10\x07" + proto_field(7, "\x00\x01\x01\x02"s)),
             AllClose({2, 3}, {1, 6, 1, 1, 1, 10}));
  CHECK_ERROR(load("\x08\x02\x10\x07" + proto_field(7, "\x01\x06")), FileError, "sparse tensor 'w'");
  CHECK_ERROR(load("\x08\x02\x08\x02\x10\x07" + proto_field(7, "\x00\x03\x01\x02"s)), FileError, "sparse tensor 'w'",
              "[2, 3]");
}

TEST_CASE("TensorFlow's saved_model.pb is called by its name", "[onnx]") {
  const testing::TempDirectory folder;
  const std::string bytes = "\x08\x01" + proto_field(2, proto_field(1, proto_field(4, "serve")));
  CHECK_ERROR(load_model(folder.write(GENERATE("saved_model.pb", "renamed.pb"), bytes)), FileError,
              "TensorFlow SavedModel", ".keras");
}

}  // namespace tinyml
