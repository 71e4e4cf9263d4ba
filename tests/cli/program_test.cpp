// The tinyml program, run as a user runs it: its results, its messages and its exit codes.
#include <catch2/catch.hpp>
#include <filesystem>
#include <map>

#include "cli/workspace.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench/report.hpp"
#include "tinyml/core/version.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml {
namespace {

using Catch::Contains;
using testing::AllClose;
using testing::Outcome;
using testing::Workspace;

TEST_CASE_METHOD(Workspace, "every command has help, and bad usage exits with 2", "[cli]") {
  for (const std::string command : {"summary", "predict", "fit", "convert", "profile", "bench"}) {
    CHECK_THAT(succeed(command + " --help"), Contains("--threads") && Contains("--kernels"));
  }
  CHECK_THAT(succeed("--version"), Contains(std::string(library_version)));
  fail(2, "", "command");
  fail(2, "dance", "dance");
  fail(2, "summary", "MODEL");
  fail(2, "summary line.keras --kernels=fast", "--kernels");
  fail(2, "summary line.keras --threads -1", "--threads");
  fail(2, "predict line.keras --input x.npy --output out --batch-size 0", "--batch-size");
  fail(2, "predict line.keras --input x.npy --input x.npy --output out", "needs 1 --input, got 2");
  fail(2, "predict line.keras --input '' --output out", "--input: must not be empty");
  fail(2, "fit line.keras --input x.npy --target y.csv --save out.txt", "out.txt");
  fail(2, "fit line.keras --input x.npy --target y.csv --save out.keras --loss nonsense", "nonsense");
  fail(2, "fit bare.keras --input x.npy --target y.csv --save out.keras", "--loss");
  fail(2, "bench --benchmarks '(dense'", "(dense");
  fail(2, "bench --benchmarks nothing", "nothing");
  fail(2, "bench --min-time=-1", "--min-time");
  fail(2, "bench --fit", "--model");
}

TEST_CASE_METHOD(Workspace, "a flag that would do nothing beside the others is bad usage", "[cli]") {
  fail(2, "bench --list --hash_core abc", "--data_root");
  fail(2, "bench --model bare.keras --data_root root", "--data_root");
  fail(2, "bench --compare old.json new.json --benchmarks dense", "--benchmarks");
  fail(2, "convert line.keras out.keras --graph", "--graph");
  succeed("profile bare.keras --steps 1 --save saved.profile");
  fail(2, "profile saved.profile scope --steps 3", "--steps");
}

TEST_CASE_METHOD(Workspace, "a bad file exits with 1, is named, and spoils no output", "[cli]") {
  write("cut.keras", testing::read_file(file("line.keras")).substr(0, 300));
  write("wide.csv", "1,2,3\n");
  write("empty.csv", "a,b\n");
  write("short.csv", "1\n");
  write("out.keras", "old");
  io::write_npy(file("three.npy"), zeros({3}));
  fail(1, "summary absent.keras", "absent.keras");
  fail(1, "summary zoo:absent", "absent");
  fail(1, "convert cut.keras out.keras", "cut.keras");
  fail(1, "predict line.keras --input absent.npy --output out", "absent.npy");
  fail(1, "predict line.keras --input wide.csv --output out", "'wide.csv' has samples of shape [3]");
  fail(1, "predict line.keras --input empty.csv --output out", "empty.csv");
  fail(1, "predict line.keras --input x.npy --output y.csv", "y.csv");
  const std::string fit = "fit line.keras --input x.npy ";
  fail(1, fit + "--target three.npy --save out.keras", "'three.npy' has 3 samples");
  fail(1, fit + "--target short.csv --save out.keras", "short.csv");
  fail(1, fit + "--target y.csv --save absent/out.keras", "absent/out.keras");
  fail(1, fit + "--target y.csv --save out.keras --history absent/history.json", "absent/history.json");
  CHECK(testing::read_file(file("out.keras")) == "old");
  CHECK_FALSE(std::filesystem::exists(file("out")));
}

TEST_CASE_METHOD(Workspace, "fit trains nothing that it could not save", "[cli]") {
  succeed("convert line.keras line.onnx");
  const std::string data = " --input x.npy --target y.csv --loss mse --save ";
  const Outcome graph = run("fit line.onnx" + data + "out.keras");
  CHECK((graph.status == 1 && graph.out.empty()));
  CHECK_THAT(graph.err, Contains(" out.keras: a Keras file holds layers"));
  const Outcome blocked = run("fit line.keras" + data + "y.csv/model.json");
  CHECK((blocked.status == 1 && blocked.out.empty()));
  CHECK_THAT(blocked.err, Contains("y.csv/model.json"));

  CHECK_THAT(run("fit line.keras" + data + "new/web/ --profile short").err, Contains("'short' is empty"));
  CHECK(std::filesystem::exists(file("new/web/model.json")));
  for (const auto& entry : std::filesystem::directory_iterator(path())) {
    CHECK_FALSE(entry.path().filename().string().starts_with(".tinyml"));
  }
}

TEST_CASE_METHOD(Workspace, "a comparison says when its runs are unlike, and each epoch has a timing", "[cli]") {
  succeed("bench --benchmarks '^layers/dense-tiny$' --json full.json");
  succeed("bench --benchmarks '^layers/dense-tiny$' --json quick.json --quick");
  CHECK(bench::read_json(file("full.json")).front().times.size() == 10);
  CHECK_THAT(run("bench --compare full.json quick.json").out, Contains("differ in 'quick'"));
  CHECK_THAT(succeed("bench --compare full.json full.json"), !Contains("differ"));
  fail(2, "bench --compare full.json full.json --json out.json", "--json");
}

TEST_CASE_METHOD(Workspace, "predict writes each output, however the model is run", "[cli]") {
  const Tensor image = Input({.shape = {2, 2, 1}});
  const Tensor shift = Input({.shape = {1}});
  const Tensor flat = layers::Flatten()(image);
  save_model(Model({image, shift}, {flat, layers::Add()({flat, shift})}), file("two.keras"));
  write("images.csv", "1,2,3,4\n5,6,7,8\n9,10,11,12\n");
  io::write_npy(file("shifts.npy"), tensor<std::uint8_t>({10, 20, 30}));

  const std::string flags = GENERATE("", "--eager", "--kernels reference --threads=1", "--batch-size 2");
  CHECK(succeed("predict --input images.csv --input=shifts.npy two.keras --output a/b " + flags).empty());
  CHECK_THAT(io::read_npy(file("a/b/output_0.npy")), AllClose(reshape(arange(1.0, 13.0), {3, 4})));
  CHECK_THAT(io::read_npy(file("a/b/output_1.npy")),
             AllClose({3, 4}, {11, 12, 13, 14, 25, 26, 27, 28, 39, 40, 41, 42}));
}

TEST_CASE_METHOD(Workspace, "predict does not take channels first for channels last", "[cli]") {
  save_model(Sequential(Input({.shape = {2, 2, 3}}), layers::Flatten()), file("image.keras"));
  io::write_npy(file("planes.npy"), zeros({1, 3, 2, 2}));
  fail(1, "predict image.keras --input planes.npy --output out", "[3, 2, 2]");
}

TEST_CASE_METHOD(Workspace, "fit trains with the saved loss and optimizer unless told otherwise", "[cli]") {
  // The loss is (a^2 + 4 b^2) / 2, so each step multiplies a by 0.9 and b by 0.6.
  const std::string data = " --input x.npy --target y.csv --save out.keras ";
  const std::string printed = succeed("fit line.keras" + data + "--epochs 2 --history history.json");
  CHECK(printed.find('\r') == std::string::npos);
  CHECK_THAT(kernel_of("out.keras"), AllClose({2, 1}, {0.81, 0.36}));
  std::string history = testing::read_file(file("history.json"));
  std::erase(history, ' ');
  CHECK_THAT(history, Catch::Matches(R"(\{"loss":\[2\.5,1\.12\d*\],"mae":\[1\.5,1\.0\d*\]\}\n)"));

  // The gradient of (|a| + 2 |b|) / 2 is (0.5, 1), and a new SGD has the rate 0.01.
  succeed("fit line.keras" + data + "--loss mae --eager");
  CHECK_THAT(kernel_of("out.keras"), AllClose({2, 1}, {0.95, 0.9}));
  succeed("fit bare.keras" + data + "--loss mae --optimizer sgd");
  CHECK_THAT(kernel_of("out.keras"), AllClose({2, 1}, {0.995, 0.99}));
}

TEST_CASE_METHOD(Workspace, "fit shuffles by its seed, and keeps inputs with their targets", "[cli]") {
  const Tensor x = random::uniform({64, 2}, {.seed = Seed{3}});
  io::write_npy(file("x.npy"), x);
  const auto trained = [&](const Tensor& y, const std::string& flags) {
    io::write_npy(file("y.npy"), y);
    succeed("fit line.keras --input x.npy --target y.npy --save out.keras --batch-size 8 " + flags);
    return kernel_of("out.keras").to_vector<float>();
  };
  const std::vector<float> shuffled = trained(zeros({64}), "--seed 1");
  CHECK(trained(zeros({64}), "--seed 1") == shuffled);
  CHECK(trained(zeros({64}), "--seed 2") != shuffled);
  CHECK(trained(zeros({64}), "--no-shuffle --seed 1") == trained(zeros({64}), "--no-shuffle --seed 2"));
  // The model is exact on these, so only a mismatched pair could move it.
  CHECK_THAT(trained(sum(x, 1), "--seed 1"), Catch::Approx(std::vector{1.0f, 1.0f}));
}

TEST_CASE_METHOD(Workspace, "convert and summary read both formats and the zoo", "[cli]") {
  succeed("convert line.keras line.h5");
  CHECK(testing::read_file(file("line.h5")).starts_with("\x89HDF"));
  CHECK(load_model(file("line.h5")).optimizer().learning_rate() == Approx(0.1));
  succeed("convert line.h5 again.keras --no-compile");
  CHECK_FALSE(load_model(file("again.keras")).compiled());
  CHECK_THAT(succeed("summary again.keras"), Contains("sum") && Contains("Dense"));
  CHECK_THAT(succeed("summary zoo:mobilenet_v2_025"), Contains("1,529,768"));
}

TEST_CASE_METHOD(Workspace, "a saved profile gives the same text in another process", "[cli]") {
  const std::string view = GENERATE("scope", "graph", "op", "code");
  const std::string query = view + " --select=params,float_ops,bytes,micros,statistics,throughput -order_by micros";
  const std::string first = succeed("profile line.keras " + query + " --fit --batch-size 3 --steps 2 --save saved");
  CHECK(succeed("profile saved " + query) == first);
  ProfileOptions options{.max_depth = 10, .order_by = ProfileColumn::micros};
  options.set("select", "params,float_ops,bytes,micros,statistics,throughput");
  const Profiler saved = Profiler::from_file(file("saved"));
  for (const View each : {View::scope, View::graph, View::op, View::code}) {
    if (to_string(each) == view) CHECK(to_string(saved.profile(each, options)) == first);
  }
  CHECK(saved.profile().at("sum/MatMul").self.float_ops == 12);
  CHECK(saved.profile().machine.float_ops_per_second > 1e8);
}

TEST_CASE_METHOD(Workspace, "profile takes commands from its input, and a bad one changes nothing", "[cli]") {
  CHECK(succeed("profile bare.keras --save saved --html page.html").empty());
  CHECK_THAT(testing::read_file(file("page.html")), Contains("sum/MatMul"));
  write("commands",
        "set -style tfprof -select params -show_name_regexes 'sum/k{1,2}ernel' -account_displayed_op_only\n"
        "scope -select tensor_value -account_type_regexes=_checkpoint_variables\n"
        "set -max_depth 1 -step 99\nscope -max_depth\nflame\nscope -select 'micros\n"
        "scope\n\nadvise\nhelp");
  const Outcome outcome = run("profile saved --checkpoint_path=line.keras <commands");
  CHECK(outcome.status == 0);
  CHECK_THAT(
      outcome.out,
      Contains("node name\n_ProfRoot\n  sum/kernel\n[1 1]\n") &&
          Contains("node name | # parameters\n_ProfRoot (--/2 params)\n  sum/kernel (2x1, 2/2 params)\n-step ") &&
          Contains("\nExpensiveOperationChecker:\ntop 1 operation type: ") && Contains("keeps the options"));
  CHECK_THAT(outcome.err, Contains("no step 99") && Contains("-max_depth needs a value") && Contains("'flame'") &&
                              Contains("never closed"));

  Profiler notes;
  notes.annotate("sum/MatMul", {.float_ops = 77});
  notes.save_annotations(file("notes"));
  CHECK_THAT(succeed("profile saved op --op_log_path=notes --select float_ops"), Contains("77    MatMul\n"));
  CHECK_THAT(succeed("profile line.keras scope --values"), Contains("sum/kernel  [") && Contains(", mean "));
  fail(2, "profile saved scope --order_by=colour", "colour");
  fail(2, "profile saved scope --fit", "saved profile");
  fail(1, "profile saved op --output=timeline:outfile=t", "timeline");
  write("cut", testing::read_file(file("saved")).substr(0, 60));
  fail(1, "profile cut scope", "'cut'");
}

TEST_CASE_METHOD(Workspace, "bench lists and times the suite, and times a model", "[cli]") {
  for (const auto& [suite, count] : std::map<std::string, int>{{"layers", 26},
                                                               {"rnn", 29},
                                                               {"examples", 36},
                                                               {"cpu", 15},
                                                               {"optimizers", 2},
                                                               {"memory", 1},
                                                               {"micro", 22},
                                                               {"components", 26},
                                                               {"saved-model", 8},
                                                               {"peers", 25}}) {
    const std::string names = succeed("bench --list --benchmarks ^" + suite + "/");
    CHECK(std::count(names.begin(), names.end(), '\n') == count);
  }
  CHECK(succeed("bench --list --benchmarks ^peers/mobilenet") ==
        "peers/mobilenet_v2_025/predict\npeers/mobilenet_v2_100/predict\npeers/mobilenet_v2_100/latency\n");

  CHECK_THAT(succeed("bench --benchmarks '^peers/.*(dense-tiny|-1filters)' --min-time 0 --json suite.json"),
             Contains("peers/dense-tiny/train") && Contains("peers/convolutional-1filters/predict"));
  CHECK_THAT(succeed("bench --compare suite.json suite.json"), Contains("0 slower"));
  fail(1, "bench --compare suite.json absent.json", "absent.json");
  CHECK_THAT(testing::read_file(file("suite.json")), Contains("\"peers/dense-tiny/latency\"") && Contains("real_time"));

  const std::string loops = succeed("bench --list --benchmarks ^rnn/");
  CHECK(std::count(loops.begin(), loops.end(), '\n') == 29);
  CHECK_THAT(succeed("bench --benchmarks minimal/host_graph --json loops.json"),
             Contains("rnn/minimal/host_graph_32_64_50_256"));
  CHECK_THAT(testing::read_file(file("loops.json")),
             Contains("all_times") && Contains("total_time") && Contains("hidden_size"));

  const Sequential tagger(Input({.shape = {open_dim}, .dtype = DType::int32}),
                          layers::Embedding({.input_dim = 5, .output_dim = 3}), layers::Softmax());
  tagger.compile({.loss = "sparse_categorical_crossentropy"});
  save_model(tagger, file("tagger.keras"));
  CHECK_THAT(succeed("bench --model bare.keras --batch-size 3 --min-time 0"), Contains("model/predict"));
  for (const std::string model : {"bare.keras", "tagger.keras"}) {
    CHECK_THAT(succeed("bench --fit --batch-size 3 --min-time 0 --model " + model), Contains("model/train"));
  }
}

TEST_CASE_METHOD(Workspace, "bench counts a model's float ops and memory, and times fit beside the step", "[cli]") {
  succeed("bench --model bare.keras --batch-size 5 --min-time 0 --profile --json pass.json");
  const bench::Result pass = bench::read_json(file("pass.json")).at(0);
  CHECK(pass.counter("float_ops") == 2 * 5 * 2);
  CHECK(pass.counter("peak_float_ops_per_second") > 0);
  CHECK(pass.extras.at("input_shapes").as_list().at(0).as_shape() == Shape{5, 2});

  succeed("bench --benchmarks peers/dense-tiny/train --min-time 0 --fit-arrays --json step.json");
  const std::vector<bench::Result> step = bench::read_json(file("step.json"));
  REQUIRE(step.size() == 3);
  CHECK(step[1].name == "peers/dense-tiny/train/bare");
  CHECK(step[2].name == "peers/dense-tiny/train/fit");
  CHECK(step[2].iterations == step[1].iterations);
  CHECK(step[2].counter("share_of_bare_rate") > 0);
  fail(2, "bench --model bare.keras --fit-arrays", "--fit");

  if (!std::filesystem::exists("/proc/self/status")) return;
  succeed("bench --model bare.keras --batch-size 2097152 --min-time 0 --json large.json");
  CHECK(bench::read_json(file("large.json")).at(0).counter("resident_rise_mib") > 16);  // The input alone.
}

TEST_CASE_METHOD(Workspace, "--instruction-set chooses the kernels", "[cli]") {
  const std::string plainest = instruction_sets().back();
  CHECK_THAT(succeed("bench --model bare.keras --min-time 0 --instruction-set " + plainest),
             Contains("kernels, " + plainest));
  fail(2, "summary bare.keras --instruction-set mmx", plainest);
}

TEST_CASE_METHOD(Workspace, "the suites' models have their parameter counts", "[cli]") {
  succeed("bench --quick --benchmarks '^layers/(dense|conv|rnn)|^micro/|^components/.*/call' --json counts.json");
  std::map<std::string, std::int64_t> expected{{"layers/dense-tiny/fit", 20401},
                                               {"layers/dense-large/fit_dataset", 4906001},
                                               {"layers/rnn-SimpleRNN/predict", 820},
                                               {"layers/rnn-GRU/predict", 2520},
                                               {"layers/rnn-LSTM/predict", 3280},
                                               {"components/subclassed/call", 110410},
                                               {"components/functional/call", 110410},
                                               {"components/sequential/call", 110410},
                                               {"micro/layer/advanced_activations_prelu", 1},
                                               {"micro/layer/core_dense", 2},
                                               {"micro/layer/convolutional_conv3d", 2},
                                               {"micro/layer/normalization_layer_normalization", 2},
                                               {"micro/layer/batch_norm_fused_inf", 4},
                                               {"micro/layer/batch_norm_nonfused_train", 4}};
  for (const auto& [filters, count] : std::map<int, int>{{1, 19870},
                                                         {2, 38340},
                                                         {4, 75334},
                                                         {8, 149538},
                                                         {16, 298810},
                                                         {24, 449234},
                                                         {26, 487020},
                                                         {28, 524878},
                                                         {30, 562808},
                                                         {32, 600810}}) {
    expected[fmt::format("layers/convolutional-{}filters/predict", filters)] = count;
  }
  std::map<std::string, std::int64_t> found;
  for (const bench::Result& result : bench::read_json(file("counts.json"))) {
    if (expected.contains(result.name)) found[result.name] = result.extras.at("parameter_count").as_integer();
  }
  CHECK(found == expected);
}

TEST_CASE_METHOD(Workspace, "--data_root replaces a model's own folder, and follows no link", "[cli]") {
  std::filesystem::create_directories(file("root"));
  std::filesystem::create_directories(file("outside/kept"));
  std::filesystem::create_directory_symlink(file("outside"), file("root/dense-tiny"));
  succeed("bench --quick --benchmarks ^layers/dense-tiny$ --data_root root --hash_core abc");
  CHECK(std::filesystem::exists(file("outside/kept")));
  CHECK_FALSE(std::filesystem::exists(file("outside/model.json")));
  CHECK_THAT(testing::read_file(file("root/benchmarks.json")), Contains(R"("tfjs-core":"abc")") &&
                                                                   Contains("fitDataset") && Contains("LayersModel") &&
                                                                   Contains("timesMs"));
  CHECK_THAT(load_model(file("root/dense-tiny")).predict(io::read_npy(file("root/dense-tiny/input_0.npy"))),
             testing::AllClose(io::read_npy(file("root/dense-tiny/output_0.npy"))));
  fail(1, "bench --benchmarks ^layers/dense-tiny --data_root root/benchmarks.json/inside", "inside");
}

TEST_CASE_METHOD(Workspace, "a zoo model with layers of its own is saved, and takes its weights back", "[cli]") {
  succeed("convert zoo:antirectifier first.keras");
  succeed("convert zoo:antirectifier second.keras --weights first.keras");
  zoo::register_layers();
  CHECK_THAT(load_model(file("second.keras")).get_weights().at(2),
             testing::AllClose(load_model(file("first.keras")).get_weights().at(2), 0));
  fail(1, "convert zoo:mnist_conv third.keras --weights first.keras", "first.keras");
}

}  // namespace
}  // namespace tinyml
