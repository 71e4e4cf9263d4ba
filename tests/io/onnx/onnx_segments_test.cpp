// Graphs in which some shapes depend on values: how they are cut into segments, and the ops that select.
#include <thread>

#include "io/op_graph/imported_model.hpp"
#include "io/op_graph/segments.hpp"
#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using detail::op_graph::OpGraph;
using testing::AllClose;
using testing::graph_from_x_to_y;

Model loaded_graph(const OpGraph& graph) {
  const testing::TempDirectory folder;
  return load_model(testing::write_onnx(folder, graph));
}

Tensor int64s(const std::vector<std::int64_t>& values) { return tensor(values); }

/// x [4, 2] -> for each row of relu(x * gain) whose sum is above 0, its product with a head [2, width], in a shape that
/// comes from that of x.
OpGraph two_stage_detector(std::int64_t width) {
  return graph_from_x_to_y({4, 2},
                           {{"scale", "Mul", {"x", "gain"}, {"scaled"}},
                            {"rectify", "Relu", {"scaled"}, {"features"}},
                            {"sizes", "Shape", {"x"}, {"x_shape"}},
                            {"width", "Gather", {"x_shape", "one"}, {"columns"}},
                            {"target", "Concat", {"open", "columns"}, {"rows_shape"}, Config::object({{"axis", 0}})},
                            {"score", "ReduceSum", {"features", "one"}, {"scores"}, Config::object({{"keepdims", 0}})},
                            {"find", "NonZero", {"scores"}, {"found"}},
                            {"pick", "Gather", {"features", "found"}, {"picked"}},
                            {"arrange", "Reshape", {"picked", "rows_shape"}, {"rows"}},
                            {"turn", "Transpose", {"head.weight"}, {"kernel"}},
                            {"head", "MatMul", {"rows", "kernel"}, {"logits"}},
                            {"total", "ReduceMax", {"logits", "one"}, {"y"}, Config::object({{"keepdims", 0}})}},
                           {{"gain", tensor({1.0F, 2.0F}), true},
                            {"head.weight", ones({width, 2}), true},
                            {"one", int64s({1})},
                            {"open", int64s({-1})}});
}

const Tensor two_positive_rows = tensor<float>({1, 2, -1, -1, 3, -5, 0, 0}, {4, 2});

/// The nodes of each segment, with a star before a compiled one.
std::vector<std::string> segment_texts(const Model& model) {
  std::vector<std::string> texts;
  for (const auto& segment : cut_into_segments(detail::op_graph::imported_graph_of(model)->graph, {}, {})) {
    texts.emplace_back(segment.compiled ? "*" : "");
    for (const auto& node : segment.graph.nodes) texts.back() += node.name + ' ';
  }
  return texts;
}

/// Each op's name, with a star after it if another op did its work.
std::set<std::string> profiled_ops(const Model& model, const Tensor& x) {
  TraceRecorder recorder;
  static_cast<void>(model.predict_on_batch(x));
  std::set<std::string> names;
  for (const auto& execution : recorder.finish().executions)
    names.insert(execution.node->name + (execution.fused_into != nullptr ? "*" : ""));
  return names;
}

/// The rows {image, class, box} that stay.
Tensor suppressed(const Tensor& boxes, const Tensor& scores, std::int64_t most, float overlap, float score,
                  int centred = 0) {
  const Config attributes = Config::object({{"center_point_box", centred}});
  return loaded_graph(
             graph_from_x_to_y(
                 scores.shape(),
                 {{"nms", "NonMaxSuppression", {"boxes", "x", "most", "overlap", "score"}, {"y"}, attributes}},
                 {{"boxes", boxes}, {"most", int64s({most})}, {"overlap", scalar(overlap)}, {"score", scalar(score)}}))
      .predict_on_batch(scores);
}

}  // namespace

TEST_CASE("all before a shape that depends on values is compiled, and after it only large products", "[onnx]") {
  using Texts = std::vector<std::string>;
  CHECK(segment_texts(loaded_graph(two_stage_detector(3))) ==
        Texts{"*scale rectify sizes width target score turn ", "find pick arrange head total "});
  CHECK(segment_texts(loaded_graph(two_stage_detector(40000))) ==
        Texts{"*scale rectify sizes width target score turn ", "find pick arrange ", "*turn head ", "total "});
}

TEST_CASE("a detector gives its values for any number of detections, and follows its weights", "[onnx]") {
  const Model model = loaded_graph(two_stage_detector(GENERATE(3, 40000)));
  model.set_run_eagerly(GENERATE(false, true));
  CHECK_THAT(model.predict_on_batch(two_positive_rows), AllClose({2}, {5, 3}));
  CHECK_THAT(model.predict_on_batch(ones({4, 2})), AllClose({4}, {3, 3, 3, 3}));
  CHECK(model.predict_on_batch(zeros({4, 2})).shape() == Shape{0});
  CHECK_ERROR(model.predict_on_batch(zeros({4, 3})), ShapeError, "'x'", "[4, 2]");

  REQUIRE(model.weights().size() == 2);
  for (const Variable& weight : model.weights()) weight.assign(weight.value() * 2);
  CHECK_THAT(model.predict_on_batch(two_positive_rows), AllClose({2}, {20, 12}));
}

TEST_CASE("a profile has the ops of all segments under their nodes' names", "[onnx]") {
  const Model model = loaded_graph(two_stage_detector(40000));
  const auto is_fused = [&] {
    const std::set<std::string> names = profiled_ops(model, two_positive_rows);
    CHECK(names.contains("pick/Gather"));
    CHECK(names.contains("head/MatMul"));
    return names.contains("rectify/Relu*") || names.contains("scale/Mul*");
  };
  CHECK(is_fused());
  model.set_passes(Passes::unfused());
  CHECK_FALSE(is_fused());
  model.set_passes({});
  CHECK(is_fused());
  model.set_run_eagerly(true);
  CHECK_FALSE(is_fused());
}

TEST_CASE("a tape sees through a detector", "[onnx]") {
  const Model model = loaded_graph(two_stage_detector(1));
  CHECK_THAT(model.predict_on_batch(two_positive_rows), AllClose({2}, {5, 3}));
  GradientTape tape;
  const Tensor loss = sum(model(two_positive_rows));
  CHECK_THAT(tape.gradient(loss, model.weights().front()), AllClose({2}, {4, 2}));
}

TEST_CASE("threads may share a detector from its first call", "[onnx]") {
  const Model model = loaded_graph(two_stage_detector(40000));
  std::vector<Tensor> results(4);
  {
    std::vector<std::jthread> threads;
    for (Tensor& result : results) threads.emplace_back([&] { result = model.predict_on_batch(two_positive_rows); });
  }
  for (const Tensor& result : results) CHECK_THAT(result, AllClose({2}, {5, 3}));
}

TEST_CASE("a segment is cut again at a branch that cannot be traced", "[onnx]") {
  const auto branch = [](detail::op_graph::OpNode node) {
    return std::make_shared<OpGraph>(OpGraph{.name = node.name, .outputs = {{node.outputs[0]}}, .nodes = {node}});
  };
  const Model model = loaded_graph(graph_from_x_to_y(
      {2},
      {{"double", "Add", {"x", "x"}, {"doubled"}},
       {"rectify", "Relu", {"doubled"}, {"a"}},
       {"total", "ReduceSum", {"x"}, {"sum"}},
       {"test", "Greater", {"sum", "zero"}, {"positive"}},
       {.name = "choose",
        .type = "If",
        .inputs = {"positive"},
        .outputs = {"y"},
        .graphs = {{"then_branch", branch({"twice", "Concat", {"a", "a"}, {"long"}, Config::object({{"axis", 0}})})},
                   {"else_branch", branch({"negate", "Neg", {"a"}, {"short"}})}}}},
      {{"zero", scalar(0.0F)}}));
  CHECK_THAT(model.predict_on_batch(tensor({2.0F, -1.0F})), AllClose({4}, {4, 0, 4, 0}));
  CHECK_THAT(model.predict_on_batch(tensor({1.0F, -3.0F})), AllClose({2}, {-2, 0}));
  const std::set<std::string> names = profiled_ops(model, tensor({2.0F, -1.0F}));
  CHECK((names.contains("rectify/Relu*") || names.contains("double/Add*")));
}

TEST_CASE("a sequence passes from one segment to the next", "[onnx]") {
  const Model model =
      loaded_graph(graph_from_x_to_y({3}, {{"negate", "Neg", {"x"}, {"a"}},
                                           {"list", "SequenceConstruct", {"x", "a"}, {"both"}},
                                           {"least", "ArgMin", {"x"}, {"index"}, Config::object({{"keepdims", 0}})},
                                           {"at", "SequenceAt", {"both", "index"}, {"y"}}}));
  CHECK_THAT(model.predict_on_batch(tensor({1.0F, 2.0F, 3.0F})), AllClose({3}, {1, 2, 3}));
  CHECK_THAT(model.predict_on_batch(tensor({2.0F, 1.0F, 3.0F})), AllClose({3}, {-2, -1, -3}));
  CHECK_THROWS_AS(model.predict_on_batch(tensor({3.0F, 2.0F, 1.0F})), Error);
}

TEST_CASE("random numbers that pass a cut are drawn once", "[onnx]") {
  const Model model = loaded_graph(graph_from_x_to_y({64}, {{"draw", "RandomNormalLike", {"x"}, {"noise"}},
                                                            {"test", "Greater", {"noise", "x"}, {"above"}},
                                                            {"keep", "Compress", {"noise", "above"}, {"y"}}}));
  const Tensor first = model.predict_on_batch(zeros({64}));
  CHECK(all(first > 0).item<bool>());
  CHECK(first.to_vector<float>() != model.predict_on_batch(zeros({64})).to_vector<float>());
}

TEST_CASE("NonMaxSuppression keeps the best of the boxes that overlap", "[onnx]") {
  // The second overlaps the first by 2/3, and has its corners the other way round.
  const Tensor boxes = tensor<float>({0, 0, 2, 2, 3, 2, 0, 0, 5, 5, 6, 6, 8, 8, 9, 9}, {1, 4, 4});
  const Tensor scores = tensor<float>({0.5F, 0.9F, 0.5F, 0.1F, -1, -2, NAN, -1}, {1, 2, 4});
  CHECK_THAT(suppressed(boxes, scores, 9, 0.6F, 0.1F), AllClose({2, 3}, {0, 0, 1, 0, 0, 2}));
  CHECK_THAT(suppressed(boxes, scores, 2, 0.7F, -5), AllClose({4, 3}, {0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1, 3}));
  CHECK(suppressed(boxes, scores, 0, 0.5F, 0).shape() == Shape{0, 3});
  const Tensor centres = tensor<float>({1, 1, 2, 2, 1.5F, 1, 3, 2}, {1, 2, 4});
  CHECK_THAT(suppressed(centres, tensor<float>({2, 1}, {1, 1, 2}), 9, 0.6F, 0, 1), AllClose({1, 3}, {0, 0, 0}));
  CHECK_ERROR(suppressed(boxes, zeros({1, 1, 3}), 9, 0.5F, 0), ShapeError, "nms", "[1, 4, 4]", "[1, 1, 3]");
}

TEST_CASE("the tuned NonMaxSuppression keeps the boxes that the reference keeps", "[onnx]") {
  const std::int64_t count = GENERATE(1, 7, 8, 9, 17, 600);
  const int centred = GENERATE(0, 1);
  set_seed(3);
  // Whole numbers make ties of the scores, and leave nothing to rounding.
  const Tensor boxes = floor(random::uniform({2, count, 4}) * 30);
  const Tensor scores = floor(random::uniform({2, 3, count}) * 40) - 20;
  const Tensor tuned = suppressed(boxes, scores, 100, 0.3F, -15, centred);
  set_kernels(Kernels::reference);
  const Tensor plain = suppressed(boxes, scores, 100, 0.3F, -15, centred);
  set_kernels(Kernels::tuned);
  CHECK(tuned.to_vector<std::int64_t>() == plain.to_vector<std::int64_t>());
}

TEST_CASE("ScatterElements takes whole rows where its indices are one expanded column", "[onnx]") {
  const std::string reduction = GENERATE("none", "add");
  const Model model = loaded_graph(graph_from_x_to_y(
      {2, 2, 2},
      {{"turn", "Transpose", {"x"}, {"updates"}, Config::object({{"perm", std::vector<Config>{0, 2, 1}}})},
       {"sizes", "Shape", {"x"}, {"shape"}},
       {"expand", "Expand", {"rows", "shape"}, {"indices"}},
       {"put", "ScatterElements", {"table", "indices", "updates"}, {"y"}, Config::object({{"reduction", reduction}})}},
      {{"rows", reshape(int64s({-1, 0}), {2, 1, 1})}, {"table", reshape(arange(12, DType::float32), {3, 2, 2}) * 10}}));
  model.set_run_eagerly(GENERATE(false, true));
  const Tensor y = model.predict_on_batch(tensor<float>({1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2}));
  if (reduction == "none") CHECK_THAT(y, AllClose({3, 2, 2}, {5, 7, 6, 8, 40, 50, 60, 70, 1, 3, 2, 4}));
  if (reduction == "add") CHECK_THAT(y, AllClose({3, 2, 2}, {5, 17, 26, 38, 40, 50, 60, 70, 81, 93, 102, 114}));
}

}  // namespace tinyml
