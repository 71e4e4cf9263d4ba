// Winograd's F(4x4, 3x3).
#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/gemm/pack.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "backends/cpu/kernels/winograd/winograd_square_transforms.hpp"

namespace tinyml::kernels {
namespace {

constexpr std::int64_t filter_taps = 9;

/// The tiles of the output, over the whole batch.
class WinogradTiles {
 public:
  explicit WinogradTiles(const ConvShape& shape)
      : shape_(shape),
        down_(divide_up(shape.axes[1].output, winograd_outputs)),
        across_(divide_up(shape.axes[2].output, winograd_outputs)) {}

  [[nodiscard]] std::int64_t count() const { return shape_.batch * down_ * across_; }

  /// Calls `visit(index in the range, input window, output window)`.
  template <typename Visitor>
  void for_each(IndexRange range, const Visitor& visit) const {
    const auto& [depth, height, width] = shape_.axes;
    std::int64_t image = range.begin / (down_ * across_);
    std::int64_t top = range.begin / across_ % down_ * winograd_outputs;
    std::int64_t left = range.begin % across_ * winograd_outputs;
    for (std::int64_t i = 0; i < range.size(); ++i) {
      visit(i,
            ImageWindow{image * shape_.input_pixels() * shape_.channels, top - height.pad_before,
                        left - width.pad_before, height.input, width.input, shape_.channels},
            ImageWindow{image * shape_.output_pixels() * shape_.filters, top, left, height.output, width.output,
                        shape_.filters});
      left += winograd_outputs;
      if (left < width.output) continue;
      left = 0;
      top += winograd_outputs;
      if (top < height.output) continue;
      top = 0;
      ++image;
    }
  }

 private:
  const ConvShape& shape_;
  std::int64_t down_;
  std::int64_t across_;
};

std::int64_t padded_to_lanes(std::int64_t count) { return round_up(count, tile_shape().lanes); }
std::int64_t filter_point_floats(const ConvShape& shape) {
  return staggered(shape.channels * padded_to_lanes(shape.filters));
}

std::int64_t winograd_filter_floats(const ConvShape& shape) { return winograd_points * filter_point_floats(shape); }

double winograd_work(const ConvShape& shape, bool transforms_filter) {
  // What a vector of channels costs to transform, and a vector of the filter to transform or to fetch from afar.
  constexpr double input_work = 480;
  constexpr double output_work = 480;
  constexpr double depth_overhead = 5;
  const bool fills_caches = winograd_points * filter_point_floats(shape) > std::int64_t{1} << 20;
  const double filter_work = transforms_filter ? (fills_caches ? 1800 : 500) : (fills_caches ? 500 : 150);
  const auto channels = static_cast<double>(shape.channels);
  const auto channel_vectors = static_cast<double>(divide_up(shape.channels, tile_shape().lanes));
  const auto filter_vectors = static_cast<double>(divide_up(shape.filters, tile_shape().lanes));
  const double tile = winograd_points * (channels + depth_overhead) *
                          TileShape::work_across(divide_up(shape.filters, tile_shape().lanes)) +
                      input_work * channel_vectors + output_work * filter_vectors;
  return static_cast<double>(WinogradTiles(shape).count()) * tile + filter_work * channels * filter_vectors;
}

/// What the forward pass and the filter's gradient have in common: shards that each take blocks of tiles.
class WinogradBlocks {
 public:
  WinogradBlocks(const ConvShape& shape, std::int64_t most_tiles, Workers workers)
      : tiles_(shape),
        shards_(workers.shards_for(TileShape::nanoseconds(winograd_work(shape, false)), tiles_.count())),
        size_(std::min(most_tiles, divide_up(tiles_.count(), shards_))) {}

  [[nodiscard]] const WinogradTiles& tiles() const { return tiles_; }
  [[nodiscard]] int shards() const { return shards_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  template <typename Visitor>
  void for_blocks(int shard, const Visitor& visit) const {
    const IndexRange share = detail::shard_range(tiles_.count(), shard, shards_);
    const auto blocks = static_cast<int>(divide_up(share.size(), size_));
    // Whole register tiles, where that keeps the blocks within their size.
    const std::int64_t multiple = size_ % 6 == 0 ? 6 : 1;
    for (int block = 0; block < blocks; ++block) {
      const IndexRange part = detail::shard_range(share.size(), block, blocks, multiple);
      visit(IndexRange{share.begin + part.begin, share.begin + part.end}, block == 0);
    }
  }

 private:
  WinogradTiles tiles_;
  int shards_;
  std::int64_t size_;
};

class WinogradForward {
 public:
  WinogradForward(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        panels_(shape.filters, tile_shape()),
        blocks_(shape, most_tiles(shape), workers),
        row_floats_(padded_to_lanes(std::max(shape.channels, shape.filters))),
        point_floats_(staggered(blocks_.size() * row_floats_)),
        cursor_(scratch),
        zeros_(cursor_.take<float>(row_floats_)),
        points_(cursor_.take<float>(blocks_.shards() * shard_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }
  [[nodiscard]] static WinogradTile tile() { return {winograd_outputs, winograd_outputs}; }

  void run(const float* x, const float* filter, float* y, const Epilogue& epilogue, Workers workers) const {
    std::fill_n(zeros_, row_floats_, 0.0f);
    workers.run(blocks_.shards(), [&](int shard) {
      // Each point's sums take the place of the inputs of the point before it.
      float* const sums = points_ + shard * shard_floats();
      float* const inputs = sums + point_floats_;
      blocks_.for_blocks(shard, [&](IndexRange block, bool /*first*/) {
        blocks_.tiles().for_each(block, [&](std::int64_t i, const ImageWindow& in, const ImageWindow& /*out*/) {
          transform_input(x, in, zeros_, inputs + i * row_floats_, point_floats_);
        });
        multiply(inputs, filter, block.size(), sums);
        blocks_.tiles().for_each(block, [&](std::int64_t i, const ImageWindow& /*in*/, const ImageWindow& out) {
          transform_output(sums + i * row_floats_, point_floats_, out, y, epilogue);
        });
      });
    });
  }

 private:
  /// Few tiles keep their points in the nearest caches, but a filter from further away is worth using for longer.
  static std::int64_t most_tiles(const ConvShape& shape) {
    constexpr std::int64_t near_filter_floats = 64 * std::int64_t{1024};
    return winograd_filter_floats(shape) <= near_filter_floats ? tile_row_multiple : 2 * tile_row_multiple;
  }

  [[nodiscard]] std::int64_t shard_floats() const { return (winograd_points + 1) * point_floats_; }

  void multiply(const float* inputs, const float* filter, std::int64_t tiles, float* sums) const {
    const std::int64_t filter_floats = filter_point_floats(shape_);
    PanelProduct product{
        .rows = tiles, .depth = shape_.channels, .a_rows = {.stride = row_floats_}, .c_rows = {.stride = row_floats_}};
    for (std::int64_t point = 0; point < winograd_points; ++point) {
      for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
        product.columns = product.b_step = panels_.padded_width(panel);
        product.a = inputs + point * point_floats_;
        product.b = filter + point * filter_floats + panels_.start(panel) * shape_.channels;
        product.c = sums + point * point_floats_ + panels_.start(panel);
        product.prefetch = product.b + product.columns * shape_.channels;
        multiply_panel(product);
      }
    }
  }

  const ConvShape& shape_;
  Panels panels_;
  WinogradBlocks blocks_;
  std::int64_t row_floats_;
  std::int64_t point_floats_;
  ScratchCursor cursor_;
  float* zeros_;
  float* points_;
};

/// Each shard sums the filter's gradient over its own tiles, in the transformed domain.
class WinogradFilterGradient {
 public:
  WinogradFilterGradient(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        panels_(shape.filters, tile_shape()),
        blocks_(shape, 2 * tile_row_multiple, workers),
        x_row_(padded_to_lanes(shape.channels)),
        x_point_(staggered(blocks_.size() * x_row_)),
        dy_point_(staggered(blocks_.size() * panels_.padded_columns())),
        sum_point_(filter_point_floats(shape)),
        cursor_(scratch),
        zeros_(cursor_.take<float>(std::max(shape.channels, shape.filters))),
        points_(cursor_.take<float>(blocks_.shards() * shard_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* x, const float* dy, float* dfilter, Workers workers) const {
    std::fill_n(zeros_, std::max(shape_.channels, shape_.filters), 0.0f);
    const std::int64_t dy_row = panels_.padded_columns();
    workers.run(blocks_.shards(), [&](int shard) {
      float* const sums = points_ + shard * shard_floats();
      float* const inputs = sums + winograd_points * sum_point_;
      float* const gradients = inputs + winograd_points * x_point_;
      blocks_.for_blocks(shard, [&](IndexRange block, bool first) {
        blocks_.tiles().for_each(block, [&](std::int64_t i, const ImageWindow& in, const ImageWindow& out) {
          transform_input(x, in, zeros_, inputs + i * x_row_, x_point_);
          transform_output_gradient(dy, out, zeros_, gradients + i * dy_row, dy_point_);
        });
        multiply(inputs, gradients, block.size(), first, sums);
      });
      transform_filter_gradient(sums, sum_point_, shape_.channels * dy_row);
    });
    workers.for_ranges(filter_taps, 0.3 * static_cast<double>(sum_point_), [&](IndexRange taps) {
      for (std::int64_t tap = taps.begin; tap < taps.end; ++tap) {
        float* const total = points_ + tap * sum_point_;
        for (int shard = 1; shard < blocks_.shards(); ++shard)
          add_row(total + shard * shard_floats(), total, shape_.channels * dy_row);
        for (std::int64_t c = 0; c < shape_.channels; ++c) {
          std::copy_n(total + c * dy_row, shape_.filters, dfilter + (tap * shape_.channels + c) * shape_.filters);
        }
      }
    });
  }

 private:
  [[nodiscard]] std::int64_t shard_floats() const { return winograd_points * (sum_point_ + x_point_ + dy_point_); }

  void multiply(const float* inputs, const float* gradients, std::int64_t tiles, bool first, float* sums) const {
    const std::int64_t dy_row = panels_.padded_columns();
    PanelProduct product{.rows = shape_.channels,
                         .depth = tiles,
                         .a_rows = {.stride = 1},
                         .a_step = x_row_,
                         .b_step = dy_row,
                         .c_rows = {.stride = dy_row}};
    for (std::int64_t point = 0; point < winograd_points; ++point) {
      for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
        product.columns = panels_.padded_width(panel);
        product.a = inputs + point * x_point_;
        product.b = gradients + point * dy_point_ + panels_.start(panel);
        product.c = sums + point * sum_point_ + panels_.start(panel);
        product.epilogue.addend = first ? nullptr : product.c;
        multiply_panel(product);
      }
    }
  }

  const ConvShape& shape_;
  Panels panels_;
  WinogradBlocks blocks_;
  std::int64_t x_row_;
  std::int64_t x_point_;
  std::int64_t dy_point_;
  std::int64_t sum_point_;
  ScratchCursor cursor_;
  float* zeros_;
  float* points_;
};

std::optional<double> squares_work(const ConvShape& shape, bool transforms_filter) {
  const auto is_three = [](const ConvAxis& axis) { return axis.window == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (!is_three(shape.axes[1]) || !is_three(shape.axes[2])) return std::nullopt;
  return winograd_work(shape, transforms_filter);
}

std::int64_t transformed_square_filter_floats(const ConvShape& shape) {
  return plain_filter_floats(shape) + winograd_filter_floats(shape);
}

void winograd_filter(const ConvShape& shape, const float* filter, bool flipped, float* transformed, Workers workers) {
  const Panels panels(shape.filters, tile_shape());
  const std::int64_t point_floats = filter_point_floats(shape);
  const double panel_nanoseconds = 6 * static_cast<double>(shape.channels * panels.padded_width(0));
  workers.for_ranges(panels.count(), panel_nanoseconds, [&](IndexRange chosen) {
    for (std::int64_t panel = chosen.begin; panel < chosen.end; ++panel) {
      float* const first = transformed + plain_filter_floats(shape) + panels.start(panel) * shape.channels;
      for (std::int64_t tap = 0; tap < filter_taps; ++tap) {
        pack_filter_tap(shape, filter, flipped, tap, panels, panel, transformed, first + tap * point_floats);
      }
      transform_filter(first, point_floats, shape.channels * panels.padded_width(panel));
    }
  });
}

}  // namespace

constinit const WinogradMethod winograd_squares = make_winograd_method<WinogradForward, WinogradFilterGradient>(
    "squares", squares_work, transformed_square_filter_floats, winograd_filter);

}  // namespace tinyml::kernels
