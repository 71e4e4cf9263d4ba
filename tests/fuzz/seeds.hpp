// The inputs that fuzzing starts from: the tests' own files, in the form that each target takes.
#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "io/keras/files/saved_file.hpp"
#include "io/named_weights.hpp"
#include "io/onnx/decode.hpp"
#include "io/onnx/encode.hpp"
#include "profiler/records/gzip.hpp"
#include "support/json.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::fuzz {

using Seeds = std::vector<std::string>;

/// The files under tests/fixtures whose names end so, sorted.
inline std::vector<std::filesystem::path> fixtures(std::string_view folder, std::string_view ending) {
  std::vector<std::filesystem::path> paths;
  for (const std::filesystem::directory_entry& entry : std::filesystem::recursive_directory_iterator(
           std::filesystem::path(TINYML_SOURCE_DIR "/tests/fixtures") / folder)) {
    if (entry.path().string().ends_with(ending)) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

inline Seeds contents_of(const std::vector<std::filesystem::path>& paths) {
  Seeds seeds;
  for (const std::filesystem::path& path : paths) seeds.push_back(testing::read_file(path));
  return seeds;
}

inline Seeds npy_seeds() { return contents_of(fixtures("arrays", ".npy")); }
inline Seeds npz_seeds() { return contents_of(fixtures("arrays", ".npz")); }
inline Seeds png_seeds() { return contents_of(fixtures("media", ".png")); }
inline Seeds jpeg_seeds() { return contents_of(fixtures("media", ".jpg")); }
inline Seeds wav_seeds() { return contents_of(fixtures("media", ".wav")); }
inline Seeds tflite_seeds() { return contents_of(fixtures("tflite", ".tflite")); }

inline Seeds idx_seeds() {
  const std::string packed = contents_of(fixtures("arrays", ".idx.gz")).at(0);
  return {packed, detail::gzip_expand(packed).value(), std::string("\0\0\x0D\1\0\0\0\1\x3F\x80\0\0", 12)};
}

inline Seeds json_seeds() {
  return {R"({"a": [NaN, -Infinity, -1, 2.5e3, 18446744073709551615], "b": "\" \u00e9\ud83d\ude00", "a": {"c": null}})",
          testing::read_file(TINYML_SOURCE_DIR "/tests/fixtures/tfjs/saved_adam/model.json")};
}

inline Seeds csv_seeds() {
  const std::string sample = testing::read_file(TINYML_SOURCE_DIR "/examples/data/pendulum.csv");
  const std::string start = sample.substr(0, sample.find('\n', 150) + 1);
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string_view("a\tb\r\n1\t0\r\n")) utf16 += {c, '\0'};
  return {start,
          detail::gzip_compress(start),
          utf16,
          "\xEF\xBB\xBFTitle;;\r\n\r\n\"a\";\"b\"\"\n\";c\r\n1,5; \"2\" ;true\r\n;;\r\n-1e3;NA;+0\r\n",
          "sep=|\n# note\n1|0\n0|1",
          "1 0  1\n0 1 1\n"};
}

inline Seeds safetensors_seeds() {
  const testing::TempDirectory folder;
  io::write_safetensors(folder.file("seed"),
                        {{"a", ones({2, 3})}, {"b/c", arange(3)}, {"flag", scalar(true)}, {"none", zeros({0, 2})}});
  return {testing::read_file(folder.file("seed"))};
}

inline Seeds keras_seeds() {
  Seeds seeds;
  for (const std::string_view ending : {"model.keras", "model.h5"}) {
    for (const std::filesystem::path& path : fixtures("", ending)) {
      const detail::keras::SavedFile file = detail::keras::open_saved_file(path);
      Config model = file.model;
      model.erase("compile_config");
      seeds.push_back(
          to_string(Config::object({{"keras", file.dialect.major}, {"model", model}, {"training", file.training}})));
    }
  }
  return seeds;
}

inline Seeds tfjs_seeds() {
  Seeds seeds;
  for (const std::filesystem::path& path : fixtures("tfjs", "model.json")) {
    Config json = detail::parse_json(testing::read_file(path));
    std::string shard;
    std::vector<Config> weights;
    for (const Config& group : json.at("weightsManifest").as_list()) {
      for (const Config& name : group.at("paths").as_list())
        shard += testing::read_file(path.parent_path() / name.as_string());
      for (const Config& weight : group.at("weights").as_list()) weights.push_back(weight);
    }
    json.set("weightsManifest",
             Config::list({Config::object({{"paths", Config::list({"weights.bin"})}, {"weights", weights}})}));
    seeds.push_back(to_string(json) + '\0' + shard);
  }
  return seeds;
}

inline Seeds onnx_seeds() {
  const testing::TempDirectory folder;
  Seeds seeds;
  for (const std::filesystem::path& path : fixtures("", "model.onnx")) {
    std::string bytes = testing::read_file(path);
    if (std::filesystem::exists(path.string() + ".data")) {
      detail::onnx::write_graph(detail::onnx::decode_model(bytes, path), folder.file("inline.onnx"));
      bytes = testing::read_file(folder.file("inline.onnx"));
    }
    seeds.push_back(bytes);
  }
  return seeds;
}

inline Seeds profile_seeds() {
  const Model model = Sequential(Input({.shape = {3}}), layers::Dense({.units = 2, .activation = Activation::relu}));
  Seeds seeds;
  for (Profiler profiler : {Profiler(model), Profiler::aggregate()}) {
    for (int step = 0; step < 2; ++step) {
      const Profiler::Step recording = profiler.record();
      static_cast<void>(model.predict_on_batch(ones({2, 3})));
    }
    profiler.annotate("dense", {.tags = {"first"}, .float_ops = 3});
    const std::string file = profiler.serialize();
    seeds.push_back(detail::gzip_expand(file.substr(file.find('\n') + 1)).value());
  }
  return seeds;
}

inline Seeds option_seeds() {
  return {R"(show_name_regexes ^(a|b+)*c{1,3}?[^\d[:alpha:]x-z]\.$,(?:\w*/){2,}.*)", "select micros,bytes,device",
          "output json:outfile=a.json", "max_depth 3", "account_displayed_op_only true"};
}

inline Seeds einsum_seeds() { return {"bij,bjk->bik", "...ij,...jk", "ii->i", "ab,bc,cd->da", "a...,a->..."}; }

}  // namespace tinyml::fuzz
