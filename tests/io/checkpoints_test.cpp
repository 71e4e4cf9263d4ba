// The callbacks that save a model while it trains.
#include "tinyml/io/checkpoints.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <cstdlib>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/batch_normalization.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/dropout.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/train/callbacks.hpp"
#include "tinyml/train/optimizers.hpp"

namespace tinyml::testing {
namespace {

constexpr std::int64_t all_epochs = 5;

Model noisy_model(std::int64_t seed, std::int64_t units = 8) {
  set_seed(seed);
  const Sequential model(Input({.shape = {6}}), layers::Dense({.units = units, .activation = Activation::tanh}),
                         layers::BatchNormalization(), layers::Dropout({.rate = 0.4}), layers::Dense({.units = 2}));
  model.compile({.optimizer = optimizers::Nadam({.learning_rate = 0.02}), .loss = "mse"});
  return model;
}

History fit_noisy(const Model& model, std::vector<CallbackHandle> callbacks, std::int64_t initial_epoch = 0) {
  return model.fit(normal_data({26, 6}, 1), normal_data({26, 2}, 2),
                   {.batch_size = 8,
                    .epochs = all_epochs,
                    .verbose = 0,
                    .callbacks = std::move(callbacks),
                    .initial_epoch = initial_epoch});
}

// Kills the process in the middle of the fourth epoch, if it is armed.
class Killer final : public Callback {
 public:
  explicit Killer(bool armed) : armed_(armed) {}

  void on_epoch_begin(std::int64_t epoch) override { epoch_ = epoch; }
  void on_train_batch_end(std::int64_t batch, const Logs& /*logs*/) override {
    if (armed_ && epoch_ == 3 && batch == 1) kill(getpid(), SIGKILL);
  }

 private:
  bool armed_;
  std::int64_t epoch_ = 0;
};

// The backup is listed ahead of a callback that has state and changes the rate after every epoch but the first.
std::vector<CallbackHandle> guarded_callbacks(const std::filesystem::path& folder, bool kills) {
  return {callbacks::BackupAndRestore({.backup_dir = folder / "backup"}),
          callbacks::ReduceLROnPlateau({.monitor = "loss", .factor = 0.7, .patience = 1, .min_delta = 100}),
          callbacks::ModelCheckpoint({.filepath = (folder / "{epoch}.keras").string()}), Killer(kills)};
}

void check_same_bits(const Model& actual, const Model& expected) {
  const Variables ours = actual.training_state();
  const Variables theirs = expected.training_state();
  REQUIRE(ours.size() == theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) CHECK_THAT(ours[i].value(), AllClose(theirs[i].value(), 0));
}

TEST_CASE("train until killed", "[.]") {
  const char* folder = std::getenv("TINYML_TEST_FOLDER");
  if (folder != nullptr) fit_noisy(noisy_model(1), guarded_callbacks(folder, true));
}

#ifdef __linux__
// Runs the case above in this same program, started anew.
void train_in_child_until_killed(const std::filesystem::path& folder) {
  std::string program = "/proc/self/exe";
  std::string name = "train until killed";
  std::string setting = "TINYML_TEST_FOLDER=" + folder.string();
  std::vector<char*> arguments{program.data(), name.data(), nullptr};
  std::vector<char*> environment{setting.data()};
  for (char** each = environ; environment.back() != nullptr; ++each) environment.push_back(*each);
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environment.data()) == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFSIGNALED(status));
  REQUIRE(WTERMSIG(status) == SIGKILL);
}

TEST_CASE("training that is killed goes on from its backup to the same bits", "[checkpoints]") {
  const TempDirectory unbroken_folder;
  const Model unbroken = noisy_model(1);
  fit_noisy(unbroken, guarded_callbacks(unbroken_folder.path(), false));

  const TempDirectory folder;
  train_in_child_until_killed(folder.path());
  REQUIRE(std::filesystem::exists(folder.path() / "backup/backup.h5"));
  CHECK_ERROR(fit_noisy(noisy_model(1, 9), guarded_callbacks(folder.path(), false)), FileError, "backup.h5",
              "variables/0");

  const Model resumed = noisy_model(2);  // Another seed, so that nothing is the same by itself.
  CHECK(fit_noisy(resumed, guarded_callbacks(folder.path(), false)).epochs() == std::vector<std::int64_t>{3, 4});
  check_same_bits(resumed, unbroken);
  CHECK_FALSE(std::filesystem::exists(folder.path() / "backup"));
}
#endif

TEST_CASE("training goes on from a checkpoint of the whole model to the same bits", "[checkpoints]") {
  const std::string ending = GENERATE(".keras", ".h5");
  const TempDirectory folder;
  const Model unbroken = noisy_model(1);
  fit_noisy(unbroken, {callbacks::ModelCheckpoint({.filepath = folder.file("runs/{epoch:02d}" + ending)})});

  set_seed(2);
  const Model resumed = load_model(folder.file("runs/02" + ending));
  fit_noisy(resumed, {}, 2);
  check_same_bits(resumed, unbroken);
}

// Puts given scores into the logs.
class Scorer final : public Callback {
 public:
  void on_epoch_end(std::int64_t epoch, Logs& logs) override {
    logs.set("score", scores_.at(static_cast<std::size_t>(epoch)));
  }

 private:
  std::vector<double> scores_{std::nan(""), 0.5, 0.25, 0.75, 0.75};
};

std::vector<std::string> names_in(const TempDirectory& folder) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

TEST_CASE("ModelCheckpoint saves when it is asked to, under the name that the logs give", "[checkpoints]") {
  const TempDirectory folder;
  SECTION("only the best") {
    callbacks::ModelCheckpoint best({.filepath = folder.file("{epoch}-{score:.2f}.weights.h5"),
                                     .monitor = "score",
                                     .save_best_only = true,
                                     .save_weights_only = true,
                                     .mode = Direction::max});
    fit_noisy(noisy_model(1), {Scorer(), best});
    CHECK(names_in(folder) == std::vector<std::string>{"2-0.50.weights.h5", "4-0.75.weights.h5"});
    CHECK(best.best() == 0.75);
  }
  SECTION("after so many batches") {
    fit_noisy(noisy_model(1),
              {callbacks::ModelCheckpoint({.filepath = folder.file("{epoch}_{batch}.keras"), .save_freq = 7})});
    CHECK(names_in(folder) == std::vector<std::string>{"2_3.keras", "4_2.keras"});
  }
  SECTION("never under a name that does not fit") {
    CHECK_ERROR(callbacks::ModelCheckpoint({.filepath = "model.ckpt"}), ValueError, "model.ckpt", ".keras");
    CHECK_ERROR(fit_noisy(noisy_model(1), {callbacks::ModelCheckpoint({.filepath = folder.file("{nothing}.keras")})}),
                ValueError, "nothing", "loss");
  }
}

}  // namespace
}  // namespace tinyml::testing
