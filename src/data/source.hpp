// What a Dataset is made of, and the helpers that its sources and transformations share.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/scope_stack.hpp"
#include "tinyml/data/dataset.hpp"

namespace tinyml::detail {

/// The three lists of an Example, to treat them alike.
inline constexpr std::array<Tensors Example::*, 3> example_roles{&Example::inputs, &Example::targets,
                                                                 &Example::sample_weights};

/// Set on the thread of `Dataset::prefetch`, which must leave the thread pool to the step that it runs beside.
inline constinit thread_local bool reads_ahead = false;

/// The random choices of one pass of a shuffle: SplitMix64, which gives the same bits everywhere.
class ShuffleDraws {
 public:
  ShuffleDraws(std::uint64_t seed, std::int64_t pass) : state_(mix(mix(seed) + static_cast<std::uint64_t>(pass))) {}

  /// In [0, bound). The remainder's bias, bound / 2^64, is far too small to see.
  [[nodiscard]] std::size_t below(std::size_t bound) { return mix(state_ += 0x9E3779B97F4A7C15U) % bound; }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
  }

  std::uint64_t state_;
};

struct Shuffle {
  std::size_t buffer_size = 1;
  std::uint64_t seed = 0;
  bool each_pass = true;

  [[nodiscard]] ShuffleDraws draws(std::int64_t pass) const { return {seed, each_pass ? pass : 0}; }
};

/// Tensors in memory, read along their first axis. Shuffling and batching them needs no buffer of elements.
struct TensorSlices {
  Example tensors{};
  std::int64_t rows = 0;
  std::optional<Shuffle> shuffle{};
  std::int64_t batch_size = 0;  ///< 0 for single rows, without the first axis.
  bool drop_remainder = false;
};

class DataSource {
 public:
  using Start = std::function<Dataset::Generator(std::int64_t pass)>;

  /// `kind` names it in profiles, unless `site` has a name.
  [[nodiscard]] static Dataset make(std::string_view kind, Start start, std::int64_t cardinality,
                                    const CallSite& site = nowhere,
                                    std::shared_ptr<const TensorSlices> slices = nullptr);

  std::string phase;
  SourceLocation location;
  Start start;
  std::int64_t cardinality = Dataset::unknown;
  std::shared_ptr<const TensorSlices> slices;  ///< Set if the dataset is nothing more than these.
  mutable std::atomic<std::int64_t> loops{0};
};

[[nodiscard]] Dataset slice_tensors(TensorSlices slices);

/// The size of the first axis, which all tensors must share. Throws ShapeError, naming `who`.
[[nodiscard]] std::int64_t count_rows(std::string_view who, const Example& example);

[[nodiscard]] inline std::int64_t count_batches(std::int64_t rows, std::int64_t batch_size, bool drop_remainder) {
  return rows / batch_size + (rows % batch_size != 0 && !drop_remainder ? 1 : 0);
}

/// Copies the elements to row-major memory.
void copy_rows(const TensorView& source, std::byte* destination);

}  // namespace tinyml::detail
