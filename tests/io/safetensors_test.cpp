// The safetensors format, against bytes that are written out by hand from its specification.
#include "tinyml/io/safetensors.hpp"

#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::testing {
namespace {

using namespace std::string_literals;

std::string safetensors_bytes(const std::string& header, const std::string& data) {
  return std::string{static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256), 0, 0, 0, 0, 0, 0} +
         header + data;
}

TEST_CASE("safetensors are read in each type, and written aligned", "[safetensors]") {
  const TempDirectory folder;
  const std::string whole = safetensors_bytes(
      R"({"__metadata__":{"format":"pt"},"b":{"dtype":"BF16","shape":[2],"data_offsets":[3,7]},)"
      R"("h":{"dtype":"F16","shape":[],"data_offsets":[0,2]},"i":{"dtype":"I8","shape":[1,1],"data_offsets":[2,3]}})",
      "\x00\x3E\xFE\x80\x3F\x20\xC0"s);
  const std::map<std::string, Tensor> read = io::read_safetensors(folder.write("a.safetensors", whole));
  REQUIRE(read.size() == 3);
  CHECK_THAT(read.at("b"), AllClose({2}, {1, -2.5}, 0));
  CHECK(read.at("h").item<float>() == 1.5f);
  CHECK_THAT(read.at("i"), AllClose({1, 1}, {-2}, 0));
  for (std::size_t size = 0; size < whole.size(); ++size) {
    CHECK_ERROR(io::read_safetensors(folder.write("cut.safetensors", whole.substr(0, size))), FileError,
                "cut.safetensors");
  }
  const std::string wrong = safetensors_bytes(R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,4]}})", "12345678");
  CHECK_ERROR(io::read_safetensors(folder.write("wrong", wrong)), FileError, "entry 'w'", "[2]");

  io::write_safetensors(folder.file("b"), {{"a", scalar(true)}, {"z", tensor({1.0f})}});
  CHECK(read_file(folder.file("b")) ==
        safetensors_bytes(R"({"z":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},)"
                          R"("a":{"dtype":"BOOL","shape":[],"data_offsets":[4,5]}}     )",
                          "\0\0\x80\x3F\x01"s));
}

TEST_CASE("a model's weights go to safetensors by name", "[safetensors]") {
  const auto make = [](std::int64_t units) {
    const Sequential inner({.layers = {layers::Dense({.units = 4, .name = "dense"})}, .name = "inner"});
    return Sequential(Input({.shape = {4}}), inner, layers::Dense({.units = units, .name = "dense"}));
  };
  const TempDirectory folder;
  const std::string file = folder.file("w.safetensors");
  const Model source = make(4);
  save_weights(source, file);
  CHECK_THAT(io::read_safetensors(file).at("inner/dense/kernel"), AllClose(source.get_weights()[0], 0));
  const Model same = make(4);
  load_weights(same, file);
  CHECK_THAT(same.predict(normal_data({2, 4})), AllClose(source.predict(normal_data({2, 4})), 0));

  const Model wider = make(5);
  const Tensor before = wider.get_weights()[0];
  CHECK_ERROR(load_weights(wider, file), FileError, file, "'dense/kernel'", "[4, 5]");
  CHECK_THAT(wider.get_weights()[0], AllClose(before, 0));
  load_weights(wider, file, {.skip_mismatch = true});
  CHECK_THAT(wider.get_weights()[0], AllClose(source.get_weights()[0], 0));

  io::write_safetensors(file, {{"dense.kernel", source.get_weights()[2]}});
  const Model partial = make(4);
  CHECK_ERROR(load_weights(partial, file, {.by_name = true}), FileError, "'dense/bias' is missing");
  io::write_safetensors(file, {{"dense.kernel", source.get_weights()[2]}, {"dense.bias", source.get_weights()[3]}});
  load_weights(partial, file, {.by_name = true});
  CHECK_THAT(partial.get_weights()[2], AllClose(source.get_weights()[2], 0));
  CHECK_ERROR(load_model(file), FileError, "load_weights");
}

}  // namespace
}  // namespace tinyml::testing
