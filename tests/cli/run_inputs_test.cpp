// What `profile` and `bench --model` run a model on: files, sizes by name, and generated inputs.
#include <catch2/catch.hpp>

#include "cli/workspace.hpp"
#include "support/onnx_graphs.hpp"
#include "tinyml/bench/report.hpp"

namespace tinyml {
namespace {

using Catch::Contains;

class DecoderWorkspace : public testing::Workspace {
 public:
  /// model.onnx has a decoder's inputs: ids [batch, length], mask [batch, total] and past [batch, past, 4]. It runs
  /// only if the ids are below 5 and total = past + length. The files are for 2 samples, 3 ids and a past of 7.
  DecoderWorkspace() {
    write_decoder("total");
    io::write_npy(file("ids.npy"), ones({2, 3}, DType::int64));
    io::write_npy(file("mask.npy"), ones({2, 10}, DType::uint8));
    io::write_npy(file("past.npy"), ones({2, 7, 4}));
  }

  void write_decoder(const std::string& total) const {
    testing::write_onnx(*this, {"decoder",
                                {{"ids", DType::int64, Shape{open_dim, open_dim}, {"batch", "length"}},
                                 {"mask", DType::float32, Shape{open_dim, open_dim}, {"batch", total}},
                                 {"past", DType::float32, Shape{open_dim, open_dim, 4}, {"batch", "past", ""}}},
                                {{"y"}},
                                {{"table", ones({5, 4})}, {"head", ones({4})}},
                                {{"embed", "Gather", {"table", "ids"}, {"new"}},
                                 {"join", "Concat", {"past", "new"}, {"all"}, Config::object({{"axis", 1}})},
                                 {"score", "MatMul", {"all", "head"}, {"scores"}},
                                 {"hide", "Mul", {"scores", "mask"}, {"y"}}}});
  }

  /// Of one input of this shape and these names, which it sums.
  void write_sum(const std::vector<std::string>& names) const {
    const Shape shape = Shape::filled(static_cast<int>(names.size()), open_dim);
    testing::write_onnx(
        *this, {"sum", {{"x", DType::float32, shape, names}}, {{"y"}}, {}, {{"sum", "ReduceSum", {"x"}, {"y"}}}});
  }

  [[nodiscard]] bench::Result timed(const std::string& flags, const std::string& model = "model.onnx") const {
    succeed(fmt::format("bench --min-time 0 --json timed.json --model {} {}", model, flags));
    return bench::read_json(file("timed.json")).at(0);
  }

  [[nodiscard]] std::string shapes(const std::string& flags, const std::string& model = "model.onnx") const {
    return to_string(timed(flags, model).extras.at("input_shapes"));
  }

  /// Both commands exit with this status.
  void refuse(const std::string& flags, const std::string& mention, int status = 2) const {
    fail(status, "bench --model model.onnx " + flags, mention);
    fail(status, "profile model.onnx op " + flags, mention);
  }

  const std::string all_files = "--input ids.npy --input=mask.npy --input past.npy ";
};

TEST_CASE_METHOD(DecoderWorkspace, "a decoder is timed on its files", "[cli]") {
  const bench::Result result = timed(all_files + "--size past=7");
  CHECK(to_string(result.extras.at("input_shapes")) == "[[2,3],[2,10],[2,7,4]]");
  CHECK(result.extras.at("input_files") == Config::list({"ids.npy", "mask.npy", "past.npy"}));
  CHECK(result.extras.at("iter_volume") == 2);
  CHECK(timed(all_files + "--fit").name == "model/train");
  CHECK(shapes("--input mask=mask.npy --input ids=ids.npy --size past=7 --eager") == "[[2,3],[2,10],[2,7,4]]");

  io::write_npy(file("past.npy"), zeros({2, 0, 4}));
  write("mask.csv", "1|1|1\n1|1|0\n");
  CHECK(shapes("--input ids.npy --input mask.csv --input past.npy --delimiter '|'") == "[[2,3],[2,3],[2,0,4]]");

  // Only the file's own values can be out of range.
  io::write_npy(file("ids.npy"), ones({2, 3}, DType::int64) * 77);
  refuse("--input ids.npy --input mask.csv --input past.npy --delimiter '|'", "77", 1);
}

TEST_CASE_METHOD(DecoderWorkspace, "a decoder is profiled on its files, or at named sizes", "[cli]") {
  const auto product_ops = [&](const std::string& flags) {
    succeed("profile model.onnx --steps 1 --unfused --save saved " + flags);
    return Profiler::from_file(file("saved")).profile().at("score/MatMul").self.float_ops;
  };
  CHECK(product_ops(all_files) == 2 * (2 * 10 * 4));
  CHECK(product_ops(all_files + "--fit") == 2 * (2 * 10 * 4));
  CHECK(product_ops("--size batch=3 --size length=1 --size past=5 --size total=6") == 2 * (3 * 6 * 4));
  fail(2, "profile saved op --size past=1", "--size does not apply");
  fail(2, "profile saved op --input ids.npy", "--input does not apply");
}

TEST_CASE_METHOD(DecoderWorkspace, "an axis that is named by a formula is worked out", "[cli]") {
  write_decoder("past + length");
  CHECK(shapes("") == "[[32,64],[32,128],[32,64,4]]");
  CHECK(shapes("--batch-size 1 --size length=2 --size past=0") == "[[1,2],[1,2],[1,0,4]]");
  CHECK(shapes("--input ids=ids.npy --input mask=mask.npy") == "[[2,3],[2,10],[2,7,4]]");
  refuse("--input mask=mask.npy --size length=11", "'past' would have the size -1");

  write_decoder("past + 1");  // As some exporters have it, whatever the length.
  CHECK(shapes("--size batch=1 --size length=3 --size past=2 --size 'past + 1=5'") == "[[1,3],[1,5],[1,2,4]]");

  write_sum({"b", "n", "2*n - 1", "-n+3*b*2"});
  CHECK(shapes("--size b=1 --size n=4") == "[[1,4,7,2]]");
  CHECK(shapes("--size b=1 --size '2*n - 1=5'") == "[[1,3,5,3]]");
  refuse("--size '2*n - 1=4'", "'n' would have the size 2.5");
  write_sum({"batch-size", "n", "n*n", "(n + 1)//2"});
  CHECK(shapes("--batch-size 2 --open-size 3") == "[[2,3,3,3]]");
}

TEST_CASE_METHOD(DecoderWorkspace, "an axis without a name is called after its place", "[cli]") {
  const Tensor tokens = Input({.shape = {open_dim}, .dtype = DType::int32, .name = "tokens"});
  save_model(Model(tokens, layers::Embedding({.input_dim = 5, .output_dim = 3})(tokens)), file("text.keras"));
  succeed("convert text.keras text.onnx");
  for (const char* model : {"text.keras", "text.onnx"}) {
    CHECK(shapes("", model) == "[[32,64]]");
    CHECK(shapes("--size batch=2 --size tokens_size_1=9", model) == "[[2,9]]");
    CHECK(shapes("--size batch=2 --open-size 5", model) == "[[2,5]]");
  }
  write_sum({"?", "?", "None"});
  CHECK(shapes("--size x_size_1=2 --size x_size_2=3") == "[[32,2,3]]");
  write_sum({"", "batch"});
  CHECK(shapes("--size x_size_0=5 --size batch=2") == "[[5,2]]");
}

TEST_CASE_METHOD(DecoderWorkspace, "a file is read as predict reads it, and is one batch", "[cli]") {
  const auto flatten = [&](const std::string& name, const InputOptions& input) {
    save_model(Sequential(Input(input), layers::Flatten()), file(name));
  };
  flatten("image.keras", {.shape = {2, 2, 1}});
  flatten("fixed.keras", {.shape = {2, 2, 1}, .batch_size = 2});
  write("lr=1.csv", "1,2,3,4\n5,6,7,8\n9,10,11,12\n");
  CHECK(shapes("--input lr=1.csv", "image.keras") == "[[3,2,2,1]]");
  CHECK(shapes("--input lr=1.csv --batch-size 2", "image.keras") == "[[2,2,2,1]]");
  CHECK(shapes("--input lr=1.csv", "fixed.keras") == "[[2,2,2,1]]");
  fail(2, "bench --model image.keras --input lr=1.csv --batch-size 4", "which has 3 samples");
  fail(2, "bench --model image.keras --input lr=1.csv --size batch=2", "--size batch=2 contradicts 'lr=1.csv'");
  fail(2, "bench --model fixed.keras --size batch=2", "no open axes");
  fail(1, "bench --model image.keras --input x.npy", "'x.npy' has samples of shape [2]");

  // A sum over the samples cannot be cut.
  write_sum({"rows", "columns"});
  CHECK(shapes("--input lr=1.csv") == "[[3,4]]");
  refuse("--input lr=1.csv --batch-size 2", "--batch-size 2 contradicts 'lr=1.csv'");
  testing::write_onnx(*this, testing::graph_from_x_to_y({3, 4}, {{"sum", "ReduceSum", {"x"}, {"y"}}}));
  refuse("--batch-size 2", "only with a first axis of 3");
}

TEST_CASE_METHOD(DecoderWorkspace, "files may disagree on an axis, unless another input needs its size", "[cli]") {
  write_decoder("length");
  CHECK(shapes(all_files) == "[[2,3],[2,10],[2,7,4]]");
  testing::write_onnx(*this, {"join",
                              {{"a", DType::float32, Shape{open_dim}, {"n"}},
                               {"b", DType::float32, Shape{open_dim}, {"n"}},
                               {"c", DType::float32, Shape{open_dim}, {"n"}}},
                              {{"y"}},
                              {},
                              {{"join", "Concat", {"a", "b", "c"}, {"y"}, Config::object({{"axis", 0}})}}});
  io::write_npy(file("three.npy"), ones({3}));
  CHECK(shapes("--input b=three.npy") == "[[3],[3],[3]]");
  refuse("--input a=y.csv --input b=three.npy", "'y.csv' contradicts 'three.npy'");
}

TEST_CASE_METHOD(DecoderWorkspace, "sizes and files that do not fit are refused, with the names", "[cli]") {
  refuse("--size width=3",
         "no open axis is named 'width'; the open axes are 'batch' (axis 0 of ids), 'length' (axis 1 of ids), "
         "'total' (axis 1 of mask), 'past' (axis 1 of past)");
  for (const std::string bad : {"past", "past=", "past=-1", "past=1.5", "past=99999999999"})
    refuse("--size " + bad, "got '" + bad + "'; the open axes are 'batch'");
  refuse("--size past=1 --size past=2", "--size past=2 contradicts --size past=1");
  refuse("--size batch=1 --batch-size 2", "--batch-size 2 contradicts --size batch=1");
  refuse(all_files + "--size past=8",
         "--size past=8 contradicts 'past.npy', whose shape [2, 7, 4] gives 'past' the size 7");

  refuse("", "no size was given for 'length', 'total', 'past', and the model does not run at the default (hide: ");
  refuse("--size length=1 --size past=63", "no size was given for 'total', and a default might not fit");
  CHECK(shapes("--size length=1 --size past=63 --open-size 64") == "[[32,1],[32,64],[32,63,4]]");
  refuse("--size length=1 --size past=2 --size total=9", "does not run at these sizes");

  const std::string inputs = "inputs are 'ids', 'mask', 'past'";
  refuse("--input ids.npy", "needs 3 --input, got 1; its " + inputs);
  refuse("--input keys=past.npy", "no input is named 'keys'; the " + inputs);
  refuse("--input ids=ids.npy --input ids=ids.npy", "'ids' twice");
  refuse("--input ids=ids.npy --input mask.npy", "each --input is NAME=FILE, or none");
  refuse("--input ids=", "names no file");
  refuse("--input ids=absent.npy", "absent.npy", 1);
  refuse("--no-header", "--input");
  fail(2, "bench --size past=1", "--model");
  fail(2, "bench --input ids.npy", "--model");
}

TEST_CASE_METHOD(DecoderWorkspace, "a report does not replace an input", "[cli]") {
  const std::string before = testing::read_file(file("ids.npy"));
  fail(2, "bench --model model.onnx --json ids.npy " + all_files, "would replace --input");
  fail(2, "profile model.onnx --save ids.npy --input ids=ids.npy", "would replace --input");
  CHECK(testing::read_file(file("ids.npy")) == before);
}

TEST_CASE_METHOD(DecoderWorkspace, "a comparison says what grew", "[cli]") {
  succeed("bench --model bare.keras --min-time 0 --profile --batch-size 1000 --json old.json");
  succeed("bench --model bare.keras --min-time 0 --profile --batch-size 100000 --json new.json");
  const std::string compare = "bench --threshold 1e12 --compare old.json new.json ";
  CHECK_THAT(succeed(compare + "--counter float_ops=higher"), Contains("100.000  better"));
  fail(1, compare + "--memory-threshold 0.5", "model/predict: peak memory grew by");
  fail(1, compare + "--counter float_ops=lower:0", "float_ops grew by 9900% from 4000 to 400000, and 0% is allowed");
  fail(1, compare + "--counter flops=lower", "it has float_ops, items_per_second");
  fail(2, compare + "--counter float_ops", "NAME=lower");
  fail(2, "bench --memory-threshold 0.1", "without --compare");
  fail(2, "bench --counter float_ops=lower", "without --compare");
}

}  // namespace
}  // namespace tinyml
