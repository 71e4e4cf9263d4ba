// One entry point for each parser. Whatever its bytes, it must return or throw a tinyml::Error, soon and in little
// memory. libFuzzer drives them through fuzzer.cpp, and mutation_test.cpp does so briefly in the ordinary tests.
#pragma once
#include <algorithm>
#include <stdexcept>

#include "fuzz/mutations.hpp"
#include "fuzz/png_checksums.hpp"
#include "fuzz/seeds.hpp"
#include "io/keras/assemble.hpp"
#include "io/streams/byte_stream.hpp"
#include "profiler/query/name_pattern.hpp"
#include "support/json.hpp"
#include "support/load_budget.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::fuzz {

/// Low enough to keep each run short, and high enough for every seed.
inline constexpr FileLimits low_limits{.array_bytes = 4 << 20, .load_bytes = 32 << 20, .image_pixels = 1 << 20};

inline void require_property(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

inline std::string scratch_file(std::string_view name, std::string_view bytes) {
  static const testing::TempDirectory folder;
  std::filesystem::remove(folder.file(name));  // Some file systems flush a file that is truncated and written again.
  return folder.write(name, bytes);
}

inline void run_json(std::string_view bytes) {
  const std::string text = to_string(detail::parse_json(bytes));
  require_property(to_string(detail::parse_json(text)) == text, "JSON changes when it is written and read");
}

/// The file gives the same rows whole and as a stream.
inline void read_both_ways(const std::string& path, const io::CsvOptions& options = {}) {
  const Tensor whole = io::read_data(path, options);
  if (whole.rank() == 0 || whole.size() == 0 || whole.dim(0) > 1000) return;
  const Tensor streamed = io::stream_data(path, options).batch(whole.dim(0)).begin()->input();
  require_property(streamed.spec() == whole.spec() && detail::bytes_of(streamed) == detail::bytes_of(whole),
                   "a stream differs from the whole file");
}

inline void run_npy(std::string_view bytes) { read_both_ways(scratch_file("data.npy", bytes)); }
inline void run_idx(std::string_view bytes) { read_both_ways(scratch_file("data.idx", bytes)); }
inline void run_npz(std::string_view bytes) { static_cast<void>(io::read_npz(scratch_file("data.npz", bytes))); }

inline void run_csv(std::string_view bytes) {
  io::CsvOptions options{.dtype = static_cast<DType>(bytes.size() % 3 == 0 ? bytes.size() / 3 % 6 : 4)};
  if (bytes.size() % 2 == 0) options.missing_value = 0;
  if (bytes.size() % 5 == 0) options.columns = {-1, 0};
  read_both_ways(scratch_file("data.csv", bytes), options);
}

inline void run_safetensors(std::string_view bytes) {
  static_cast<void>(io::read_safetensors(scratch_file("data.safetensors", bytes)));
}

inline void run_image(std::string_view bytes) {
  const auto mode = static_cast<io::ColorMode>(bytes.size() % 4);
  const Tensor image = io::decode_image(std::as_bytes(std::span(bytes)), {.color_mode = mode});
  require_property(image.rank() == 3 && image.size() > 0, "an image has no pixels");
}

inline std::string mutate_png(std::string bytes, Dice& dice) {
  return with_png_checksums(mutate_bytes(std::move(bytes), dice));
}

inline void run_wav(std::string_view bytes) {
  const io::Audio audio = io::decode_audio(std::as_bytes(std::span(bytes)));
  require_property(audio.sample_rate > 0, "a sound has no rate");
  static_cast<void>(io::resample_audio(audio, 100));
}

/// A model that loads must also run, or throw. It is compiled only once an eager run has shown it to be small.
inline void run_loaded(const Model& model) {
  static_cast<void>(model.summary());
  Tensors inputs;
  {
    const detail::LoadBudget budget;
    for (TensorSpec spec : model.input_specs()) {
      for (int axis = 0; axis < spec.rank(); ++axis) {
        if (spec.shape[axis] == open_dim) spec.shape[axis] = axis == 0 ? 2 : 8;
      }
      inputs.push_back(ones(spec.shape, spec.dtype));
    }
    static_cast<void>(model.call_all(inputs));
  }
  static_cast<void>(model.predict_all_on_batch(inputs));
}

/// What a Keras file says of its model: {"keras": the major version, "model": ..., "training": ...}.
inline void run_keras(std::string_view bytes) {
  const Config saved = detail::parse_json(bytes);
  const int major = static_cast<int>(std::clamp<std::int64_t>(saved.at("keras").as_integer(), 1, 3));
  Model model;
  {
    const detail::LoadBudget budget;
    model = detail::keras::assemble_saved({saved.at("model"), saved.at("training"), {major}}).layer.as<Model>();
  }
  run_loaded(model);
}

/// A model.json, a null byte, and the one shard "weights.bin".
inline void run_tfjs(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  scratch_file("weights.bin", bytes.substr(std::min(end + 1, bytes.size())));
  run_loaded(load_model(std::filesystem::path(scratch_file("model.json", bytes.substr(0, end))).parent_path()));
}

inline void run_onnx(std::string_view bytes) {
  // Anything else would go to the reader of another format.
  if (!bytes.starts_with('\x08')) throw FileError("it does not start as ONNX does");
  run_loaded(load_model(scratch_file("model.onnx", bytes)));
}

inline void run_tflite(std::string_view bytes) {
  if (bytes.size() < 8 || bytes.substr(4, 4) != "TFL3") throw FileError("it does not start as a .tflite file does");
  run_loaded(load_model_from_bytes(std::as_bytes(std::span(bytes))));
}

/// What is inside the gzip stream, whose checksum would stop nearly every change.
inline void run_profile(std::string_view bytes) {
  const Profiler profiler = Profiler::deserialize("tinyml profile 2\n" + detail::gzip_compress(bytes));
  std::string text;
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    ProfileOptions options{.output = {.format = ProfileOutput::Format::json, .text = &text}};
    options.set("select", "params,float_ops,bytes,micros,occurrence,device,input_shapes,statistics,throughput");
    text = to_string(profiler.profile(view, options));
  }
  text = to_string(profiler.advise()) + profiler.html_report();
  for (const std::int64_t step : profiler.steps()) static_cast<void>(profiler.trace(step));
}

/// The name of an option, a space, and its value.
inline void run_profile_option(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find(' '), bytes.size());
  ProfileOptions options;
  options.set(bytes.substr(0, end), bytes.substr(std::min(end + 1, bytes.size())));
  static_cast<void>(to_string(options));
  static_cast<void>(detail::NamePattern("show", options.show_name_regexes).matches(bytes.substr(0, 64)));
}

inline void run_einsum(std::string_view bytes) {
  Tensors operands;
  for (std::string_view rest = bytes.substr(0, bytes.find('-'));;) {
    const std::string_view term = rest.substr(0, rest.find(','));
    operands.push_back(ones(Shape::filled(static_cast<int>(term.size() - std::ranges::count(term, '.') / 2), 2)));
    if (term.size() == rest.size()) break;
    rest.remove_prefix(term.size() + 1);
  }
  static_cast<void>(einsum(bytes, operands));
}

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  Seeds (*seeds)();
  Mutation mutate;  ///< It knows enough of the format to get past the first checks.
};

inline constexpr std::array<Target, 16> targets{
    {{"json", run_json, json_seeds, mutate_bytes},
     {"npy", run_npy, npy_seeds, mutate_bytes},
     {"npz", run_npz, npz_seeds, mutate_bytes},
     {"idx", run_idx, idx_seeds, mutate_bytes},
     {"csv", run_csv, csv_seeds, mutate_bytes},
     {"safetensors", run_safetensors, safetensors_seeds, mutate_safetensors},
     {"png", run_image, png_seeds, mutate_png},
     {"jpeg", run_image, jpeg_seeds, mutate_bytes},
     {"wav", run_wav, wav_seeds, mutate_bytes},
     {"keras", run_keras, keras_seeds, mutate_json},
     {"tfjs", run_tfjs, tfjs_seeds, mutate_json},
     {"onnx", run_onnx, onnx_seeds, mutate_protobuf},
     {"tflite", run_tflite, tflite_seeds, mutate_flatbuffer},
     {"profile", run_profile, profile_seeds, mutate_bytes},
     {"profile_option", run_profile_option, option_seeds, mutate_bytes},
     {"einsum", run_einsum, einsum_seeds, mutate_bytes}}};

/// Whether the target takes the input. Any exception but a tinyml::Error is a finding, and passes through.
inline bool accepts(const Target& target, std::string_view bytes) try {
  target.run(bytes);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace tinyml::fuzz
