// The files that each release wrote still open whole. A hidden case writes those of a new release; see `freeze`.
#include <fmt/ranges.h>

#include <catch2/catch.hpp>
#include <cstdlib>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/bench.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> release_folders() {
  std::vector<fs::path> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(TINYML_SOURCE_DIR "/tests/compatibility")) {
    if (fs::exists(entry.path() / "SHA256SUMS")) folders.push_back(entry.path());
  }
  REQUIRE_FALSE(folders.empty());
  return folders;
}

Model stored_classifier() {
  const Sequential model(Input({.shape = {4, 4, 1}, .name = "image"}),
                         layers::Conv2D({.filters = 2, .kernel_size = 3, .use_bias = false, .name = "features"}),
                         layers::BatchNormalization({.name = "normalize"}), layers::Flatten({.name = "flatten"}),
                         layers::Dense({.units = 3, .activation = Activation::softmax, .name = "scores"}));
  model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.05}),
                 .loss = "categorical_crossentropy",
                 .metrics = {"accuracy"}});
  return model;
}

/// Its frames then name no folder of the machine that made it.
Trace without_folders(Trace trace) {
  std::map<std::shared_ptr<const NodeInfo>, std::shared_ptr<const NodeInfo>> copies;
  const auto shorten = [&](std::shared_ptr<const NodeInfo>& node) {
    if (node && !copies.contains(node)) {
      NodeInfo copy = *node;
      for (SourceFrame& frame : copy.frames) frame.file = fs::path(frame.file).filename();
      copies[node] = std::make_shared<const NodeInfo>(std::move(copy));
    }
    node = copies[node];
  };
  for (detail::Execution& execution : trace.executions) {
    shorten(execution.node);
    shorten(execution.fused_into);
  }
  for (detail::MemoryEvent& event : trace.memory) shorten(event.node);
  return trace;
}

/// One batch is an epoch, so that no result depends on a shuffle.
History fit_with_backup(const Model& model, const Tensor& x, const Tensor& y, std::int64_t epochs,
                        const fs::path& folder) {
  callbacks::BackupAndRestore backup({.backup_dir = folder, .delete_checkpoint = false});
  return model.fit(x, y, {.epochs = epochs, .verbose = 0, .callbacks = {backup}});
}

}  // namespace

TEST_CASE("write the files of a release", "[.]") {
  const char* const name = std::getenv("TINYML_RELEASE_FOLDER");
  REQUIRE(name != nullptr);
  const fs::path folder = name;
  set_seed(1);
  const Tensor x = random::normal({6, 4, 4, 1});
  const Tensor y = softmax(random::normal({6, 3}));
  const Model model = stored_classifier();
  fit_with_backup(model, x, y, 2, folder);
  for (const char* file : {"model.keras", "model.h5", "model.onnx", "layers/model.json"}) {
    save_model(model, folder / file);
  }
  save_model(model, folder / "graph/model.json", {.as_graph = true});
  for (const char* file : {"model.weights.h5", "keras2-weights.h5", "model.safetensors"}) {
    save_weights(model, folder / file);
  }
  io::write_npy(folder / "x.npy", x);
  io::write_npy(folder / "y.npy", y);
  io::write_npy(folder / "predicted.npy", model.predict(x));

  Profiler profiler;
  profiler.annotate("scores/MatMul", {.tags = {"head"}, .float_ops = 1000});
  profiler.save_annotations(folder / "annotations");
  TraceRecorder recorder;
  static_cast<void>(model.predict_on_batch(x));
  profiler.add_step(7, without_folders(recorder.finish()));
  profiler.save(folder / "profile");
  detail::write_whole_file(folder / "profile.csv", to_csv(profiler.profile(View::scope)));

  const bench::Result result{.name = "sum/8",
                             .iterations = 3,
                             .median_time = bench::Seconds(0.5),
                             .mean_time = bench::Seconds(0.75),
                             .cpu_time = bench::Seconds(1.5),
                             .counters = {{"items", 8}},
                             .times = {bench::Seconds(0.25), bench::Seconds(0.5), bench::Seconds(1.5)},
                             .peak_bytes = 4096};
  detail::write_whole_file(folder / "benchmarks.json", bench::to_json({&result, 1}));

  model.train_on_batch(x, y);
  io::write_npy(folder / "predicted-after-a-step.npy", model.predict(x));
}

TEST_CASE("stored models and weights predict as they did") {
  const fs::path folder = GENERATE(from_range(release_folders()));
  const Tensor x = io::read_npy(folder / "x.npy");
  const Tensor expected = io::read_npy(folder / "predicted.npy");
  for (const char* file : {"model.keras", "model.h5", "model.onnx", "layers", "graph"}) {
    CAPTURE(folder / file);
    CHECK_THAT(load_model(folder / file).predict(x), AllClose(expected));
  }
  for (const char* file : {"model.weights.h5", "keras2-weights.h5", "model.safetensors"}) {
    CAPTURE(folder / file);
    const Model model = stored_classifier();
    load_weights(model, folder / file);
    CHECK_THAT(model.predict(x), AllClose(expected));
  }
}

TEST_CASE("stored models and backups take the same next step") {
  const fs::path folder = GENERATE(from_range(release_folders()));
  const Tensor x = io::read_npy(folder / "x.npy");
  const Tensor y = io::read_npy(folder / "y.npy");
  const Tensor expected = io::read_npy(folder / "predicted-after-a-step.npy");
  for (const char* file : {"model.keras", "model.h5", "layers"}) {
    CAPTURE(folder / file);
    const Model model = load_model(folder / file);
    CHECK(model.train_on_batch(x, y).at("accuracy") <= 1);
    CHECK_THAT(model.predict(x), AllClose(expected));
  }

  const TempDirectory backups;
  fs::copy_file(folder / "backup.h5", backups.path() / "backup.h5");
  const Model model = stored_classifier();
  CHECK(fit_with_backup(model, x, y, 3, backups.path()).at("loss").size() == 1);
  CHECK_THAT(model.predict(x), AllClose(expected));
}

/// Version 1.0 printed a total's microseconds as the sum of rounded ones. Its nanoseconds were right.
std::string with_times_rounded_once(const std::string& csv_row) {
  constexpr std::size_t total_exec_nanos = 22;
  std::vector<std::string> cells;
  std::istringstream row(csv_row + ',');
  for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
  for (std::size_t at = total_exec_nanos; at < total_exec_nanos + 3; ++at) {
    cells.at(at + 3) = std::to_string((std::stoll(cells.at(at)) + 999) / 1000);
  }
  return fmt::format("{}", fmt::join(cells, ","));
}

TEST_CASE("stored profiles keep their nodes and numbers") {
  const fs::path folder = GENERATE(from_range(release_folders()));
  const Profiler profiler = Profiler::from_file(folder / "profile");
  CHECK(profiler.steps() == std::vector<std::int64_t>{7});
  const ProfileTree tree = profiler.profile(View::scope);
  CHECK(tree.root.total.parameters == 18 + 8 + 27);
  CHECK(tree.at("scores/MatMul").self.float_ops == 1000);

  // A later release may append columns.
  std::istringstream then(read_file(folder / "profile.csv"));
  std::istringstream now(to_csv(tree));
  for (std::string old_row, new_row; std::getline(then, old_row);) {
    REQUIRE(std::getline(now, new_row));
    CHECK_THAT(new_row, Catch::StartsWith(old_row.starts_with("name,") ? old_row : with_times_rounded_once(old_row)));
  }

  Profiler annotated(profiler.known_nodes());
  annotated.annotate("scores/MatMul", {.float_ops = 1});
  annotated.load_annotations(folder / "annotations");
  CHECK(annotated.profile(View::scope).at("scores/MatMul").self.static_float_ops == 1000);
}

TEST_CASE("stored benchmark results keep their numbers") {
  const fs::path folder = GENERATE(from_range(release_folders()));
  const std::vector<bench::Result> results = bench::read_json(folder / "benchmarks.json");
  REQUIRE(results.size() == 1);
  const bench::Result& result = results.front();
  CHECK(result.name == "sum/8");
  CHECK(result.iterations == 3);
  CHECK(result.median_time.count() == Approx(0.5));
  CHECK(result.mean_time.count() == Approx(0.75));
  CHECK(result.cpu_time.count() == Approx(1.5));
  CHECK(result.counter("items") == 8);
  CHECK(result.times.size() == 3);
  CHECK(result.quantile(0).count() == Approx(0.25));
  CHECK(result.peak_bytes == 4096);
}

}  // namespace tinyml::testing
