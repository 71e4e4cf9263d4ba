// Files that are cut off, and saves that meet a full disk or are killed.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "io/containers/hdf5.hpp"
#include "io/file_kinds.hpp"
#include "profiler/records/gzip.hpp"
#include "support/check_op.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing {
namespace {

std::map<std::string, std::string> files_in(const TempDirectory& folder) {
  std::map<std::string, std::string> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder.path()))
    files.emplace(entry.path().filename().string(), read_file(entry.path()));
  return files;
}

/// Cuts `file` to each shorter length, while `path`, which is the same file or names it, is read.
void check_each_truncation(const std::string& file, const std::string& path, const FileKind& kind) {
  const std::vector<float> expected = kind.read(path);
  const std::uintmax_t whole = std::filesystem::file_size(file);
  for (std::uintmax_t size = whole; size-- > 0;) {
    std::filesystem::resize_file(file, size);
    try {
      // ONNX has no mark at its end, and its data and FlatBuffers have padding there; without it, the model is whole.
      const bool may_be_whole = path.ends_with(".onnx") || (path.ends_with(".tflite") && whole - size < 4);
      if (kind.read(path) != expected || !may_be_whole) FAIL(file << " is read with " << size << " bytes");
    } catch (const FileError& error) {
      if (error.message().find(path) == std::string_view::npos) FAIL("at " << size << " bytes: " << error.what());
    }
  }
  SUCCEED();
}

/// While it lives, a write past `bytes` into any file fails, as one to a full disk does.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit tight{bytes, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit usual_{};
};

/// What reading each content gives.
std::array<std::vector<float>, 2> both_contents(const FileKind& kind) {
  const TempDirectory folder;
  std::array<std::vector<float>, 2> contents;
  for (const int content : {0, 1}) {
    kind.save(folder.file(kind.name), content);
    contents[content] = kind.read(folder.file(kind.name));
  }
  REQUIRE(contents[0] != contents[1]);
  return contents;
}

/// A process that saves one content after the other for ever, and has done so once when this is made.
class EndlessSaver {
 public:
  EndlessSaver(const FileKind& kind, const std::string& path) : child_(fork()) {
    REQUIRE(child_ >= 0);
    if (child_ != 0) {
      wait_until_stopped();
      return;
    }
    try {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      for (int save = 0;; ++save) {
        kind.save(path, save % 2);
        if (save == 0) raise(SIGSTOP);
      }
    } catch (...) {
      _exit(1);
    }
  }
  EndlessSaver(const EndlessSaver&) = delete;
  EndlessSaver& operator=(const EndlessSaver&) = delete;
  ~EndlessSaver() {
    if (!stopped_) return;
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

  /// The files are then as a kill at that moment would leave them.
  void run_and_freeze(std::chrono::microseconds time) {
    kill(child_, SIGCONT);
    std::this_thread::sleep_for(time);
    kill(child_, SIGSTOP);
    wait_until_stopped();
  }

 private:
  void wait_until_stopped() {
    int status = 0;
    stopped_ = waitpid(child_, &status, WUNTRACED) == child_ && WIFSTOPPED(status);
    REQUIRE(stopped_);
  }

  pid_t child_;
  bool stopped_ = false;
};

}  // namespace

TEST_CASE("each truncation of each file that we write is an error that names it", "[file_faults]") {
  const FileKind kind = GENERATE(from_range(file_kinds()));
  const TempDirectory folder;
  kind.save(folder.file(kind.name), 0);
  for (const auto& [name, bytes] : files_in(folder)) {
    CAPTURE(name);
    check_each_truncation(folder.file(name), folder.file(kind.name), kind);
    folder.write(name, bytes);
  }
}

TEST_CASE("each truncation of a packed data file is an error that names it", "[file_faults]") {
  const TempDirectory folder;
  const auto fixture = [](const std::string& name) {
    return read_file(TINYML_SOURCE_DIR "/tests/fixtures/arrays/" + name);
  };
  const FileKind data{"", {}, [](const std::string& path) { return io::read_data(path).to_vector<float>(); }};
  for (const std::string& path :
       {folder.write("one.npz", fixture("one.npz")), folder.write("bytes.idx.gz", fixture("bytes.idx.gz")),
        folder.write("array.npy.gz", detail::gzip_compress(fixture("float32.npy"))),
        folder.write("table.csv.gz", detail::gzip_compress("a,b\n1,2\n3,4\n"))}) {
    check_each_truncation(path, path, data);
  }
}

TEST_CASE("each truncation of a .tflite file is an error that names it", "[file_faults]") {
  const std::string name = GENERATE("outer_buffers", "uint8_weights", "fused_lstm_int8", "variables");
  const TempDirectory folder;
  const std::string path =
      folder.write("model.tflite", read_file(TINYML_SOURCE_DIR "/tests/fixtures/tflite/" + name + "/model.tflite"));
  const auto read = [](const std::string& file) {
    const Model model = load_model(file);
    return model.call_all(ones(model.input_specs().front().shape)).front().to_vector<float>();
  };
  check_each_truncation(path, path, {"", {}, read});
}

TEST_CASE("a save that runs out of room at any size leaves the old files as they were", "[file_faults]") {
  const FileKind kind = GENERATE(from_range(file_kinds()));
  CAPTURE(kind.name);
  const std::array<std::vector<float>, 2> contents = both_contents(kind);
  const TempDirectory folder;
  const std::string path = folder.file(kind.name);
  kind.save(path, 0);
  const std::map<std::string, std::string> old = files_in(folder);
  rlim_t room = 0;
  for (;; room += 1 + room / 4) {
    CAPTURE(room);
    try {
      const FileSizeLimit limit(room);
      kind.save(path, 1);
      break;
    } catch (const FileError& error) {
      REQUIRE_THAT(error.what(), Catch::Contains(folder.path().string()));
    }
    REQUIRE(files_in(folder) == old);
  }
  CHECK(room > 0);
  CHECK(kind.read(path) == contents[1]);
  CHECK(std::ranges::equal(files_in(folder), old, [](const auto& a, const auto& b) { return a.first == b.first; }));
}

TEST_CASE("a save that is killed at any moment leaves the old content or the new", "[file_faults]") {
  const RuntimeGuard guard;
  set_num_threads(1);
  const FileKind kind = GENERATE(from_range(file_kinds()));
  CAPTURE(kind.name);
  const std::array<std::vector<float>, 2> contents = both_contents(kind);
  const TempDirectory folder;
  const std::string path = folder.file(kind.name);
  const auto is_whole = [&] { return std::ranges::count(contents, kind.read(path)) == 1; };
  for (int life = 0; life < 3; ++life) {
    {
      EndlessSaver saver(kind, path);
      for (int stop = 0; stop < 40; ++stop) {
        saver.run_and_freeze(std::chrono::microseconds(stop * 37 % 400));
        REQUIRE(is_whole());
      }
    }
    REQUIRE(is_whole());
  }
  kind.save(path, 1);
  CHECK(kind.read(path) == contents[1]);
  for (const auto& [name, bytes] : files_in(folder)) CHECK_THAT(name, !Catch::Contains(".new"));
}

TEST_CASE("weights stay as they were if an entry turns out to be damaged while they are read", "[file_faults]") {
  const TempDirectory folder;
  const std::string path = folder.file("damaged.weights.h5");
  detail::Hdf5File file = detail::Hdf5File::create(path, 1 << 16);
  file.write("layers/dense/vars/0", ones({2, 2}));
  file.write("layers/dense/vars/1", ones({2}, DType::int32));
  file.close();
  // The bias's type now says that its integers have 31 bits, which no check of shapes sees.
  std::string bytes = read_file(path);
  const std::size_t type = bytes.find(std::string("\x10\x08\0\0\x04\0\0\0\0\0\x20\0", 12));
  REQUIRE(type != std::string::npos);
  bytes[type + 10] = 31;
  folder.write("damaged.weights.h5", bytes);

  const Model model = model_for_content(0);
  // From version 2 of the superblock, which HDF5 2 writes, the type has a checksum.
  const int superblock_version = static_cast<unsigned char>(bytes[8]);
  CHECK_ERROR(load_weights(model, path), FileError, "layers/dense/vars/1",
              superblock_version >= 2 ? "checksum" : "does not hold numbers");
  CHECK(predictions_of(model) == predictions_of(model_for_content(0)));
}

}  // namespace tinyml::testing
