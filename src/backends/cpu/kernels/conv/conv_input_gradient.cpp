// The gradient of a convolution for its input: each output pixel times the transposed filter is added onto its patch.
// That takes no more multiply-adds than the forward pass, whatever the stride and the padding. With few filters those
// sums are too short to pay for their stores, and dy is convolved with the flipped filter instead.
#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/arrays/energies.hpp"
#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/conv_widening.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/gemm/gemm.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"

namespace tinyml::kernels {
namespace {

GemmSizes pointwise_gradient_sizes(const ConvShape& shape) {
  return {shape.batch * shape.output_pixels(), shape.filters, shape.channels};
}

bool is_better_reversed(const ConvShape& shape) {
  const ConvShape back = reversed(shape);
  if (shape.groups != 1 ||
      std::ranges::any_of(back.axes, [](const ConvAxis& axis) { return axis.stride != 1 || axis.pad_before < 0; }))
    return false;
  constexpr std::int64_t work_per_store = 8;
  const std::int64_t pixel_work =
      shape.segments() * divide_up(shape.segment_size(), tile_shape().lanes) * (shape.filters + work_per_store);
  const double scattering = TileShape::nanoseconds(static_cast<double>(shape.batch * shape.output_pixels()) *
                                                   static_cast<double>(pixel_work));
  return conv_nanoseconds(back) + static_cast<double>(shape.filter_size()) < scattering;
}

std::int64_t flipped_filter_bytes(const ConvShape& shape) {
  return round_up(shape.filter_size(), 16) * std::int64_t{sizeof(float)};
}

void convolve_reversed(const ConvShape& shape, const float* dy, const float* filter, const float* gate, float* dx,
                       std::byte* scratch, Workers workers) {
  float* const flipped = reinterpret_cast<float*>(scratch);
  float* next = flipped;
  for (std::int64_t tap = shape.taps(); tap-- > 0;) {
    for (std::int64_t k = 0; k < shape.filters; ++k) {
      for (std::int64_t c = 0; c < shape.channels; ++c)
        *next++ = filter[(tap * shape.channels + c) * shape.filters + k];
    }
  }
  convolve(reversed(shape), dy, flipped, false, dx, {.gate = gate}, scratch + flipped_filter_bytes(shape), workers);
}

bool is_tiled_by_windows(const ConvAxis& axis) {
  return axis.window == axis.stride && axis.dilation == 1 && axis.pad_before == 0 &&
         axis.output * axis.stride == axis.input;
}

/// Patches overlap, so a shard takes whole images.
class InputGradient {
 public:
  InputGradient(const ConvShape& original, std::byte* scratch, Workers workers)
      : original_(original),
        widening_(original, Widening::Lanes::patch),
        shape_(widening_.shape()),
        patches_(shape_, std::max(shape_.output_pixels(), run_pixels)),
        panels_(shape_.segment_size(), tile_shape()),
        workers_(workers),
        shards_(workers.shards_for(conv_nanoseconds(shape_), shape_.batch)),
        writes_once_(std::ranges::all_of(shape_.axes, is_tiled_by_windows)),
        cursor_(scratch),
        dy_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        patch_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        segment_offsets_(cursor_.take<std::int64_t>(shape_.segments())),
        padded_(cursor_.take<float>(shards_ * patches_.padded_floats())),
        finite_(cursor_.take<float>(shards_ * finite_floats())),
        wide_filter_(cursor_.take<float>(widening_.filter_floats())),
        packed_filter_(cursor_.take<float>(shape_.groups * shape_.segments() * packed_segment_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* dy, const float* filter, const float* gate, float* dx) const {
    pack(filter);
    write_offsets();
    const std::int64_t image_slices = patches_.slices() / shape_.batch;
    workers_.run(shards_, [&](int shard) {
      const IndexRange images = detail::shard_range(shape_.batch, shard, shards_);
      patches_.for_chunks({images.begin * image_slices, images.end * image_slices}, [&](const Patches::Chunk& chunk) {
        run_chunk(chunk, dy + chunk.first_pixel * shape_.filters, filter, gate, dx, shard);
      });
    });
  }

 private:
  /// Pixels that go through all segments together, while their patches are in the level-1 cache.
  static constexpr std::int64_t run_pixels = 4 * tile_row_multiple;

  [[nodiscard]] std::int64_t packed_segment_floats() const { return shape_.group_filters() * panels_.padded_columns(); }

  [[nodiscard]] std::int64_t finite_floats() const { return widening_.pixels() > 1 ? run_pixels * shape_.filters : 0; }

  void pack(const float* filter) const {
    const Matrix matrix{widening_.widen_filter(filter, wide_filter_), shape_.filters};
    const std::int64_t segments = shape_.segments();
    workers_.for_ranges(
        shape_.groups * segments, 0.2 * static_cast<double>(packed_segment_floats()), [&](IndexRange range) {
          for (std::int64_t i = range.begin; i < range.end; ++i) {
            pack_panels(
                matrix.from(i % segments * shape_.segment_size(), i / segments * shape_.group_filters()).transposed(),
                shape_.group_filters(), panels_, {0, panels_.count()}, packed_filter_ + i * packed_segment_floats());
          }
        });
  }

  /// Orders the pixels so that the rows of one tile do not overlap: a load that straddles a recent store stalls.
  void write_offsets() const {
    patches_.write_segment_offsets(segment_offsets_);
    patches_.write_pixel_offsets(dy_offsets_);
    const std::int64_t apart = std::max<std::int64_t>(divide_up(shape_.segment_size(), patches_.pixel_step()), 1);
    const auto for_reordered = [&](const auto& visit) {
      std::int64_t position = 0;
      while (position < patches_.most_pixels()) {
        const std::int64_t first = position;
        const std::int64_t end = std::min(first + run_pixels, round_up(first + 1, shape_.output_pixels()));
        for (std::int64_t phase = 0; phase < apart; ++phase) {
          for (std::int64_t pixel = first + phase; pixel < end; pixel += apart) visit(position++, pixel);
        }
      }
    };
    for_reordered([&](std::int64_t position, std::int64_t pixel) { patch_offsets_[position] = dy_offsets_[pixel]; });
    for_reordered([&](std::int64_t position, std::int64_t pixel) { dy_offsets_[position] = pixel * shape_.filters; });
  }

  void run_chunk(const Patches::Chunk& chunk, const float* dy, const float* filter, const float* gate, float* dx,
                 int shard) const {
    const std::int64_t image_floats = shape_.input_pixels() * shape_.channels;
    const std::int64_t first = chunk.image * image_floats;
    const std::int64_t count = chunk.images * image_floats;
    if (!writes_once_) std::fill_n(dx + first, count, 0.0f);
    if (!shape_.is_padded()) {
      scatter(dy, chunk.pixels, filter, dx + first, shard);
      if (gate != nullptr) copy_gated(dx + first, gate + first, dx + first, count);
      return;
    }
    float* const padded = padded_ + shard * patches_.padded_floats();
    std::fill_n(padded, patches_.padded_floats(), 0.0f);
    scatter(dy, chunk.pixels, filter, padded, shard);
    patches_.for_unpadded_runs(chunk, [&](std::int64_t from, std::int64_t to, std::int64_t length) {
      if (gate != nullptr) return copy_gated(padded + from, gate + to, dx + to, length);
      std::copy_n(padded + from, length, dx + to);
    });
  }

  void scatter(const float* dy, std::int64_t pixels, const float* filter, float* target, int shard) const {
    const bool plain = widening_.pixels() == 1 || surely_finite(dy, pixels * shape_.filters);
    for (std::int64_t first = 0; first < pixels; first += run_pixels) {
      const IndexRange run{first, std::min(first + run_pixels, pixels)};
      if (plain) {
        scatter_run(dy, {dy_offsets_ + first}, run, target);
        continue;
      }
      float* const finite = finite_ + shard * finite_floats();
      for (std::int64_t i = run.begin; i < run.end; ++i) {
        const float* const pixel = dy + dy_offsets_[i];
        std::transform(pixel, pixel + shape_.filters, finite + (i - first) * shape_.filters, finite_or_zero);
      }
      scatter_run(finite, {.stride = shape_.filters}, run, target);
      for (std::int64_t i = run.begin; i < run.end; ++i)
        add_not_finite(dy + dy_offsets_[i], filter, target + patch_offsets_[i]);
    }
  }

  void scatter_run(const float* dy, Offsets dy_rows, IndexRange run, float* target) const {
    const std::int64_t segments = shape_.segments();
    for (std::int64_t i = 0; i < shape_.groups * segments; ++i) {
      const std::int64_t group = i / segments;
      for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
        float* const c =
            target + segment_offsets_[i % segments] + group * shape_.group_channels() + panels_.start(panel);
        multiply_panel(
            {.rows = run.size(),
             .columns = panels_.width(panel),
             .depth = shape_.group_filters(),
             .a = dy + group * shape_.group_filters(),
             .a_rows = dy_rows,
             .b = packed_filter_ + i * packed_segment_floats() + panels_.start(panel) * shape_.group_filters(),
             .b_step = panels_.padded_width(panel),
             .c = c,
             .c_rows = {patch_offsets_ + run.begin},
             .epilogue = {.addend = writes_once_ ? nullptr : c}});
      }
    }
  }

  /// Adds each gradient of a wide pixel that is NaN or infinite to its own window.
  void add_not_finite(const float* dy, const float* filter, float* patch) const {
    const std::int64_t size = original_.segment_size();
    for (std::int64_t column = 0; column < shape_.filters; ++column) {
      if (std::isfinite(dy[column])) continue;
      const float* const weights = filter + column % original_.filters;
      for (std::int64_t segment = 0; segment < shape_.segments(); ++segment) {
        float* const sums = patch + segment_offsets_[segment] + column / original_.filters * widening_.shift();
        for (std::int64_t i = 0; i < size; ++i)
          sums[i] += dy[column] * weights[(segment * size + i) * original_.filters];
      }
    }
  }

  const ConvShape& original_;
  Widening widening_;
  const ConvShape& shape_;
  Patches patches_;
  Panels panels_;
  Workers workers_;
  int shards_;
  bool writes_once_;  ///< Each element of the result, so that there is nothing to add to.
  ScratchCursor cursor_;
  std::int64_t* dy_offsets_;
  std::int64_t* patch_offsets_;
  std::int64_t* segment_offsets_;
  float* padded_;
  float* finite_;  ///< A run of dy, with 0 for what is not finite.
  float* wide_filter_;
  float* packed_filter_;
};

}  // namespace

std::int64_t input_gradient_scratch_bytes(const ConvShape& shape, Workers workers) {
  if (shape.is_pointwise())
    return gemm_scratch_floats(pointwise_gradient_sizes(shape), workers) * std::int64_t{sizeof(float)};
  if (is_better_reversed(shape))
    return flipped_filter_bytes(shape) + convolve_scratch_bytes(reversed(shape), false, workers);
  return InputGradient(shape, nullptr, workers).scratch_bytes();
}

void conv_input_gradient(const ConvShape& shape, const float* dy, const float* filter, const float* gate, float* dx,
                         std::byte* scratch, Workers workers) {
  if (!shape.is_pointwise() && is_better_reversed(shape))
    return convolve_reversed(shape, dy, filter, gate, dx, scratch, workers);
  if (!shape.is_pointwise()) return InputGradient(shape, scratch, workers).run(dy, filter, gate, dx);
  gemm({pointwise_gradient_sizes(shape),
        {dy, shape.filters},
        Matrix{filter, shape.filters}.transposed(),
        false,
        dx,
        {.gate = gate}},
       reinterpret_cast<float*>(scratch), workers);
}

}  // namespace tinyml::kernels
