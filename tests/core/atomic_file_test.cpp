// AtomicFile: the target is the old file or the new one, never anything between.
#include "tinyml/core/atomic_file.hpp"

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"

namespace tinyml {
namespace {

using detail::AtomicFile;
using detail::make_folders;

TEST_CASE("an atomic file replaces its target only when it is committed", "[core]") {
  namespace fs = std::filesystem;
  const testing::TempDirectory folder;
  const std::string target = folder.write("target", "old");
  constexpr fs::perms permissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::permissions(target, permissions);
  fs::create_symlink(target, folder.file("link"));

  AtomicFile(target).write("abandoned");
  CHECK(testing::read_file(target) == "old");

  AtomicFile through_link(folder.file("link"));
  through_link.write("new ");
  through_link.write("text");
  CHECK(testing::read_file(target) == "old");
  through_link.commit();
  CHECK(testing::read_file(target) == "new text");
  CHECK(fs::is_symlink(folder.file("link")));
  CHECK(fs::status(target).permissions() == permissions);

  AtomicFile by_name(folder.file("fresh"));
  fs::remove(by_name.temporary_path());
  std::ofstream(by_name.temporary_path()) << "from a library";
  by_name.commit();
  CHECK(testing::read_file(folder.file("fresh")) == "from a library");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 3);
}

TEST_CASE("an atomic file follows a link to a file that is not there yet, and leaves a read-only file", "[core]") {
  namespace fs = std::filesystem;
  const testing::TempDirectory folder;
  make_folders(folder.file("a/b/"));
  fs::create_symlink("a/b/target", folder.file("near"));
  fs::create_symlink("near", folder.file("far"));
  AtomicFile through_links(folder.file("far"));
  through_links.write("text");
  through_links.commit();
  CHECK((fs::is_symlink(folder.file("far")) && fs::is_symlink(folder.file("near"))));
  CHECK(testing::read_file(folder.file("a/b/target")) == "text");

  fs::permissions(folder.file("a/b/target"), fs::perms::owner_read);
  CHECK_ERROR(AtomicFile(folder.file("far")), FileError, "far", "read-only");
  fs::create_symlink("loop", folder.file("loop"));
  CHECK_ERROR(AtomicFile(folder.file("loop")), FileError, "loop");
  CHECK_ERROR(make_folders(folder.file("far/inside")), FileError, "far/inside");
}

TEST_CASE("an atomic file names the target that it cannot write", "[core]") {
  const testing::TempDirectory folder;
  CHECK_ERROR(AtomicFile(folder.file("absent/file")), FileError, "absent/file");
  CHECK_ERROR(AtomicFile(folder.path().string()), FileError, folder.path().string());
  CHECK_ERROR(AtomicFile(""), FileError, "''");
}

}  // namespace
}  // namespace tinyml
