// Files that are told by more than their first bytes: HDF5 after a user block, and PyTorch's.
#include <catch2/catch.hpp>

#include "io/containers/zip.hpp"
#include "io/file_kinds.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing {

TEST_CASE("an HDF5 file is read after a user block, whatever that holds", "[model_files]") {
  const TempDirectory folder;
  const Model model = model_for_content(0);
  save_model(model, folder.file("plain.h5"));
  // As h5jam adds one.
  std::string bytes = GENERATE("", "{\"licence\": \"MIT\"}", "\x08");
  bytes.resize(GENERATE(512U, 4096U));
  bytes += read_file(folder.file("plain.h5"));
  CHECK(predictions_of(load_model(folder.write("block.h5", bytes))) == predictions_of(model));
  CHECK(predictions_of(load_model_from_bytes(std::as_bytes(std::span(bytes)))) == predictions_of(model));
}

TEST_CASE("a file of PyTorch's is called that", "[model_files]") {
  const TempDirectory folder;
  const std::string pickle = "\x80\x02}q";
  const std::array<detail::ZipEntry, 1> entries{{{.name = "model/data.pkl", .text = pickle}}};
  detail::write_zip(folder.file("zipped.pt"), entries);
  for (const std::string& path : {folder.file("zipped.pt"), folder.write("legacy.pth", pickle)}) {
    CHECK_ERROR(load_model(path), FileError, path, "PyTorch", "torch.onnx.export");
    CHECK_ERROR(load_weights(model_for_content(0), path), FileError, path, "PyTorch");
  }
}

}  // namespace tinyml::testing
