// Winograd's F(9 - r, r) along the width. At each of its eight points, what is left is a plain convolution along the
// height, and so a product whose rows overlap.
#include <algorithm>
#include <array>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/kernels/winograd/winograd.hpp"
#include "backends/cpu/kernels/winograd/winograd_row_transforms.hpp"

namespace tinyml::kernels {
namespace {

/// Of the output, in one block of strips.
constexpr std::int64_t most_block_rows = 4 * tile_row_multiple;

std::int64_t product_depth(const ConvShape& shape) { return shape.axes[1].window * shape.channels; }

/// A panel has all its points together, and each point has the taps along the height one after another.
std::int64_t row_filter_floats(const ConvShape& shape) {
  return row_points * product_depth(shape) * round_up(shape.filters, tile_shape().lanes);
}

/// Whether fetching the filter, or the sums of its gradient, from beyond the level-2 cache is a cost.
bool has_far_filter(const ConvShape& shape) { return row_filter_floats(shape) > 64 * std::int64_t{1024}; }

/// The strips of a block, on both sides of the convolution.
struct StripBlock {
  PixelStrips inputs;
  PixelStrips outputs;
  bool first;
  bool last;

  [[nodiscard]] std::int64_t strips() const { return static_cast<std::int64_t>(outputs.strips.size()); }
  [[nodiscard]] std::int64_t rows() const { return strips() * outputs.rows; }
  /// The outputs of one panel.
  [[nodiscard]] PixelStrips columns(std::int64_t count) const {
    PixelStrips part = outputs;
    part.channels = count;
    return part;
  }
};

/// Cuts the output into strips that are one tile wide, and deals out blocks of them.
class StripGrid {
 public:
  explicit StripGrid(const ConvShape& shape)
      : shape_(shape),
        pixels_(row_points + 1 - width().window),
        down_(divide_up(height().output, most_strip_rows)),
        rows_(divide_up(height().output, down_)),
        // A dilated tile takes every so many pixels, and the tiles that start between those follow it.
        across_(width().output / span() * width().dilation + std::min(width().output % span(), width().dilation)),
        block_strips_(std::min(count(), most_block_rows / (has_far_filter(shape) ? 1 : 2) / rows_)) {}

  [[nodiscard]] std::int64_t count() const { return shape_.batch * down_ * across_; }
  [[nodiscard]] std::int64_t pixels() const { return pixels_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t input_rows() const { return height().reach(rows_); }
  [[nodiscard]] std::int64_t block_strips() const { return block_strips_; }
  [[nodiscard]] std::int64_t block_rows() const { return block_strips_ * rows_; }

  /// For one point. A strip's rows have no gaps, so that a window's rows follow one another.
  [[nodiscard]] std::int64_t strip_input_floats() const { return input_rows() * shape_.channels; }
  [[nodiscard]] std::int64_t block_input_floats() const { return staggered(block_strips_ * strip_input_floats() + 16); }

  template <typename Visitor>
  void for_blocks(IndexRange chosen, const Visitor& visit) const {
    std::array<PixelStrip, most_block_rows> inputs;
    std::array<PixelStrip, most_block_rows> outputs;
    const auto blocks = static_cast<int>(divide_up(chosen.size(), block_strips_));
    Position position{chosen.begin / (down_ * across_), chosen.begin / across_ % down_ * rows_,
                      chosen.begin % across_ / width().dilation * span(), chosen.begin % across_ % width().dilation};
    for (int block = 0; block < blocks; ++block) {
      // Whole register tiles, where that keeps the blocks within their size.
      const IndexRange part = detail::shard_range(chosen.size(), block, blocks, block_strips_ % 12 == 0 ? 12 : 1);
      const auto count = static_cast<std::size_t>(part.size());
      for (std::size_t i = 0; i < count; ++i, advance(position)) {
        inputs[i] = input_strip(position);
        outputs[i] = output_strip(position);
      }
      visit(StripBlock{{{inputs.data(), count},
                        input_rows(),
                        row_points,
                        shape_.channels,
                        width().input * shape_.channels,
                        width().dilation * shape_.channels},
                       {{outputs.data(), count},
                        rows_,
                        pixels_,
                        shape_.filters,
                        width().output * shape_.filters,
                        width().dilation * shape_.filters},
                       block == 0,
                       block + 1 == blocks});
    }
  }

 private:
  static constexpr std::int64_t most_strip_rows = 16;

  struct Position {
    std::int64_t image;
    std::int64_t top;
    std::int64_t group;  ///< The first pixel of the tiles that interleave.
    std::int64_t phase;
  };

  [[nodiscard]] const ConvAxis& height() const { return shape_.axes[1]; }
  [[nodiscard]] const ConvAxis& width() const { return shape_.axes[2]; }
  [[nodiscard]] std::int64_t span() const { return pixels_ * width().dilation; }

  void advance(Position& at) const {
    if (++at.phase == width().dilation) at = {at.image, at.top, at.group + span(), 0};
    if (at.group + at.phase >= width().output) at = {at.image, at.top + rows_, 0, 0};
    if (at.top >= height().output) at = {at.image + 1, 0, 0, 0};
  }

  [[nodiscard]] PixelStrip input_strip(const Position& at) const {
    const std::int64_t top = at.top * height().stride - height().pad_before;
    const std::int64_t left = at.group + at.phase - width().pad_before;
    return {((at.image * height().input + top) * width().input + left) * shape_.channels,
            steps_inside(top, 1, input_rows(), height().input),
            steps_inside(left, width().dilation, row_points, width().input)};
  }

  [[nodiscard]] PixelStrip output_strip(const Position& at) const {
    const std::int64_t left = at.group + at.phase;
    return {((at.image * height().output + at.top) * width().output + left) * shape_.filters,
            steps_inside(at.top, 1, rows_, height().output),
            steps_inside(left, width().dilation, pixels_, width().output)};
  }

  const ConvShape& shape_;
  std::int64_t pixels_;
  std::int64_t down_;
  std::int64_t rows_;
  std::int64_t across_;
  std::int64_t block_strips_;
};

std::optional<double> rows_work(const ConvShape& shape, bool transforms_filter) {
  if (shape.axes[2].window >= row_points) return std::nullopt;
  // What a vector of channels costs to transform, and a vector of the filter to transform or to fetch from afar.
  constexpr double input_work = 80;
  constexpr double output_work = 80;
  constexpr std::int64_t depth_overhead = 6;
  const bool fills_caches = row_filter_floats(shape) > std::int64_t{1} << 20;
  const double filter_work = transforms_filter ? (fills_caches ? 300 : 110) : (fills_caches ? 100 : 33);
  const StripGrid grid(shape);
  const std::int64_t filter_vectors = divide_up(shape.filters, tile_shape().lanes);
  const double row = static_cast<double>(row_points * (product_depth(shape) + depth_overhead)) *
                         TileShape::work_across(filter_vectors) +
                     output_work * static_cast<double>(filter_vectors);
  const double strip =
      static_cast<double>(grid.rows()) * row +
      input_work * static_cast<double>(grid.input_rows() * divide_up(shape.channels, tile_shape().lanes));
  return static_cast<double>(grid.count()) * strip +
         filter_work * static_cast<double>(product_depth(shape) * filter_vectors);
}

/// The shards divide the strips. But a large filter with few strips is what takes the time to fetch, so then they
/// divide its panels, and each transforms all inputs.
class StripShards {
 public:
  StripShards(const ConvShape& shape, const StripGrid& grid, const Panels& panels, Workers workers)
      : strips_(grid.count()), panels_(panels.count()) {
    const double nanoseconds = TileShape::nanoseconds(rows_work(shape, false).value_or(0));
    by_panels_ = has_far_filter(shape) && strips_ <= grid.block_strips() * workers.count() &&
                 panels_ >= std::int64_t{3} * workers.count();
    count_ = workers.shards_for(nanoseconds, by_panels_ ? panels_ : strips_);
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool by_panels() const { return by_panels_; }
  [[nodiscard]] IndexRange strips(int shard) const {
    return by_panels_ ? IndexRange{0, strips_} : detail::shard_range(strips_, shard, count_);
  }
  [[nodiscard]] IndexRange panels(int shard) const {
    return by_panels_ ? detail::shard_range(panels_, shard, count_) : IndexRange{0, panels_};
  }

 private:
  std::int64_t strips_;
  std::int64_t panels_;
  bool by_panels_;
  int count_;
};

std::int64_t transformed_row_filter_floats(const ConvShape& shape) {
  return plain_filter_floats(shape) + row_filter_floats(shape);
}

void transform_row_filter(const ConvShape& shape, const float* filter, bool flipped, float* transformed,
                          Workers workers) {
  const Panels panels(shape.filters, tile_shape());
  const std::int64_t taps = shape.axes[2].window;
  const std::int64_t depth = product_depth(shape);
  float* const points = transformed + plain_filter_floats(shape);
  workers.for_ranges(panels.count(), 1.5 * static_cast<double>(depth * panels.padded_width(0)), [&](IndexRange chosen) {
    for (std::int64_t panel = chosen.begin; panel < chosen.end; ++panel) {
      const std::int64_t floats = shape.channels * panels.padded_width(panel);
      const std::int64_t point_step = depth * panels.padded_width(panel);
      for (std::int64_t row = 0; row < shape.axes[1].window; ++row) {
        float* const first = points + row_points * depth * panels.start(panel) + row * floats;
        for (std::int64_t tap = 0; tap < taps; ++tap)
          pack_filter_tap(shape, filter, flipped, row * taps + tap, panels, panel, transformed,
                          first + tap * point_step);
        const PixelStrip whole{0, {0, 1}, {0, taps}};
        evaluate_strips(first, {{&whole, 1}, 1, taps, floats, 0, point_step}, {first, point_step, 0});
      }
    }
  });
}

class RowsForward {
 public:
  RowsForward(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        grid_(shape),
        panels_(shape.filters, tile_shape()),
        shards_(shape, grid_, panels_, workers),
        cursor_(scratch),
        row_offsets_(cursor_.take<std::int64_t>(grid_.block_rows())),
        points_(cursor_.take<float>(shards_.count() * shard_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }
  [[nodiscard]] WinogradTile tile() const { return {1, grid_.pixels()}; }

  void run(const float* x, const float* filter, float* y, const Epilogue& epilogue, Workers workers) const {
    std::int64_t* next = row_offsets_;
    for (std::int64_t strip = 0; strip < grid_.block_strips(); ++strip) {
      for (std::int64_t row = 0; row < grid_.rows(); ++row)
        *next++ = strip * grid_.strip_input_floats() + row * shape_.axes[1].stride * shape_.channels;
    }
    workers.run(shards_.count(), [&](int shard) {
      const PointRows inputs{points_ + shard * shard_floats(), grid_.block_input_floats(), shape_.channels};
      const IndexRange chosen = shards_.panels(shard);
      grid_.for_blocks(shards_.strips(shard), [&](const StripBlock& block) {
        transform_strip_inputs(x, block.inputs, inputs);
        for (std::int64_t panel = chosen.begin; panel < chosen.end; ++panel) {
          const std::int64_t column = panels_.start(panel);
          const PointRows sums{inputs.data + row_points * inputs.point_step, sum_floats(), panels_.padded_width(panel)};
          multiply(inputs, filter + row_points * product_depth(shape_) * column, block.rows(), sums);
          combine_strips(sums, block.columns(panels_.width(panel)), y + column, epilogue.from(column, column));
        }
      });
    });
  }

 private:
  [[nodiscard]] std::int64_t sum_floats() const { return staggered(grid_.block_rows() * panels_.padded_width(0)); }
  [[nodiscard]] std::int64_t shard_floats() const { return row_points * (grid_.block_input_floats() + sum_floats()); }

  void multiply(const PointRows& inputs, const float* weights, std::int64_t rows, const PointRows& sums) const {
    const ConvAxis& height = shape_.axes[1];
    // Each pass takes some of the window's rows, whose weights stay in the level-1 cache.
    constexpr std::int64_t most_depth = 256;
    const std::int64_t pass_taps = height.dilation == 1 ? std::max<std::int64_t>(most_depth / shape_.channels, 1) : 1;
    const bool prefetches = has_far_filter(shape_);
    PanelProduct product{.rows = rows,
                         .columns = sums.row_step,
                         .a_rows = {row_offsets_},
                         .b_step = sums.row_step,
                         .c_rows = {.stride = sums.row_step}};
    for (std::int64_t point = 0; point < row_points; ++point) {
      product.c = sums.data + point * sums.point_step;
      for (std::int64_t tap = 0; tap < height.window; tap += pass_taps) {
        product.depth = std::min(pass_taps, height.window - tap) * shape_.channels;
        product.a = inputs.data + point * inputs.point_step + tap * height.dilation * shape_.channels;
        product.b = weights;
        weights += product.depth * product.b_step;
        product.prefetch = prefetches ? weights : nullptr;
        product.epilogue.addend = tap == 0 ? nullptr : product.c;
        multiply_panel(product);
      }
    }
  }

  const ConvShape& shape_;
  StripGrid grid_;
  Panels panels_;
  StripShards shards_;
  ScratchCursor cursor_;
  std::int64_t* row_offsets_;
  float* points_;
};

/// Each shard sums the filter's gradient over its own strips, at the points, and combines it after its last block.
class RowsFilterGradient {
 public:
  RowsFilterGradient(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        grid_(shape),
        panels_(shape.filters, tile_shape()),
        shards_(shape, grid_, panels_, workers),
        keeps_sums_(divide_up(grid_.count(), shards_.by_panels() ? 1 : shards_.count()) > grid_.block_strips()),
        cursor_(scratch),
        points_(cursor_.take<float>(shards_.count() * shard_floats())),
        partial_filters_(cursor_.take<float>(partial_count() * shape.filter_size())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* x, const float* dy, float* dfilter, Workers workers) const {
    workers.run(shards_.count(), [&](int shard) {
      float* const result =
          shard == 0 || shards_.by_panels() ? dfilter : partial_filters_ + (shard - 1) * shape_.filter_size();
      const PointRows inputs{points_ + shard * shard_floats(), grid_.block_input_floats(), shape_.channels};
      const IndexRange chosen = shards_.panels(shard);
      grid_.for_blocks(shards_.strips(shard), [&](const StripBlock& block) {
        transform_strip_inputs(x, block.inputs, inputs);
        const PointRows gradients{inputs.data + row_points * inputs.point_step, gradient_floats(), 0};
        float* sums = gradients.data + row_points * gradients.point_step;
        for (std::int64_t panel = chosen.begin; panel < chosen.end; ++panel) {
          const PointRows own{gradients.data, gradients.point_step, panels_.padded_width(panel)};
          evaluate_strips(dy + panels_.start(panel), block.columns(panels_.width(panel)), own);
          for (std::int64_t tap = 0; tap < shape_.axes[1].window;
               ++tap, sums += keeps_sums_ ? row_points * sum_floats() : 0) {
            const PointRows totals{sums, sum_floats(), own.row_step};
            multiply(inputs, own, block, tap, totals);
            if (block.last)
              combine(totals, panel, result + tap * shape_.axes[2].window * shape_.channels * shape_.filters);
          }
        }
      });
    });
    if (partial_count() == 0) return;
    workers.for_ranges(
        shape_.filter_size(), 0.15 * static_cast<double>(partial_count()),
        [&](IndexRange part) {
          for (std::int64_t i = 0; i < partial_count(); ++i)
            add_row(partial_filters_ + i * shape_.filter_size() + part.begin, dfilter + part.begin, part.size());
        },
        16);
  }

 private:
  [[nodiscard]] std::int64_t partial_count() const { return shards_.by_panels() ? 0 : shards_.count() - 1; }
  [[nodiscard]] std::int64_t gradient_floats() const { return staggered(grid_.block_rows() * panels_.padded_width(0)); }
  /// For one point, panel and row of the window.
  [[nodiscard]] std::int64_t sum_floats() const { return staggered(shape_.channels * panels_.padded_width(0)); }
  [[nodiscard]] std::int64_t shard_floats() const {
    const std::int64_t panels = divide_up(panels_.count(), shards_.by_panels() ? shards_.count() : 1);
    const std::int64_t sums = keeps_sums_ ? panels * shape_.axes[1].window : 1;
    return row_points * (grid_.block_input_floats() + gradient_floats() + sums * sum_floats());
  }

  void multiply(const PointRows& inputs, const PointRows& gradients, const StripBlock& block, std::int64_t tap,
                const PointRows& sums) const {
    const ConvAxis& height = shape_.axes[1];
    const bool flat = grid_.rows() == 1;
    PanelProduct product{.rows = shape_.channels,
                         .columns = sums.row_step,
                         .segments = flat ? 1 : block.strips(),
                         .depth = flat ? block.strips() : grid_.rows(),
                         .a_rows = {.stride = 1},
                         .a_segments = {.stride = grid_.strip_input_floats()},
                         .a_step = flat ? grid_.strip_input_floats() : height.stride * shape_.channels,
                         .b_step = gradients.row_step,
                         .c_rows = {.stride = sums.row_step}};
    for (std::int64_t point = 0; point < row_points; ++point) {
      product.a = inputs.data + point * inputs.point_step + tap * height.dilation * shape_.channels;
      product.b = gradients.data + point * gradients.point_step;
      product.c = sums.data + point * sums.point_step;
      product.epilogue.addend = block.first ? nullptr : product.c;
      multiply_panel(product);
    }
  }

  void combine(const PointRows& sums, std::int64_t panel, float* window_row) const {
    const std::int64_t taps = shape_.axes[2].window;
    const PixelStrip whole{panels_.start(panel), {0, shape_.channels}, {0, taps}};
    combine_strips(
        sums,
        {{&whole, 1}, shape_.channels, taps, panels_.width(panel), shape_.filters, shape_.channels * shape_.filters},
        window_row, {});
  }

  const ConvShape& shape_;
  StripGrid grid_;
  Panels panels_;
  StripShards shards_;
  bool keeps_sums_;  ///< From one block to the next. Otherwise all panels take turns in the same memory.
  ScratchCursor cursor_;
  float* points_;
  float* partial_filters_;
};

}  // namespace

constinit const WinogradMethod winograd_rows = make_winograd_method<RowsForward, RowsFilterGradient>(
    "rows", rows_work, transformed_row_filter_floats, transform_row_filter);

}  // namespace tinyml::kernels
