// How a recurrent kernel divides its work and its scratch memory.
#pragma once
#include <algorithm>
#include <cstdint>

#include "backends/cpu/kernels/recurrent/recurrent_gates.hpp"

namespace tinyml::kernels {

/// Hands out pieces of scratch memory. Without memory it only counts, so the code that lays it out also sizes it.
class ScratchCarver {
 public:
  explicit ScratchCarver(float* memory = nullptr) : memory_(memory) {}

  /// A cache line, and the widest vector.
  static constexpr std::int64_t line = 16;

  [[nodiscard]] float* floats(std::int64_t count) {
    float* const piece = memory_ == nullptr ? nullptr : memory_ + used_;
    used_ += round_up(count, line);
    return piece;
  }
  /// With a vector of slack after each row. The stride is an odd number of lines, so that the rows spread over all sets
  /// of the cache.
  [[nodiscard]] Rows<float> rows(std::int64_t count, std::int64_t width) {
    const std::int64_t stride = ((divide_up(width, line) + 1) | 1) * line;
    return {floats(count * stride), stride};
  }
  [[nodiscard]] float* strips(std::int64_t rows, std::int64_t columns) {
    return floats(rows * round_up(columns, line));
  }
  [[nodiscard]] std::int64_t used() const { return used_; }

 private:
  float* memory_;
  std::int64_t used_ = 0;
};

/// Usually each shard owns rows of the batch for all steps, with its own packed weights, and never waits for another.
/// Where the weights are large for the rows, there is one shard, whose workers divide the columns of each product.
struct RecurrentPlan {
  /// `sequences` are the items that shards divide, and `passes` counts the products as large as the forward ones.
  RecurrentPlan(const RecurrentShape& shape, std::int64_t sequences, double passes, Workers workers) {
    constexpr std::int64_t cached_floats = 64 * std::int64_t{1024};
    constexpr std::int64_t most_copied_floats = 16 * cached_floats;
    constexpr std::int64_t least_rows_for_large = 8;
    const std::int64_t weights = (shape.features + shape.units) * shape.columns();
    large = weights > cached_floats;
    const bool starved = large && shape.units * shape.columns() > cached_floats / 2 &&
                         sequences < least_rows_for_large * workers.count();
    if (!starved && weights <= most_copied_floats) {
      const double vector_products = static_cast<double>(shape.directions * shape.batch * shape.steps) *
                                     static_cast<double>(weights + 12 * shape.columns()) / 16;
      shards = workers.shards_for(TileShape::nanoseconds(passes * vector_products), sequences);
    }
    if (shards == 1 && large) inner = workers;
    constexpr std::int64_t least_streamed_floats = 8 * cached_floats;
    streams = inner.count() == 1 && shape.batch * shape.steps * (shape.features + shape.units) > least_streamed_floats;
    const std::int64_t most_rows = large ? 72 * std::int64_t{inner.count() > 1 ? 2 : 1} : 36;
    block_rows = std::clamp<std::int64_t>(std::min(divide_up(sequences, shards), shape.batch), 1, most_rows);
  }

  /// Calls `visit` for nearly equal blocks of at most `block_rows` rows.
  template <typename Visitor>
  void for_blocks(IndexRange rows, const Visitor& visit) const {
    constexpr std::int64_t tile_rows = 6;
    const auto count = static_cast<int>(divide_up(rows.size(), block_rows));
    for (int block = 0; block < count; ++block) {
      const IndexRange part = detail::shard_range(rows.size(), block, count, tile_rows);
      visit(IndexRange{rows.begin + part.begin, rows.begin + part.end});
    }
  }

  /// Calls `visit` on parts of [0, rows), for elementwise work on `width` floats of each.
  template <typename Visitor>
  void for_rows(std::int64_t rows, std::int64_t width, const Visitor& visit) const {
    constexpr double nanoseconds_per_float = 0.3;
    if (inner.count() == 1) return visit(IndexRange{0, rows});
    inner.for_ranges(rows, nanoseconds_per_float * static_cast<double>(width), visit);
  }

  int shards = 1;
  Workers inner{1};
  bool large = false;    ///< The weights do not stay in a core's level-2 cache.
  bool streams = false;  ///< The sequences do not stay in the cache either, so they are prefetched.
  std::int64_t block_rows = 1;
};

/// Some rows of the batch on their way through one direction. A `step` counts in the order taken.
struct RowBlock {
  const RecurrentProblem& problem;
  int direction;
  IndexRange rows;

  [[nodiscard]] const RecurrentProblem::Direction& side() const {
    return problem.directions[static_cast<std::size_t>(direction)];
  }
  [[nodiscard]] std::int64_t time(std::int64_t step) const {
    return side().reverse ? problem.shape.steps - 1 - step : step;
  }
  /// One step of a tensor [batch, steps, width].
  template <typename T>
  [[nodiscard]] Rows<T> in_sequence(T* data, std::int64_t step, std::int64_t width) const {
    return Rows<T>{data, problem.shape.steps * width}.from(rows.begin, time(step) * width);
  }
  template <typename T>
  [[nodiscard]] Rows<T> in_state(T* data) const {
    return Rows<T>{data, problem.shape.units}.from(rows.begin);
  }
  /// This direction's part of the output. Without `return_sequences` there is only the last step.
  template <typename T>
  [[nodiscard]] Rows<T> in_output(T* data, std::int64_t step) const {
    const std::int64_t width = problem.shape.directions * problem.shape.units;
    const Rows<T> all =
        problem.return_sequences ? in_sequence(data, step, width) : Rows<T>{data, width}.from(rows.begin);
    return all.from(0, direction * problem.shape.units);
  }
  template <typename T>
  [[nodiscard]] Rows<T> in_kept(T* data, std::int64_t step) const {
    const RecurrentShape& shape = problem.shape;
    return Rows<T>{data, shape.kept_width()}.from((direction * shape.steps + step) * shape.batch + rows.begin);
  }
  [[nodiscard]] bool has_output(std::int64_t step) const {
    return problem.return_sequences || step + 1 == problem.shape.steps;
  }

  /// Queues these steps of a tensor [batch, steps, width].
  void prefetch(PrefetchQueue& queue, const float* data, IndexRange steps, std::int64_t width) const {
    if (steps.size() <= 0) return;
    const Rows<const float> first = in_sequence(data, side().reverse ? steps.end - 1 : steps.begin, width);
    queue.add(first.data, rows.size(), steps.size() * width, first.stride);
  }
  void prefetch_output(PrefetchQueue& queue, const float* data, IndexRange steps) const {
    if (!problem.return_sequences) return;
    if (problem.shape.directions == 1) return prefetch(queue, data, steps, problem.shape.units);
    for (std::int64_t step = steps.begin; step < steps.end; ++step) {
      const Rows<const float> part = in_output(data, step);
      queue.add(part.data, rows.size(), problem.shape.units, part.stride);
    }
  }
  void prefetch_kept(PrefetchQueue& queue, const float* data, IndexRange steps) const {
    const std::int64_t width = problem.shape.kept_width();
    if (steps.size() > 0)
      queue.add(in_kept(data, steps.begin).data, steps.size(), rows.size() * width, problem.shape.batch * width);
  }

  [[nodiscard]] Rows<const bool> active(std::int64_t step) const { return in_sequence(problem.mask, step, 1); }
  /// Whether the mask leaves any row something to do in these steps.
  [[nodiscard]] bool has_work(IndexRange steps) const {
    if (problem.mask == nullptr) return true;
    for (std::int64_t step = steps.begin; step < steps.end; ++step) {
      for (std::int64_t row = 0; row < rows.size(); ++row) {
        if (*active(step)[row]) return true;
      }
    }
    return false;
  }
};

/// Says which rows give their state as their output, and which give zeros.
class OutputMask {
 public:
  static constexpr std::int64_t most_rows = 144;

  explicit OutputMask(const RowBlock& block) : block_(block) {
    if (!repeats()) return;
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      std::int64_t& first = first_active_[static_cast<std::size_t>(row)];
      for (first = 0; first < block.problem.shape.steps && !*block.active(first)[row];) ++first;
    }
  }

  [[nodiscard]] Rows<const bool> at(std::int64_t step) {
    if (!repeats()) return block_.active(step);
    for (std::size_t row = 0; row < static_cast<std::size_t>(block_.rows.size()); ++row) {
      started_[row] = first_active_[row] <= step;
    }
    return {started_.data(), 1};
  }

 private:
  [[nodiscard]] bool repeats() const { return block_.problem.mask != nullptr && !block_.problem.zero_output_for_mask; }

  const RowBlock& block_;
  std::array<std::int64_t, most_rows> first_active_;
  std::array<bool, most_rows> started_;
};

/// The forward pass with the batch in the vector lanes, for few units. It takes no mask or scale, and keeps nothing.
[[nodiscard]] bool suits_batch_lanes(const RecurrentShape& shape, std::int64_t rows);
[[nodiscard]] std::int64_t batch_lanes_scratch_floats(const RecurrentShape& shape);
void forward_in_batch_lanes(const RowBlock& block, const RecurrentOutputs& outputs, float* scratch);

}  // namespace tinyml::kernels
