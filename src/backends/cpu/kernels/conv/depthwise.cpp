#include "backends/cpu/kernels/conv/depthwise.hpp"

#include <algorithm>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/depthwise_lines.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {
namespace {

/// Walks the lines of the output, over the whole batch.
class DepthwiseWalk {
 public:
  DepthwiseWalk(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        workers_(workers),
        cursor_(scratch),
        rows_(cursor_.take<WindowRow>(workers.count() * rows_per_shard())),
        partial_sums_(cursor_.take<float>(workers.count() * partial_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }
  [[nodiscard]] std::int64_t image_lines() const { return shape_.axes[0].output * shape_.axes[1].output; }
  [[nodiscard]] std::int64_t lines() const { return shape_.batch * image_lines(); }
  [[nodiscard]] float* partial_sums(int shard) const { return partial_sums_ + shard * partial_floats(); }

  [[nodiscard]] int shards(std::int64_t items) const {
    const std::int64_t vectors = lines() * shape_.axes[2].output * divide_up(shape_.channels, tile_shape().lanes);
    return workers_.shards_for(TileShape::nanoseconds(2.0 * static_cast<double>(vectors * shape_.taps())), items);
  }

  /// Calls `visit(line, its offset in the output)`.
  template <typename Visitor>
  void for_lines(IndexRange chosen, int shard, const Visitor& visit) const {
    const auto& [depth, height, width] = shape_.axes;
    WindowRow* const rows = rows_ + shard * rows_per_shard();
    for (std::int64_t line = chosen.begin; line < chosen.end; ++line) {
      const std::int64_t image = line / image_lines();
      const std::int64_t top = line % height.output * height.stride - height.pad_before;
      const std::int64_t front = line / height.output % depth.output * depth.stride - depth.pad_before;
      std::size_t count = 0;
      for (std::int64_t i = 0; i < depth.window; ++i) {
        for (std::int64_t j = 0; j < height.window; ++j) {
          const std::int64_t z = front + i * depth.dilation;
          const std::int64_t y = top + j * height.dilation;
          if (z < 0 || z >= depth.input || y < 0 || y >= height.input) continue;
          rows[count++] = {((image * depth.input + z) * height.input + y) * width.input * shape_.channels,
                           (i * height.window + j) * width.window * shape_.channels};
        }
      }
      visit(DepthwiseLine{width, shape_.channels, {rows, count}}, line * width.output * shape_.channels);
    }
  }

 private:
  [[nodiscard]] std::int64_t rows_per_shard() const {
    return round_up(shape_.axes[0].window * shape_.axes[1].window, 8);
  }
  [[nodiscard]] std::int64_t partial_floats() const { return round_up(shape_.filter_size(), 16); }

  const ConvShape& shape_;
  Workers workers_;
  ScratchCursor cursor_;
  WindowRow* rows_;
  float* partial_sums_;
};

}  // namespace

std::int64_t depthwise_scratch_bytes(const ConvShape& shape, Workers workers) {
  return DepthwiseWalk(shape, nullptr, workers).scratch_bytes();
}

void convolve_depthwise(const ConvShape& shape, const float* x, const float* filter, float* y, const Epilogue& epilogue,
                        std::byte* scratch, Workers workers) {
  const DepthwiseWalk walk(shape, scratch, workers);
  const int shards = walk.shards(walk.lines());
  workers.run(shards, [&](int shard) {
    walk.for_lines(
        detail::shard_range(walk.lines(), shard, shards), shard,
        [&](const DepthwiseLine& line, std::int64_t at) { depthwise_line(line, x, filter, y + at, epilogue); });
  });
}

void depthwise_input_gradient(const ConvShape& shape, const float* dy, const float* filter, float* dx,
                              std::byte* scratch, Workers workers) {
  const DepthwiseWalk walk(shape, scratch, workers);
  const int shards = walk.shards(shape.batch);
  const std::int64_t image_floats = shape.input_pixels() * shape.channels;
  workers.run(shards, [&](int shard) {
    const IndexRange images = detail::shard_range(shape.batch, shard, shards);
    for (std::int64_t image = images.begin; image < images.end; ++image) {
      std::fill_n(dx + image * image_floats, image_floats, 0.0f);
      walk.for_lines(
          {image * walk.image_lines(), (image + 1) * walk.image_lines()}, shard,
          [&](const DepthwiseLine& line, std::int64_t at) { depthwise_line_to_input(line, dy + at, filter, dx); });
    }
  });
}

void depthwise_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter,
                               std::byte* scratch, Workers workers) {
  const DepthwiseWalk walk(shape, scratch, workers);
  const int shards = walk.shards(walk.lines());
  workers.run(shards, [&](int shard) {
    float* const sums = shard == 0 ? dfilter : walk.partial_sums(shard);
    std::fill_n(sums, shape.filter_size(), 0.0f);
    walk.for_lines(
        detail::shard_range(walk.lines(), shard, shards), shard,
        [&](const DepthwiseLine& line, std::int64_t at) { depthwise_line_to_filter(line, x, dy + at, sums); });
  });
  for (int shard = 1; shard < shards; ++shard) add_row(walk.partial_sums(shard), dfilter, shape.filter_size());
}

}  // namespace tinyml::kernels
