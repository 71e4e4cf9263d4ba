#include "io/arrays/shuffled_rows.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "data/source.hpp"
#include "platform/file.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/data_files.hpp"

namespace tinyml::detail {
namespace {

/// A random order of [0, count) that needs no table: a Feistel network over a power of four, applied again to any
/// result that is out of range.
class RowPermutation {
 public:
  RowPermutation(std::int64_t count, std::int64_t seed, std::int64_t pass)
      : count_(static_cast<std::uint64_t>(count)),
        half_bits_(std::max((static_cast<unsigned>(std::bit_width(count_)) + 1) / 2, 3U)),
        key_(ShuffleDraws(static_cast<std::uint64_t>(seed), pass).below(SIZE_MAX)) {}

  [[nodiscard]] std::int64_t operator()(std::int64_t index) const {
    constexpr std::uint64_t rounds = 8;
    const std::uint64_t half = std::uint64_t{1} << half_bits_;
    auto value = static_cast<std::uint64_t>(index);
    do {
      std::uint64_t left = value / half;
      std::uint64_t right = value % half;
      for (std::uint64_t round = 0; round < rounds; ++round)
        left = std::exchange(right, left ^ ShuffleDraws(key_ + round, static_cast<std::int64_t>(right)).below(half));
      value = left * half + right;
    } while (value >= count_);
    return static_cast<std::int64_t>(value);
  }

 private:
  std::uint64_t count_;
  unsigned half_bits_;
  std::uint64_t key_;
};

/// Bytes that are appended and then read in any order. Past a few megabytes they go to a file that has no name, and so
/// is gone however the process ends.
class SpilledBytes {
 public:
  explicit SpilledBytes(std::string name) : name_(std::move(name)) {}

  void append(std::string_view bytes) {
    constexpr std::size_t most_held_bytes = 4 << 20;
    if (held_.size() + bytes.size() > most_held_bytes) spill();
    held_ += bytes;
  }

  /// What one `append` has added.
  void read(std::int64_t position, std::span<std::byte> bytes) const {
    if (position >= spilled_) {
      held_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), static_cast<std::size_t>(position - spilled_));
    } else if (file_->read_at(position, bytes.data(), bytes.size()) != bytes.size()) {
      throw FileError("{}: the copy that is shuffled has been cut short", name_);
    }
  }

 private:
  void spill() {
    if (!file_) {
      file_.emplace(spill_folder(), File::Mode::nameless,
                    fmt::format("{}: cannot keep a copy to shuffle in '{}' (TMPDIR may name another folder)", name_,
                                spill_folder().string()));
    }
    file_->write(held_);
    spilled_ += std::ssize(held_);
    held_.clear();
  }

  std::string name_;
  std::optional<File> file_;
  std::int64_t spilled_ = 0;
  std::string held_;  // What follows the bytes in the file.
};

Dataset in_random_order(std::int64_t count, std::int64_t seed, const std::function<Example(std::int64_t)>& row_at) {
  const auto start = [=](std::int64_t pass) {
    return [=, order = RowPermutation(count, seed, pass), next = std::int64_t{0}](Example& example) mutable {
      if (next == count) return false;
      example = row_at(order(next++));
      return true;
    };
  };
  return Dataset::from_generator(start, count, "shuffled_file");
}

}  // namespace

Dataset shuffled_stored_rows(std::shared_ptr<ByteStream> stream, const ArrayHeader& header, std::int64_t seed) {
  const ArrayHeader row{.type = header.type, .shape = header.shape.slice(1)};
  const std::int64_t start = stream->position();
  return in_random_order(
      header.shape[0], seed,
      [row, start, stream = std::move(stream), mutex = std::make_shared<std::mutex>()](std::int64_t index) {
        const std::lock_guard guard(*mutex);
        stream->seek(start + index * row.shape.elements() * row.type.bytes);
        return Example{.inputs = {read_raw_array(*stream, row)}};
      });
}

Dataset shuffled_copy(const Dataset& rows, const std::string& name, std::int64_t seed) {
  const auto bytes = std::make_shared<SpilledBytes>(name);
  std::vector<std::pair<Tensors Example::*, TensorSpec>> parts;
  std::int64_t row_bytes = 0;
  std::int64_t count = 0;
  for (const Example& example : rows.pass(0)) {
    for (const auto role : example_roles) {
      for (const Tensor& tensor : example.*role) {
        bytes->append(bytes_of(tensor.contiguous()));
        if (count > 0) continue;
        parts.emplace_back(role, tensor.spec());
        row_bytes += tensor.spec().bytes();
      }
    }
    ++count;
  }
  return in_random_order(count, seed, [=](std::int64_t index) {
    Example example;
    std::int64_t position = index * row_bytes;
    for (const auto& [role, spec] : parts) {
      TensorBuilder tensor(spec.shape, spec.dtype);
      bytes->read(position, tensor.bytes());
      position += spec.bytes();
      (example.*role).push_back(std::move(tensor).build());
    }
    return example;
  });
}

}  // namespace tinyml::detail

tinyml::Dataset tinyml::io::shuffled_range(std::int64_t count, std::int64_t seed) {
  if (count < 0) throw ValueError("shuffled_range: the count must be at least 0, got {}", count);
  return detail::in_random_order(count, seed, [](std::int64_t index) { return Example{.inputs = {scalar(index)}}; });
}
