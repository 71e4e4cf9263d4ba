// The program on a file whose loss, metrics and optimizer tinyml lacks.
#include "cli/workspace.hpp"

namespace tinyml::testing {

TEST_CASE_METHOD(Workspace, "a file with its author's loss predicts, and trains once the flags replace it", "[cli]") {
  std::filesystem::copy_file(TINYML_SOURCE_DIR "/tests/fixtures/scores/k2_own.h5", file("own.h5"));
  io::write_npy(file("rows.npy"), ones({2, 3}));
  succeed("predict own.h5 --input rows.npy --output predicted");
  succeed("convert own.h5 copy.h5");

  const std::string fit = "fit copy.h5 --input rows.npy --target rows.npy --save trained.h5";
  const Outcome refused = run(fit);
  CHECK(refused.status == 1);
  CHECK_THAT(refused.err, Catch::Contains("'Swift'") && Catch::Contains("'dice'") && Catch::Contains("--loss"));
  CHECK_FALSE(std::filesystem::exists(file("trained.h5")));

  const Outcome replaced = run(fit + " --loss mse --optimizer sgd");
  CHECK(replaced.status == 0);
  CHECK_THAT(replaced.err, Catch::Contains("'f1_score' is left out"));
  const Metrics kept = load_model(file("trained.h5")).compile_options().metrics;
  REQUIRE(kept.size() == 1);
  CHECK(kept.front()->name() == "mae");
}

}  // namespace tinyml::testing
