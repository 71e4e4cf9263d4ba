// Which format a model's file has: by its content when it is read, and by its name when it is written.
#pragma once
#include <cstdint>
#include <filesystem>
#include <string_view>

namespace tinyml::detail {

enum class ModelFormat : std::uint8_t { keras3, keras2, tfjs, safetensors, onnx };

/// Any file that is not plainly of another format counts as `keras3`, whose reader tells Keras's formats apart and
/// says what is wrong with the rest.
[[nodiscard]] ModelFormat format_of_file(const std::filesystem::path& path);
[[nodiscard]] ModelFormat format_of_bytes(std::string_view start);

/// Whatever the case of its letters; `ending` is in lower case.
[[nodiscard]] bool has_ending(const std::filesystem::path& path, std::string_view ending);

/// They throw ValueError if the name asks for no format.
[[nodiscard]] ModelFormat format_for_model(const std::filesystem::path& path);
[[nodiscard]] ModelFormat format_for_weights(const std::filesystem::path& path);

}  // namespace tinyml::detail
