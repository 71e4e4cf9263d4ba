// What a save leaves as it was: other models in its folder, links, permissions and read-only files.
#include <catch2/catch.hpp>

#include "io/file_kinds.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing::neighbours_test {

namespace fs = std::filesystem;

std::vector<FileKind> kinds_with_parts() {
  std::vector<FileKind> kinds = file_kinds();
  std::erase_if(kinds,
                [](const FileKind& kind) { return !kind.name.ends_with(".json") && kind.name != "external.onnx"; });
  return kinds;
}

std::vector<float> content_of(const FileKind& kind, int content) {
  const TempDirectory folder;
  kind.save(folder.file(kind.name), content);
  return kind.read(folder.file(kind.name));
}

std::ptrdiff_t count_files(const fs::path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

TEST_CASE("a save leaves the parts of a model that was renamed, copied or linked to", "[neighbours]") {
  const FileKind kind = GENERATE(from_range(kinds_with_parts()));
  const std::string way = GENERATE("rename", "copy", "hard link");
  CAPTURE(kind.name, way);
  const TempDirectory folder;
  const std::string path = folder.file(kind.name);
  const std::string kept = path + ".bak";
  kind.save(path, 0);
  if (way == "rename") fs::rename(path, kept);
  if (way == "copy") fs::copy_file(path, kept);
  if (way == "hard link") fs::create_hard_link(path, kept);
  for (int save = 0; save < 2; ++save) {
    kind.save(path, 1);
    CHECK(kind.read(path) == content_of(kind, 1));
    CHECK(kind.read(kept) == content_of(kind, 0));
    CHECK(count_files(folder.path()) == 4);
  }
}

TEST_CASE("a save removes no shards but those of the model that it replaces", "[neighbours]") {
  const TempDirectory folder;
  const Model large = Sequential(Input({.shape = {1100}}), layers::Dense({.units = 1000}));
  save_model(large, folder.path());
  fs::copy_file(folder.file("model.json"), folder.file("large.json"));
  folder.write("group1-shard1of9.bin", "of a model that is kept elsewhere");
  save_model(model_for_content(0), folder.path());
  CHECK_THAT(load_model(folder.file("large.json")).get_weights()[0], AllClose(large.get_weights()[0], 0));
  CHECK(fs::exists(folder.file("group1-shard1of9.bin")));
  CHECK(files_of_model(folder.path()) ==
        std::vector<fs::path>{folder.file("model.json"), folder.file("group1-shard1of1.bin")});
}

TEST_CASE("a save does not hide an unzipped .keras file behind a model.json", "[neighbours]") {
  const TempDirectory folder;
  for (const char* member : {"config.json", "model.weights.h5"}) folder.write(member, "");
  CHECK_ERROR(save_model(model_for_content(0), folder.path()), FileError, "unzipped .keras");
  CHECK(count_files(folder.path()) == 2);
}

TEST_CASE("a save through a link replaces the model that it leads to", "[neighbours]") {
  const FileKind kind = GENERATE(from_range(file_kinds()));
  const bool links_to_parts = GENERATE(false, true);
  CAPTURE(kind.name, links_to_parts);
  const TempDirectory real;
  const TempDirectory links;
  kind.save(real.file(kind.name), 0);
  for (const fs::path& file : fs::directory_iterator(real.path())) {
    if (links_to_parts || file.filename() == kind.name) fs::create_symlink(file, links.path() / file.filename());
  }
  const std::ptrdiff_t files = count_files(real.path());
  kind.save(links.file(kind.name), 1);
  CHECK(kind.read(links.file(kind.name)) == content_of(kind, 1));
  CHECK(kind.read(real.file(kind.name)) == content_of(kind, 1));
  CHECK(count_files(real.path()) == files);
  for (const fs::path& file : fs::directory_iterator(links.path())) CHECK(fs::is_symlink(file));
}

TEST_CASE("a save keeps links to files of other names, as a cache of downloads has them", "[neighbours]") {
  const FileKind kind = GENERATE(from_range(kinds_with_parts()));
  const TempDirectory blobs;
  const TempDirectory links;
  kind.save(links.file(kind.name), 0);
  const std::vector<fs::path> files = files_of_model(links.file(kind.name));
  for (std::size_t i = 0; i < files.size(); ++i) {
    fs::rename(files[i], blobs.file(std::to_string(i)));
    fs::create_symlink(blobs.file(std::to_string(i)), files[i]);
  }
  kind.save(links.file(kind.name), 1);
  CHECK(kind.read(links.file(kind.name)) == content_of(kind, 1));
  for (const fs::path& file : files) CHECK((fs::is_symlink(file) && fs::exists(file)));
  CHECK(count_files(blobs.path()) == 2);
}

TEST_CASE("a save keeps the permissions of each file, and replaces none that is read-only", "[neighbours]") {
  const FileKind kind = GENERATE(from_range(file_kinds()));
  CAPTURE(kind.name);
  const TempDirectory folder;
  const std::string path = folder.file(kind.name);
  kind.save(path, 0);
  const std::vector<fs::path> files(fs::directory_iterator(folder.path()), {});
  constexpr fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  for (const fs::path& file : files) {
    fs::permissions(file, fs::perms::owner_read);
    CHECK_ERROR(kind.save(path, 1), FileError, file.filename().string(), "read-only");
    fs::permissions(file, own);
  }
  CHECK(kind.read(path) == content_of(kind, 0));
  fs::permissions(path, own | fs::perms::group_read);
  kind.save(path, 1);
  for (const fs::path& file : files)
    CHECK(fs::status(file).permissions() == (file == path ? own | fs::perms::group_read : own));
  CHECK(count_files(folder.path()) == std::ssize(files));
}

}  // namespace tinyml::testing::neighbours_test
