// A backup is resumed by the run that wrote it, and by no other.
#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing::backup_runs_test {

struct Run {
  Activation activation = Activation::tanh;
  bool multiplies = false;
  double rate = 0.01;
  std::string loss = "mse";
  std::int64_t batch_size = 4;
  Config run{};
};

Model model_of(const Run& run) {
  const Tensor x = Input({.shape = {3}});
  const Tensor hidden = layers::Dense({.units = 3, .activation = run.activation})(x);
  const Model model(x, run.multiplies ? hidden * x : hidden + x);
  model.compile({.optimizer = optimizers::Adam({.learning_rate = run.rate}), .loss = run.loss});
  return model;
}

/// Gives the epochs that it ran.
std::vector<std::int64_t> train(const TempDirectory& folder, const Model& model, std::int64_t epochs,
                                const Run& run = {}) {
  callbacks::BackupAndRestore backup({.backup_dir = folder.path(), .delete_checkpoint = false, .run = run.run});
  callbacks::ReduceLROnPlateau slower({.monitor = "loss", .patience = 1, .min_delta = 100});
  return model
      .fit(normal_data({8, 3}, 1), normal_data({8, 3}, 2),
           {.batch_size = run.batch_size, .epochs = epochs, .verbose = 0, .callbacks = {backup, slower}})
      .epochs();
}

TEST_CASE("a backup of a run with the same shapes is refused, with the difference", "[checkpoints]") {
  const TempDirectory folder;
  const Model first = model_of({});
  train(folder, first, 2);
  for (const auto& [run, difference] :
       std::vector<std::pair<Run, std::string>>{{{.activation = Activation::relu}, "relu"},
                                                {{.multiplies = true}, "Mul"},
                                                {{.rate = 0.5}, "learning_rate"},
                                                {{.loss = "mae"}, "MeanAbsoluteError"},
                                                {{.batch_size = 2}, "steps_per_epoch"},
                                                {{.run = "fold 2"}, "fold 2"}}) {
    const Model other = model_of(run);
    const Tensor before = other.get_weights()[0];
    CHECK_ERROR(train(folder, other, 3, run), FileError, "backup.h5", "another run", difference);
    CHECK_THAT(other.get_weights()[0], AllClose(before, 0));
  }
  CHECK(train(folder, first, 3) == std::vector<std::int64_t>{2});
  CHECK(train(folder, model_of({}), 4) == std::vector<std::int64_t>{3});
}

TEST_CASE("a backup of a run that started from another file is refused", "[checkpoints]") {
  const TempDirectory folder;
  for (const char* name : {"a.keras", "b.keras"}) save_model(model_of({}), folder.file(name));
  train(folder, load_model(folder.file("a.keras")), 2);
  CHECK_ERROR(train(folder, load_model(folder.file("b.keras")), 3), FileError, "another run", "loaded_weights");
  const Model built = model_of({});
  load_weights(built, folder.file("b.keras"));
  CHECK_ERROR(train(folder, built, 3), FileError, "another run", "loaded_weights");

  const Model resumed = load_model(folder.file("a.keras"));
  CHECK(train(folder, resumed, 3) == std::vector<std::int64_t>{2});
  save_model(resumed, folder.file("checkpoint.keras"));
  CHECK(train(folder, load_model(folder.file("checkpoint.keras")), 4) == std::vector<std::int64_t>{3});
}

}  // namespace tinyml::testing::backup_runs_test
