// The commands on a model whose architecture and weights are two files.
#include "cli/workspace.hpp"
#include "support/matchers.hpp"

namespace tinyml::testing {
namespace {

TEST_CASE("an architecture runs with --weights, and never without", "[cli]") {
  const Workspace folder;
  const Model model = load_model(folder.file("line.keras"));
  folder.write("line.json", to_json(model));
  model->set_weights({tensor({3.0f, 5.0f}, {2, 1})});
  save_weights(model, folder.file("line.h5"));

  folder.succeed("predict line.json --weights line.h5 --input x.npy --output out");
  CHECK_THAT(io::read_npy(folder.file("out/output_0.npy")), AllClose({2, 1}, {3, 10}));
  folder.succeed("convert line.json whole.keras --weights line.h5");
  CHECK_THAT(folder.kernel_of("whole.keras"), AllClose({2, 1}, {3, 5}));
  folder.succeed("fit line.json --weights line.h5 --input x.npy --target y.csv --save tuned.keras");
  CHECK_THAT(folder.kernel_of("tuned.keras"), AllClose({2, 1}, {2.7, 3}));
  CHECK_THAT(folder.succeed("summary line.json"), Catch::Contains("sum"));
  CHECK_THAT(folder.succeed("summary line.json --weights line.h5"), Catch::Contains("sum"));

  for (const char* command : {"predict line.json --input x.npy --output out", "convert line.json other.keras",
                              "fit line.json --input x.npy --target y.csv --save other.keras",
                              "profile line.json scope", "bench --model line.json"})
    folder.fail(2, command, "--weights");
}

}  // namespace
}  // namespace tinyml::testing
