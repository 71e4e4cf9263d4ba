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

TEST_CASE("--weights takes PyTorch's state dict, and no output replaces it", "[cli]") {
  const Workspace folder;
  folder.write("line.json", to_json(load_model(folder.file("line.keras"))));
  io::write_safetensors(folder.file("torch.safetensors"), {{"fc.weight", tensor({3.0f, 5.0f}, {1, 2})}});
  folder.write("all.safetensors.index.json", R"({"weight_map": {"fc.weight": "torch.safetensors"}})");
  for (const char* model : {"line.keras", "line.json"}) {
    for (const char* weights : {"torch.safetensors", "all.safetensors.index.json"}) {
      folder.succeed(fmt::format("predict {} --weights {} --input x.npy --output out", model, weights));
      CHECK_THAT(io::read_npy(folder.file("out/output_0.npy")), AllClose({2, 1}, {3, 10}));
      folder.fail(2, fmt::format("convert {} torch.safetensors --weights {}", model, weights), "would replace");
    }
  }
  folder.succeed("convert line.keras own.safetensors --weights torch.safetensors");
  folder.succeed("convert line.keras whole.keras --weights own.safetensors");
  CHECK_THAT(folder.kernel_of("whole.keras"), AllClose({2, 1}, {3, 5}));
}

}  // namespace
}  // namespace tinyml::testing
