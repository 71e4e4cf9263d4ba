// Each stated limit, in each reader that it applies to, and the files that would pass it by far.
#include "io/containers/hdf5.hpp"
#include "io/containers/zip.hpp"
#include "io/file_kinds.hpp"
#include "io/streams/limited_read.hpp"
#include "profiler/records/gzip.hpp"
#include "support/json.hpp"
#include "support/limits_guard.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing {
namespace {

std::string io_fixture(std::string_view name) { return fmt::format("{}/tests/fixtures/{}", TINYML_SOURCE_DIR, name); }

/// A `.keras` file with this model, and with the weights of another.
std::string keras_file_with(const TempDirectory& folder, const std::string& model) {
  const std::array<detail::ZipEntry, 2> entries{
      {{.name = "config.json", .text = model},
       {.name = "model.weights.h5", .text = read_file(io_fixture("files/k3_nested/only.weights.h5"))}}};
  detail::write_zip(folder.file("made.keras"), entries);
  return folder.file("made.keras");
}

std::string sequential_json(std::string_view layers, int shared_id = 0) {
  return fmt::format(
      R"({{"class_name": "Sequential", "shared_object_id": {0}, "config": {{"name": "s{0}", "layers": [{1}]}}}})",
      shared_id, layers);
}

std::string input_json(std::string_view shape) {
  return fmt::format(R"({{"class_name": "InputLayer", "config": {{"name": "in", "batch_shape": {}}}}})", shape);
}

std::string onnx_file_with(const TempDirectory& folder, const detail::op_graph::OpGraph& graph) {
  const Config header = Config::object({{"ir_version", 8}, {"opset", 18}, {"metadata", Config::object()}});
  detail::onnx::write_graph({graph, "ONNX", header}, folder.file("made.onnx"));
  return folder.file("made.onnx");
}

/// The most tensor memory that `work` holds, beyond what there was.
std::int64_t peak_bytes_in(FunctionRef<void()> work) {
  reset_peak_memory();
  const std::int64_t before = memory_stats().live_bytes;
  work();
  return memory_stats().peak_bytes - before;
}

}  // namespace

TEST_CASE("limits are set whole or not at all", "[limits]") {
  CHECK(file_limits() == FileLimits());
  const LimitsGuard guard({.nodes = 7});
  CHECK_ERROR(set_file_limits({.json_depth = 1, .entries = -1}), ValueError, "entries", "-1");
  CHECK(file_limits() == FileLimits{.nodes = 7});
}

TEST_CASE("JSON is taken at each limit and refused just past it", "[limits]") {
  const LimitsGuard guard({.json_depth = 2, .entries = 4, .text_bytes = 9});
  CHECK(detail::parse_json("[[1],2]  ").as_list().size() == 2);
  CHECK_ERROR(detail::parse_json("[[[]]]"), ValueError, "FileLimits::json_depth", "more than 2");
  CHECK_ERROR(detail::parse_json("[1,2,3,4]"), ValueError, "FileLimits::entries");
  CHECK_ERROR(detail::parse_json("[1]       "), ValueError, "FileLimits::text_bytes");
}

TEST_CASE("an object with very many keys is read, and a repeated key keeps its place and its last value", "[limits]") {
  std::string text = R"({"a": 1)";
  for (int i = 0; i < 100'000; ++i) text += fmt::format(R"(, "{}": 0)", i);
  const Config config = detail::parse_json(text + R"(, "a": 2})");
  CHECK(config.as_object().size() == 100'001);
  CHECK(config.as_object().front().value == 2);
}

TEST_CASE("each reader of models names the limit that a file passes, and reads it once that is raised", "[limits]") {
  const auto [name, low, member] = GENERATE(table<std::string, FileLimits, std::string>(
      {{"files/k3_nested/model.keras", {.json_depth = 5}, "json_depth"},
       {"files/k3_nested/model.keras", {.graph_depth = 1}, "graph_depth"},
       {"files/k3_nested/model.keras", {.nodes = 3}, "nodes"},
       {"files/k3_nested/model.keras", {.entries = 2}, "entries"},
       {"files/k3_nested/model.keras", {.text_bytes = 1000}, "text_bytes"},
       {"files/k3_nested/model.keras", {.array_bytes = 8}, "array_bytes"},
       {"files/k3_adam_state/deflated.keras", {.load_bytes = 0, .load_ratio = 1}, "load_ratio"},
       {"files/k2_nested/model.h5", {.text_bytes = 1000}, "text_bytes"},
       {"files/k2_nested/model.h5", {.load_bytes = 1000, .load_ratio = 0}, "load_bytes"},
       {"tfjs/saved_adam/model.json", {.text_bytes = 1000}, "text_bytes"},
       {"tfjs/graph_text/model.json", {.nodes = 3}, "nodes"},
       {"tfjs/graph_text/model.json", {.array_bytes = 8}, "array_bytes"},
       {"tfjs/graph_control/model.json", {.graph_depth = 2}, "graph_depth"},
       {"tfjs/graph_control_v1/model.json", {.graph_depth = 2}, "graph_depth"},
       {"onnx_files/halving/model.onnx", {.graph_depth = 0}, "graph_depth"},
       {"onnx_files/encoder/model.onnx", {.nodes = 3}, "nodes"},
       {"onnx_files/encoder/model.onnx", {.load_bytes = 1000, .load_ratio = 0}, "load_bytes"}}));
  CAPTURE(name, member);
  {
    const LimitsGuard guard(low);
    CHECK_ERROR(load_model(io_fixture(name)), FileError, name, "FileLimits::" + member, "set_file_limits");
  }
  CHECK(load_model(io_fixture(name)).built());
}

TEST_CASE("a large model needs no more than its size allows", "[limits]") {
  const TempDirectory folder;
  const std::string name = GENERATE("m.keras", "m.h5", "m.json", "m.onnx");
  const Model model = model_for_content(500, 1000);
  model.compile({.optimizer = "adam", .loss = "mse"});
  save_model(model, folder.file(name));
  const LimitsGuard guard({.load_bytes = 0});
  CHECK(load_model(folder.file(name)).count_params() == model.count_params());
}

TEST_CASE("a huge layer or input is refused before anything of its size is allocated", "[limits]") {
  const TempDirectory folder;
  const std::string dense = R"(, {"class_name": "Dense", "config": {"name": "d", "units": 100000}})";
  CHECK(peak_bytes_in([&] {
          CHECK_ERROR(load_model(keras_file_with(folder, sequential_json(input_json("[null, 100000]") + dense))),
                      FileError, "made.keras", "FileLimits::load_bytes");
          CHECK_ERROR(load_model(keras_file_with(folder, sequential_json(input_json("[null, 0, 1e15]")))), FileError,
                      "'in'", "FileLimits::array_bytes");
        }) < 1 << 20);
}

TEST_CASE("shared models cannot make a flat file deep, or a small one huge", "[limits]") {
  const TempDirectory folder;
  const auto chained = [&](int uses) {
    std::string layers = input_json("[null, 2]") + "," + sequential_json(R"({"class_name": "ReLU", "config": {}})", 1);
    for (int id = 2; id < 100; ++id) {
      const std::string inner = sequential_json("", id - 1);
      layers += "," + sequential_json(uses == 1 ? inner : fmt::format("{0},{0}", inner), id);
    }
    return keras_file_with(folder, sequential_json(layers));
  };
  CHECK_ERROR(load_model(chained(1)), FileError, "FileLimits::graph_depth");
  const LimitsGuard guard({.nodes = 10'000});
  CHECK_ERROR(load_model(chained(2)), FileError, "FileLimits::nodes");
}

TEST_CASE("a graph cannot compute without bound while it is loaded", "[limits]") {
  using detail::op_graph::OpGraph;
  const TempDirectory folder;
  const LimitsGuard guard({.load_bytes = 4 << 20});
  const auto file_of = [&](const detail::op_graph::OpNode& node, std::int64_t count) {
    return onnx_file_with(folder, {"test",
                                   {{"x", DType::float32, Shape{1}}},
                                   {{"y"}},
                                   {{"count", tensor({count})}, {"one", tensor({1})}},
                                   {node}});
  };
  const detail::op_graph::OpNode tile{.type = "Tile", .inputs = {"one", "count"}, .outputs = {"y"}};
  CHECK(load_model(file_of(tile, 1000)).built());
  CHECK_ERROR(load_model(file_of(tile, 1 << 30)), FileError, "FileLimits::load_bytes");

  // A loop that stacks its results is unrolled if it is too long for a scan.
  detail::op_graph::OpNode loop{.type = "Loop", .inputs = {"count", ""}, .outputs = {"y"}};
  loop.graphs["body"] = std::make_shared<OpGraph>(OpGraph{"body", {{"step"}, {"on"}}, {{"on"}, {"step"}}});
  CHECK(load_model(file_of(loop, 10)).built());
  CHECK_ERROR(load_model(file_of(loop, INT64_MAX)), FileError, "FileLimits::load_bytes");
}

TEST_CASE("compressed data is held to array_bytes, and a stream only row by row", "[limits]") {
  const TempDirectory folder;
  const std::string plain = io_fixture("arrays/float32.npy");  // 4 rows of 24 bytes.
  const std::string packed = folder.write("array.gz", detail::gzip_compress(read_file(plain)));
  const std::string table = folder.write("table.gz", detail::gzip_compress("1,2,3\n4,5,6\n7,8,9\n"));
  const LimitsGuard guard({.array_bytes = 24});
  CHECK(io::read_data(plain).size() == 24);
  for (const std::string& path : {packed, table, io_fixture("arrays/one.npz")}) {
    CHECK_ERROR(io::read_data(path), FileError, path, "FileLimits::array_bytes");
    CHECK(io::stream_data(path).begin()->input().size() > 0);
  }
  // None of its arrays is too large alone.
  CHECK_ERROR(io::read_npz(io_fixture("arrays/integers.npz")), FileError, "FileLimits::array_bytes");
  set_file_limits({.array_bytes = 23});
  CHECK_ERROR(io::stream_data(packed).begin(), FileError, "FileLimits::array_bytes");
  set_file_limits({.entries = 2});
  CHECK_ERROR(io::read_npz(io_fixture("arrays/integers.npz")), FileError, "integers.npz", "FileLimits::entries");
}

TEST_CASE("a row of CSV is limited in its length and its fields", "[limits]") {
  const TempDirectory folder;
  const LimitsGuard guard({.entries = 3, .text_bytes = 7});
  CHECK(io::read_csv(folder.write("a.csv", "1,2,345\n")).size() == 3);
  CHECK_ERROR(io::read_csv(folder.write("a.csv", "1,2,3\n1,2,3456\n")), FileError, "line 2", "FileLimits::text_bytes");
  CHECK_ERROR(io::read_csv(folder.write("a.csv", "1,2,3,4\n")), FileError, "line 1", "FileLimits::entries");
  CHECK_ERROR(io::read_csv(folder.write("a.csv", "1\n\"2\n3\n4\n5\n6\n7\n")), FileError, "line 2", "quote",
              "FileLimits::text_bytes");
}

TEST_CASE("safetensors and profiles are held to the limits", "[limits]") {
  const TempDirectory folder;
  io::write_safetensors(folder.file("tensors"), {{"a", ones({1000})}});
  const LimitsGuard guard({.text_bytes = 20});
  CHECK_ERROR(io::read_safetensors(folder.file("tensors")), FileError, "header", "FileLimits::text_bytes");
  set_file_limits({.load_bytes = 100'000});
  CHECK_ERROR(Profiler::deserialize("tinyml profile 1\n" + detail::gzip_compress(std::string(1 << 20, '\0'))),
              FileError, "FileLimits::load_bytes");
}

TEST_CASE("HDF5 storage that needs another file, a plug-in or much memory is refused", "[limits]") {
  const std::string path = io_fixture("files/outside/storage.h5");
  const detail::Hdf5File file = detail::Hdf5File::open(path);
  const LimitsGuard guard({.load_bytes = 1 << 20});
  const auto read = [&](const std::string& entry) {
    Tensor values;
    detail::read_within_limits(path, [&] { values = file.read(entry, DType::float32); });
    return values;
  };
  CHECK_THAT(read("gzip"), AllClose({2}, {1, 2}, 0));
  CHECK_ERROR(read("virtual"), FileError, "virtual", "another file");
  CHECK_ERROR(file.shape("virtual"), FileError, "virtual", "another file");
  CHECK_ERROR(read("soft"), FileError, "soft", "not followed");
  CHECK_ERROR(read("plug_in"), FileError, "plug_in", "filter 32000");
  CHECK_ERROR(read("unwritten"), FileError, "never written");
  CHECK_ERROR(read("large_chunk"), FileError, "FileLimits::load_bytes");
  // Its group "layers" holds itself, twice.
  CHECK_ERROR(load_weights(model_for_content(0), path, {.by_name = true}), FileError, "FileLimits::");
}

TEST_CASE("HDF5 groups are limited in their depth and their entries", "[limits]") {
  const std::string path = io_fixture("files/k3_nested/only.weights.h5");
  const Model model = load_model(io_fixture("files/k3_nested/model.keras"));
  const LimitsGuard guard({.json_depth = 1});
  CHECK_ERROR(load_weights(model, path), FileError, "FileLimits::json_depth", "nested");
  set_file_limits({.entries = 1});
  CHECK_ERROR(load_weights(model, path), FileError, "FileLimits::entries", "entries in");
}

TEST_CASE("an unzipped model cannot link to a file outside its folder", "[limits]") {
  const TempDirectory folder;
  folder.write("config.json", sequential_json(input_json("[null, 2]")));
  std::filesystem::create_symlink(std::filesystem::absolute(io_fixture("files/k3_nested/only.weights.h5")),
                                  folder.file("model.weights.h5"));
  CHECK_ERROR(load_model(folder.path()), FileError, "model.weights.h5", "leads out");
  CHECK_ERROR(detail::file_beside(folder.file("config.json"), std::string("model.weights.h5\0/../a", 22)), FileError,
              "leads out");
}

}  // namespace tinyml::testing
