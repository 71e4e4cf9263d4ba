// How attention's work and scratch memory are cut into shards.
#pragma once
#include <algorithm>
#include <cstdint>

#include "backends/cpu/kernels/attention/attention.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {

/// One shard's scratch memory, which is linear in the number of keys.
struct AttentionMemory {
  static constexpr std::int64_t widest_vector = 16;
  static constexpr std::int64_t widest_panel = 4 * widest_vector;
  /// A block of scores stays in the level-1 cache. The gradient has two, of half as many keys.
  static constexpr std::int64_t block_keys = 6 * tile_row_multiple;

  // For each packed key.
  std::int64_t* positions = nullptr;
  std::uint32_t* key_words = nullptr;
  float* keys = nullptr;
  float* values = nullptr;
  float* key_gradients = nullptr;
  float* value_gradients = nullptr;
  // For one panel of queries.
  float* query_columns = nullptr;
  float* query_rows = nullptr;
  float* gradient_columns = nullptr;
  float* gradient_rows = nullptr;
  float* sums = nullptr;
  float* weights = nullptr;
  float* score_gradients = nullptr;

  /// Divides the memory at `start`, if any, and returns how many floats that takes.
  std::int64_t lay_out(const AttentionSizes& sizes, bool gradient, float* start) {
    std::int64_t used = 0;
    const auto take = [&](std::int64_t floats) {
      float* const part = start == nullptr ? nullptr : start + used;
      used += round_up(floats, widest_vector);
      return part;
    };
    const std::int64_t key_width = round_up(sizes.key_width, widest_vector);
    const std::int64_t value_width = round_up(sizes.value_width, widest_vector);
    positions = reinterpret_cast<std::int64_t*>(take(2 * sizes.keys));
    key_words = reinterpret_cast<std::uint32_t*>(take(sizes.keys));
    keys = take(sizes.keys * key_width);
    values = take(sizes.keys * value_width);
    query_columns = take(key_width * widest_panel);
    sums = take(std::max(key_width, value_width) * widest_panel);
    weights = take(block_keys / 2 * widest_panel);
    score_gradients = take(block_keys / 2 * widest_panel);  // Without a gradient, the rest of the weights.
    if (gradient) {
      key_gradients = take(sizes.keys * key_width);
      value_gradients = take(sizes.keys * value_width);
      query_rows = take(widest_panel * key_width);
      gradient_rows = take(widest_panel * value_width);
      gradient_columns = take(value_width * widest_panel);
    }
    return used;
  }
};

/// A shard takes whole key heads, counted over all examples. Where there are too few, `parts` shards share each one.
class AttentionPlan {
 public:
  AttentionPlan(const AttentionSizes& sizes, bool gradient, float* scratch, Workers workers)
      : sizes_(sizes),
        gradient_(gradient),
        scratch_(scratch),
        shard_floats_(AttentionMemory().lay_out(sizes, gradient, nullptr)),
        key_heads_(sizes.batch * sizes.key_heads) {
    const double pairs =
        static_cast<double>(sizes.batch * sizes.heads * sizes.queries) * static_cast<double>(sizes.keys + 16);
    const double multiply_adds =
        pairs * static_cast<double>(sizes.key_width + sizes.value_width + 8) * (gradient ? 2.5 : 1);
    const std::int64_t panels = sizes.group() * divide_up(sizes.queries, AttentionMemory::widest_panel);
    shards_ =
        workers.shards_for(TileShape::nanoseconds(multiply_adds / AttentionMemory::widest_vector), key_heads_ * panels);
    if (shards_ > key_heads_ && key_heads_ > 0) {
      parts_ = static_cast<int>(shards_ / key_heads_);
      shards_ = static_cast<int>(parts_ * key_heads_);
    }
  }

  [[nodiscard]] int shards() const { return shards_; }
  [[nodiscard]] int parts() const { return parts_; }
  [[nodiscard]] IndexRange key_heads(int shard) const {
    return detail::shard_range(key_heads_, shard / parts_, shards_ / parts_);
  }
  [[nodiscard]] std::int64_t scratch_floats() const { return shards_ * shard_floats_; }
  [[nodiscard]] AttentionMemory memory(int shard) const {
    AttentionMemory memory;
    memory.lay_out(sizes_, gradient_, scratch_ + shard * shard_floats_);
    return memory;
  }

 private:
  AttentionSizes sizes_;
  bool gradient_;
  float* scratch_;
  std::int64_t shard_floats_;
  std::int64_t key_heads_;
  int shards_ = 1;
  int parts_ = 1;
};

}  // namespace tinyml::kernels
