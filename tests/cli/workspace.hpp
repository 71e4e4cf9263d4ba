// A folder in which the tinyml program is run as a user runs it.
#pragma once
#include <sys/wait.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>

#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// A folder with line.keras, which computes x0 + x1 and is compiled with SGD at 0.1 and mse, and with data for it.
class Workspace : public TempDirectory {
 public:
  Workspace() {
    const layers::Dense sum({.units = 1, .use_bias = false, .kernel_initializer = initializers::Ones{}, .name = "sum"});
    const Sequential model(Input({.shape = {2}}), sum);
    save_model(model, file("bare.keras"));
    model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.1}), .loss = "mse", .metrics = {"mae"}});
    save_model(model, file("line.keras"));
    io::write_npy(file("x.npy"), tensor({1.0f, 0.0f, 0.0f, 2.0f}, {2, 2}));
    write("y.csv", "y\n0\n0\n");
  }

  /// Runs the program in the folder, through the shell.
  [[nodiscard]] Outcome run(const std::string& arguments) const {
    const std::filesystem::path program = std::filesystem::canonical("/proc/self/exe").parent_path() / ".." / "tinyml";
    const std::string command =
        fmt::format("cd '{}' && '{}' {} >stdout 2>stderr", path().string(), program.string(), arguments);
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(file("stdout")), read_file(file("stderr"))};
  }

  /// Gives what it printed.
  std::string succeed(const std::string& arguments) const {
    Outcome outcome = run(arguments);
    INFO(arguments << "\n" << outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(outcome.err.empty());
    return std::move(outcome.out);
  }

  void fail(int status, const std::string& arguments, const std::string& mention) const {
    const Outcome outcome = run(arguments);
    INFO(arguments);
    CHECK(outcome.status == status);
    CHECK_THAT(outcome.err, Catch::StartsWith("tinyml: ") && Catch::Contains(mention));
    CHECK(std::count(outcome.err.begin(), outcome.err.end(), '\n') == 1);
  }

  [[nodiscard]] Tensor kernel_of(const std::string& name) const { return load_model(file(name)).get_weights()[0]; }
};

}  // namespace tinyml::testing
