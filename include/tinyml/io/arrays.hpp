// Array files: NumPy's .npy and .npz, and IDX. Every function throws FileError for a missing, cut-off or malformed
// file.
#pragma once
#include <filesystem>
#include <map>
#include <string>

#include "tinyml/data/dataset.hpp"

namespace tinyml::io {

/// Reads any version, byte order and axis order. Types that a Tensor lacks are widened: float16 to float32; int8, int16
/// and uint16 to int32; uint32 and uint64 to int64, with an error for a value that does not fit.
[[nodiscard]] Tensor read_npy(const std::filesystem::path& path);
/// Replaces the file atomically.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);
/// One element for each entry of the first axis, read as it is needed. Its memory does not depend on the file's size.
[[nodiscard]] Dataset stream_npy(const std::filesystem::path& path);

/// The arrays of a .npz file, compressed or not, by their names without ".npy".
[[nodiscard]] std::map<std::string, Tensor> read_npz(const std::filesystem::path& path);
/// One array, without reading the others.
[[nodiscard]] Tensor read_npz(const std::filesystem::path& path, const std::string& name);

/// Reads the format of MNIST, gzipped or not. Signed bytes and 16-bit integers are widened to int32.
[[nodiscard]] Tensor read_idx(const std::filesystem::path& path);
/// As `stream_npy`.
[[nodiscard]] Dataset stream_idx(const std::filesystem::path& path);

}  // namespace tinyml::io
