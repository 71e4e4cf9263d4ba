// The tinyml program with a strategy, and under mpirun.
#include <filesystem>

#include "support/matchers.hpp"
#include "support/mpirun.hpp"
#include "tinyml/distribute.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli_ranks_test {

using Catch::Contains;
using testing::AllClose;

std::filesystem::path program_folder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

/// A folder with a model and 41 samples for it.
class RanksWorkspace : public testing::TempDirectory {
 public:
  RanksWorkspace() {
    const Sequential model(Input({.shape = {3}}), layers::Dense({.units = 4, .activation = Activation::tanh}),
                           layers::Dense({.units = 1}));
    model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.05, .momentum = 0.5}), .loss = "mse"});
    save_model(model, file("model.keras"));
    io::write_npy(file("x.npy"), random::normal({41, 3}, {.seed = 1}));
    io::write_npy(file("y.npy"), random::normal({41, 1}, {.seed = 2}));
  }

  /// With 0 ranks, it runs without mpirun.
  [[nodiscard]] testing::Job run(int ranks, const std::string& arguments) const {
    const std::string command = fmt::format("'{}' {}", (program_folder() / "tinyml").string(), arguments);
    if (ranks > 0) return testing::mpirun(*this, ranks, command);
    const int status = std::system(fmt::format("cd '{}' && {} >job.log 2>&1", path().string(), command).c_str());
    return {WEXITSTATUS(status), testing::read_file(file("job.log"))};
  }

  testing::Job succeed(int ranks, const std::string& arguments) const {
    testing::Job job = run(ranks, arguments);
    INFO(arguments << "\n" << job.output);
    REQUIRE(job.status == 0);
    return job;
  }

  void fail(int ranks, const std::string& arguments, const std::string& cause) const {
    const testing::Job job = run(ranks, arguments);
    INFO(arguments << "\n" << job.output);
    CHECK(job.failed());
    CHECK(job.count("tinyml: ") == 1);
    CHECK_THAT(job.output, Contains(cause));
  }

  /// Trains and predicts with these flags, and without them.
  void check_as_one_process(int ranks, const std::string& flags) const {
    succeed(0, fit + "--seed 3 --save alone.keras");
    CHECK(succeed(ranks, fit + "--seed 3 --save shared.keras --backup backup " + flags).count("Epoch 2/2") == 1);
    const Model alone = load_model(file("alone.keras"));
    CHECK_THAT(load_model(file("shared.keras")).get_weights()[0], AllClose(alone.get_weights()[0]));
    succeed(ranks, "predict alone.keras --input x.npy --output out " + flags);
    CHECK_THAT(io::read_npy(file("out/output_0.npy")), AllClose(alone.predict(io::read_npy(file("x.npy")))));
  }

  const std::string fit = "fit model.keras --input x.npy --target y.npy --epochs 2 --batch-size 10 ";
};

TEST_CASE_METHOD(RanksWorkspace, "the program trains and predicts on mirrored replicas", "[cli]") {
  check_as_one_process(0, "--strategy mirrored --num-devices 3");
  CHECK(run(0, fit + "--save out.keras --strategy tpu").status == 2);
  fail(0, fit + "--save out.keras --num-devices 2", "one device");
}

TEST_CASE_METHOD(RanksWorkspace, "the program runs under mpirun, or says that it has no MPI", "[cli]") {
  const std::string flags = "--strategy Multi_Worker_Mirrored";
  if (!std::filesystem::exists(program_folder() / "tinyml-mpi.so")) {
    return fail(0, fit + "--save out.keras " + flags, "built with MPI");
  }
  check_as_one_process(4, flags);
  succeed(2, fit + "--save out.keras --profile ranks.profile " + flags);
  CHECK(rank_times(Profiler::from_file(file("ranks.profile"))).size() == 2);

  fail(3, fit + "--save out.keras --strategy tpu", "'tpu'");
  const auto with_odd_rank = [&](const std::string& model) {
    const std::string rest = "--input x.npy --target y.npy --save out.keras --loss mse " + flags;
    return fmt::format("fit model.keras {} : -n 1 '{}' fit {} {}", rest, (program_folder() / "tinyml").string(), model,
                       rest);
  };
  save_model(Sequential(Input({.shape = {3}}), layers::Dense({.units = 1})), file("other.keras"));
  fail(2, with_odd_rank("other.keras"), "the ranks differ");
  fail(2, with_odd_rank("missing.keras"), "rank 2 failed: FileError");
}

}  // namespace tinyml::cli_ranks_test
