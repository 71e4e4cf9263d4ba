// Training over MPI ranks. The visible tests start this program under mpirun, to run the hidden ones on every rank.
#include "tinyml/distribute/mpi.hpp"

#include <csignal>
#include <filesystem>
#include <thread>

#include "scenarios.hpp"
#include "support/mpirun.hpp"
#include "tinyml/io.hpp"

namespace tinyml::mpi_test {

using Catch::Contains;
using scenarios::seeded;
using testing::AllClose;
using testing::Job;

Job launch(const testing::TempDirectory& folder, int ranks, std::string_view tag,
           std::string_view transport = "vader") {
  const std::string self = std::filesystem::canonical("/proc/self/exe").string();
  return testing::mpirun(folder, ranks, fmt::format("'{}' '[{}]'", self, tag), transport);
}

void require_success(const Job& job, int ranks) {
  INFO(job.output);
  REQUIRE(job.status == 0);
  CHECK(job.count("All tests passed") == ranks);
}

Strategy all_ranks(bool shard_data = true) {
  return Strategy({.name = "multi_worker_mirrored", .shard_data = shard_data});
}

/// A strategy whose failure leaves the others usable.
Strategy separate_ranks() {
  static_cast<void>(all_ranks());
  return mpi::strategy(MPI_COMM_WORLD);
}

bool is_last(const Strategy& strategy) { return strategy.rank() == strategy.num_ranks() - 1; }

TEST_CASE("ranks train as one process does, stop together and share their profiles", "[mpi]") {
  const auto [ranks, transport] = GENERATE(table<int, std::string>({{2, "vader"}, {3, "tcp"}, {4, "vader"}}));
  require_success(launch(testing::TempDirectory(), ranks, "on_ranks", transport), ranks);
}

TEST_CASE("on ranks: fit, evaluate, predict and a loop of one's own", "[.][on_ranks]") {
  const Strategy strategy = all_ranks();
  REQUIRE(strategy.num_ranks() > 1);
  scenarios::check_fit(scenarios::classification(), strategy);
  scenarios::check_fit(scenarios::classification(), strategy, true);
  scenarios::check_fit(scenarios::sequences(), Strategy({.name = "multi_worker_mirrored", .num_packs = 3}));
  scenarios::check_custom_loop(strategy);
  scenarios::check_dropout_streams(strategy);
  scenarios::check_cancelling(strategy);
}

TEST_CASE("on ranks: a ring adds each part in the order of the ranks, from the rank of its number", "[.][on_ranks]") {
  const Strategy ring({.name = "multi_worker_mirrored", .all_reduce_alg = "ring", .num_packs = 3});
  const int ranks = ring.num_ranks();
  // Adding 1 to 1e8 changes nothing in float32, so with three ranks or more the sum tells the order.
  const std::vector<float> of_rank{1e8f, 1, -1e8f, 2};
  std::vector<float> expected(static_cast<std::size_t>(ranks));
  for (std::size_t part = 0; part < expected.size(); ++part) {
    for (std::size_t i = 0; i < expected.size(); ++i) expected[part] += of_rank.at((part + i) % expected.size());
  }
  const distribute::Step total(ring, [](TensorSpan rows) -> Tensors { return {distribute::all_reduce(rows[0])}; });
  const Tensor column = expand_dims(slice(tensor(of_rank), 0, {0, ranks}), 1);
  CHECK(total({broadcast_to(column, {ranks, ranks})})[0].to_vector<float>() == expected);
  // Here some parts are empty.
  CHECK(total({ones({ranks, 1}, DType::int64)})[0].item<std::int64_t>() == ranks);
  scenarios::check_fit(scenarios::sequences(), ring);
}

TEST_CASE("on ranks: each has its own data, which run out at different steps", "[.][on_ranks]") {
  const Strategy strategy = all_ranks(false);
  const scenarios::Problem problem = scenarios::classification();
  // Rank r has 2r + 1 rows, in batches of 2.
  const auto rows_of = [](int rank, int step) {
    std::vector<int> rows;
    for (int row = 2 * step; row < std::min(2 * step + 2, 2 * rank + 1); ++row) rows.push_back(rank * rank + row);
    return rows;
  };
  const auto batch_of = [&](const std::vector<int>& rows) {
    return Example{{problem.data.input()[tensor(rows)]}, {problem.data.target()[tensor(rows)]}};
  };
  const Dataset own = Dataset::from_function(strategy.rank() + 1, [&](std::int64_t step) {
    return batch_of(rows_of(strategy.rank(), static_cast<int>(step)));
  });
  const Dataset global = Dataset::from_function(strategy.num_ranks(), [&](std::int64_t step) {
    std::vector<int> rows;
    for (int rank = 0; rank < strategy.num_ranks(); ++rank) {
      for (const int row : rows_of(rank, static_cast<int>(step))) rows.push_back(row);
    }
    return batch_of(rows);
  });
  const Model model = seeded(problem, strategy);
  const Model alone = seeded(problem, {});
  model.fit(own, {.epochs = 2, .verbose = 0});
  alone.fit(global, {.epochs = 2, .verbose = 0});
  scenarios::check_same_weights(model, alone);
  scenarios::check_same_logs(model.evaluate(own, {.verbose = 0}), alone.evaluate(global, {.verbose = 0}));
  CHECK_THAT(model.predict(own), AllClose(alone.predict(own)));
}

TEST_CASE("on ranks: one rank's callback decides for all", "[.][on_ranks]") {
  const Strategy strategy = all_ranks();
  const scenarios::Problem problem = scenarios::classification();
  const Model model = seeded(problem, strategy);
  const callbacks::LearningRateScheduler own_rate(
      [&](std::int64_t /*epoch*/, double /*rate*/) { return 0.25 * (1 + strategy.rank()); });
  const auto stop_if = [&](std::int64_t epoch, const Logs& /*logs*/) { return epoch == 1 && is_last(strategy); };
  const std::string log = fmt::format("log_{}.csv", strategy.rank());
  const History history = model.fit(
      problem.data.inputs, problem.data.targets,
      {.epochs = 5,
       .verbose = 0,
       .callbacks = {callbacks::LearningRateScheduler(own_rate), callbacks::LambdaCallback({.stop_if = stop_if}),
                     callbacks::CSVLogger({.filename = log})}});
  CHECK(history.epochs().size() == 2);
  CHECK(model.optimizer().learning_rate() == 0.25);
  CHECK(std::filesystem::exists(log) == strategy.is_chief());

  struct Impatient final : Callback {
    void on_train_batch_end(std::int64_t batch, const Logs& /*logs*/) override {
      if (batch == 1 && is_last(context().strategy)) stop_training();
    }
  };
  model.fit(problem.data.inputs, problem.data.targets,
            {.batch_size = 5, .epochs = 3, .verbose = 0, .callbacks = {Impatient()}});
  CHECK(model.optimizer().iterations().value().item<int>() == 2 * 2 + 2);
  scenarios::check_ranks_have_same_bits(strategy, model.training_state());
}

TEST_CASE("on ranks: rank 0 gets one profile of them all", "[.][on_ranks]") {
  const Strategy strategy = all_ranks();
  const scenarios::Problem problem = scenarios::classification();
  callbacks::ProfileSteps profiled({.steps = {1, 2}});
  seeded(problem, strategy)
      .fit(problem.data.inputs, problem.data.targets, {.batch_size = 10, .verbose = 0, .callbacks = {profiled}});
  const std::vector<RankTimes> times = rank_times(profiled.profiler());
  CHECK(std::ssize(times) == (strategy.is_chief() ? strategy.num_ranks() : 0));
  for (std::size_t rank = 0; rank < times.size(); ++rank) {
    CHECK(times[rank].collectives.count() > 0);
    CHECK(
        profiled.profiler().profile().at(fmt::format("rank_{}/reduce_gradients/AllReduceWait", rank)).self.run_count ==
        1);
  }
}

TEST_CASE("a failure on one rank reaches every rank with its cause, and fails the job", "[mpi]") {
  const Job job = launch(testing::TempDirectory(), 3, "on_failing_ranks");
  INFO(job.output);
  CHECK(job.failed());
  CHECK(job.count("every cause arrived") == 3);
}

TEST_CASE("on ranks: failures", "[.][on_failing_ranks]") {
  const scenarios::Problem problem = scenarios::classification();
  const Example& data = problem.data;
  const bool odd = all_ranks().rank() == 1;
  const auto require_error = [&](const Strategy& strategy, std::string_view cause,
                                 FunctionRef<void(const Model&)> use) {
    const Model model = seeded(problem, strategy);
    REQUIRE_THROWS_WITH(use(model), Contains(std::string(cause)));
    REQUIRE_THROWS_AS(strategy.broadcast({}), DistributedError);
  };
  const auto fit = [&](const Model& model) { model.fit(data.inputs, data.targets, {.verbose = 0}); };

  require_error(separate_ranks(), "activation = \"relu\", and rank 1 has layer", [&](const Model& model) {
    const Sequential other(Input({.shape = {6}}),
                           layers::Dense({.units = 3, .activation = odd ? Activation::tanh : Activation::relu}));
    other.compile({.loss = "sparse_categorical_crossentropy", .strategy = model.strategy()});
    fit(other);
  });
  require_error(separate_ranks(), "labels", [&](const Model& model) {
    model.fit(data.inputs, data.targets,
              {.verbose = 0, .callbacks = {callbacks::LambdaCallback({.on_train_batch_begin = [&](std::int64_t batch) {
                               if (odd && batch == 1) throw std::runtime_error("out of labels");
                             }})}});
  });
  require_error(separate_ranks(), "IndexError",
                [&](const Model& model) { model.train_on_batch(ones({3, 6}), tensor({0, 7, 0})); });
  require_error(separate_ranks(), "different batches", [&](const Model& model) {
    model.fit(Dataset::from_tensor_slices(data.inputs, data.targets).shuffle(41).batch(8), {.verbose = 0});
  });
  require_error(separate_ranks(), "the same calls", [&](const Model& model) {
    if (odd) static_cast<void>(model.predict(data.inputs));
    fit(model);
  });
  require_error(all_ranks(), "epochs must be", [&](const Model& model) {
    model.fit(data.inputs, data.targets, {.epochs = odd ? -1 : 1, .verbose = 0});
  });
  fmt::print("every cause arrived\n");
  std::fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_CASE("a rank that exits early fails the others instead of leaving them waiting", "[mpi]") {
  const Job job = launch(testing::TempDirectory(), 3, "on_leaving_ranks");
  INFO(job.output);
  CHECK(job.failed());
  CHECK_THAT(job.output, Contains("rank 1 has exited"));
}

TEST_CASE("on ranks: one leaves", "[.][on_leaving_ranks]") {
  const Strategy strategy = all_ranks();
  if (strategy.rank() == 1) return;
  try {
    strategy.broadcast({});
  } catch (const Error&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Rank 1 has heard of the failure, and must stay.
    throw;
  }
}

TEST_CASE("a host that owns MPI trains on communicators of its own", "[mpi]") {
  require_success(launch(testing::TempDirectory(), 4, "on_hosts_ranks"), 4);
}

TEST_CASE("on ranks: two halves", "[.][on_hosts_ranks]") {
  CHECK_ERROR(mpi::strategy(MPI_COMM_WORLD), StateError, "MPI_Init");
  MPI_Init(nullptr, nullptr);
  CHECK_ERROR(mpi::strategy(MPI_COMM_NULL), ValueError, "MPI_COMM_NULL");
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  const Strategy strategy = mpi::strategy(half);
  MPI_Comm_free(&half);
  CHECK(strategy.num_ranks() == 2);
  CHECK(strategy.rank() == rank / 2);
  scenarios::check_fit(rank % 2 == 0 ? scenarios::classification() : scenarios::sequences(), strategy);
  MPI_Finalize();
}

/// Four epochs, after which the first one's weights come back: each later loss must improve by more than it can.
History fit_with_backup(const Model& model, const std::filesystem::path& folder, bool dies) {
  const Example data = scenarios::classification().data;
  const auto die = [&](std::int64_t /*batch*/) {
    if (dies && model.optimizer().iterations().value().item<int>() == 12) std::raise(SIGKILL);
  };
  return model.fit(
      data.inputs, data.targets,
      {.batch_size = 10,
       .epochs = 4,
       .verbose = 0,
       .callbacks = {
           callbacks::BackupAndRestore({.backup_dir = folder / "backup"}),
           callbacks::ModelCheckpoint({.filepath = (folder / "last.weights.h5").string(), .save_weights_only = true}),
           callbacks::EarlyStopping({.monitor = "loss", .min_delta = 100, .patience = 9, .restore_best_weights = true}),
           callbacks::LambdaCallback({.on_train_batch_begin = die})}});
}

TEST_CASE("a killed rank fails the job and leaves a whole backup, from which fewer ranks finish", "[mpi]") {
  const testing::TempDirectory folder;
  const Job killed = launch(folder, 3, "on_dying_ranks");
  INFO(killed.output);
  CHECK(killed.failed());
  REQUIRE(std::filesystem::exists(folder.file("backup/backup.h5")));
  require_success(launch(folder, 2, "on_resuming_ranks"), 2);
  CHECK_FALSE(std::filesystem::exists(folder.file("backup")));

  const testing::TempDirectory unbroken;
  const Model alone = seeded(scenarios::classification(), {});
  fit_with_backup(alone, unbroken.path(), false);
  const Model resumed = seeded(scenarios::classification(), {});
  load_weights(alone, unbroken.file("last.weights.h5"));
  load_weights(resumed, folder.file("last.weights.h5"));
  scenarios::check_same_weights(resumed, alone);
}

TEST_CASE("on ranks: one dies in the third epoch", "[.][on_dying_ranks]") {
  const Strategy strategy = all_ranks();
  fit_with_backup(seeded(scenarios::classification(), strategy), ".", strategy.rank() == 1);
}

TEST_CASE("on ranks: they resume", "[.][on_resuming_ranks]") {
  const Strategy strategy = all_ranks();
  set_seed(99 + strategy.rank());
  const Model model = scenarios::classification().make(strategy);
  // Only rank 0 needs to see the files.
  const History history = fit_with_backup(model, strategy.is_chief() ? "." : "elsewhere", false);
  CHECK(history.epochs() == std::vector<std::int64_t>{2, 3});
  CHECK_FALSE(std::filesystem::exists("elsewhere"));
  scenarios::check_ranks_have_same_bits(strategy, model.training_state());
}

}  // namespace tinyml::mpi_test
