// The part of HDF5 that model files use: groups, text attributes and numeric datasets.
//
// Any thread may use it, whatever the library's build. It prints nothing and leaves the host's error handler as it was.
// It follows no link or storage that leads out of the file, and loads no filter plugin. Errors are FileErrors that
// name the entry; the caller adds the file's name.
#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

/// Entries are paths from the root, such as "layers/dense/vars/0"; the root itself is "".
class Hdf5File {
 public:
  [[nodiscard]] static Hdf5File open(const std::filesystem::path& path);
  [[nodiscard]] static Hdf5File open_bytes(std::string_view bytes);
  /// Fails at once unless `room` bytes can be written there, because the library does not survive a failed write.
  [[nodiscard]] static Hdf5File create(const std::filesystem::path& path, std::int64_t room);

  Hdf5File(Hdf5File&& other) noexcept;
  Hdf5File& operator=(Hdf5File&&) = delete;
  ~Hdf5File();

  /// From now on, the entries of `shard` are read as if they were in this file too.
  void add_shard(Hdf5File shard) { shards_.push_back(std::move(shard)); }

  [[nodiscard]] bool contains(const std::string& entry) const;
  [[nodiscard]] bool is_group(const std::string& entry) const;
  /// The names in a group, sorted.
  [[nodiscard]] std::vector<std::string> children(const std::string& group) const;
  /// An attribute that holds strings, or none if it is missing.
  [[nodiscard]] std::optional<std::vector<std::string>> texts(const std::string& group, const std::string& name) const;
  /// An attribute that holds one string.
  [[nodiscard]] std::optional<std::string> text(const std::string& group, const std::string& name) const;
  [[nodiscard]] Shape shape(const std::string& dataset) const;
  /// Converts from any integer or floating type, float16 and Keras's bfloat16 included.
  [[nodiscard]] Tensor read(const std::string& dataset, DType dtype) const;

  /// These make the groups that they need.
  void add_group(const std::string& group);
  void set_text(const std::string& group, const std::string& name, const std::string& value);
  void set_texts(const std::string& group, const std::string& name, std::span<const std::string> values);
  void write(const std::string& dataset, const Tensor& value);
  /// Makes a dataset with room for its values, which must be some, and returns where in the file they belong.
  [[nodiscard]] std::int64_t reserve(const std::string& dataset, const TensorSpec& spec);
  /// Ends the writing, and throws if the file is not whole.
  void close();

 private:
  explicit Hdf5File(std::int64_t id) : id_(id) {}

  [[nodiscard]] bool has_own(const std::string& entry) const;
  /// The first of this file and its shards that has the entry, or else this file.
  [[nodiscard]] const Hdf5File& file_with(const std::string& entry) const;

  std::int64_t id_;
  std::vector<Hdf5File> shards_;
  std::filesystem::path created_;                    // Empty unless it is being written.
  mutable std::unordered_set<std::string> checked_;  // Paths that are there, and lead through no link.
};

}  // namespace tinyml::detail
