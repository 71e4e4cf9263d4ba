// Convolution as a product of patches and filter.
#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels/arrays/energies.hpp"
#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/conv_widening.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/gemm/gemm.hpp"

namespace tinyml::kernels {
namespace {

GemmSizes pointwise_sizes(const ConvShape& shape) {
  return {shape.batch * shape.output_pixels(), shape.channels, shape.filters};
}

class ForwardConv {
 public:
  ForwardConv(const ConvShape& original, bool filter_is_packed, std::byte* scratch, Workers workers)
      : original_(original),
        widening_(original, Widening::Lanes::filters),
        shape_(widening_.shape()),
        patches_(shape_, chunk_pixels(shape_)),
        panels_(shape_.group_filters(), tile_shape()),
        workers_(workers),
        shards_(workers.shards_for(conv_nanoseconds(shape_), patches_.slices())),
        cursor_(scratch),
        pixel_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        segment_offsets_(cursor_.take<std::int64_t>(shape_.segments())),
        wide_bias_(cursor_.take<float>(shape_.filters)),
        padded_(cursor_.take<float>(shards_ * patches_.padded_floats())),
        finite_(cursor_.take<float>(shards_ * finite_floats())),
        wide_filter_(cursor_.take<float>(filter_is_packed ? 0 : widening_.filter_floats())),
        packed_filter_(cursor_.take<float>(filter_is_packed ? 0 : shape_.groups * packed_group_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  [[nodiscard]] const float* pack(const float* filter) const {
    pack_filter(original_, filter, packed_filter_, wide_filter_, workers_);
    return packed_filter_;
  }

  void run(const float* x, const float* packed_filter, float* y, Epilogue epilogue) const {
    patches_.write_pixel_offsets(pixel_offsets_);
    patches_.write_segment_offsets(segment_offsets_);
    if (epilogue.bias != nullptr && widening_.pixels() > 1) {
      for (std::int64_t i = 0; i < shape_.filters; ++i) wide_bias_[i] = epilogue.bias[i % original_.filters];
      epilogue.bias = wide_bias_;
    }
    workers_.run(shards_, [&](int shard) {
      patches_.for_chunks(detail::shard_range(patches_.slices(), shard, shards_), [&](const Patches::Chunk& chunk) {
        const float* const source = patches_.source(x, chunk, padded_ + shard * patches_.padded_floats());
        if (const std::int64_t span = patches_.span(chunk.images, chunk.band.size());
            widening_.pixels() > 1 && !surely_finite(source, span)) {
          float* const finite = finite_ + shard * finite_floats();
          std::transform(source, source + span, finite, finite_or_zero);
          const std::int64_t offset = chunk.first_pixel * shape_.filters;
          multiply(finite, chunk.pixels, packed_filter, y + offset, epilogue.from(offset, 0));
          return replace_not_finite(source, chunk.pixels, packed_filter, y + offset, epilogue.from(offset, 0));
        }
        for (std::int64_t group = 0; group < shape_.groups; ++group) {
          const std::int64_t column = group * shape_.group_filters();
          const std::int64_t offset = chunk.first_pixel * shape_.filters + column;
          multiply(source + group * shape_.group_channels(), chunk.pixels,
                   packed_filter + group * packed_group_floats(), y + offset, epilogue.from(offset, column));
        }
      });
    });
  }

 private:
  /// A chunk's input stays in the level-2 cache while the filter's panels pass over it.
  static std::int64_t chunk_pixels(const ConvShape& shape) {
    constexpr std::int64_t chunk_floats = 48 * std::int64_t{1024};
    const std::int64_t floats_per_pixel = shape.channels * shape.axes[1].stride * shape.axes[2].stride + shape.filters;
    return std::clamp<std::int64_t>(chunk_floats / floats_per_pixel, 4 * tile_row_multiple, 1024);
  }

  [[nodiscard]] std::int64_t packed_group_floats() const { return shape_.patch_size() * panels_.padded_columns(); }

  [[nodiscard]] std::int64_t finite_floats() const {
    return widening_.pixels() > 1 ? round_up(patches_.longest_span(), 16) : 0;
  }

  /// One column of a wide pixel, summed over the inputs in its own window that are not finite. It is 0 without any.
  [[nodiscard]] float sum_not_finite(const float* patch, const float* filter, std::int64_t column) const {
    std::int64_t panel = 0;
    while (panels_.start(panel + 1) <= column) ++panel;
    const float* const weights = filter + panels_.start(panel) * (shape_.patch_size() - 1) + column;
    const std::int64_t first = column / original_.filters * widening_.shift();
    const std::int64_t end = first + original_.segment_size();
    float sum = 0;
    for (std::int64_t segment = 0, segments = shape_.segments(); segment < segments; ++segment) {
      const float* const x = patch + segment_offsets_[segment];
      for (std::int64_t i = first; i < end && !std::isnan(sum); ++i) {
        if (!std::isfinite(x[i]))
          sum += x[i] * weights[(segment * shape_.segment_size() + i) * panels_.padded_width(panel)];
      }
    }
    return sum;
  }

  /// Writes the outputs of wide pixels that are NaN or infinite. The finite terms make no difference to those.
  void replace_not_finite(const float* source, std::int64_t pixels, const float* filter, float* y,
                          const Epilogue& epilogue) const {
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (std::int64_t first = 0; first < shape_.filters; first += original_.filters) {
        for (std::int64_t column = first; column < first + original_.filters; ++column) {
          const float sum = sum_not_finite(source + pixel_offsets_[pixel], filter, column);
          if (sum == 0) break;
          const std::int64_t at = pixel * shape_.filters + column;
          y[at] = epilogue.apply(sum, at, column);
        }
      }
    }
  }

  void multiply(const float* source, std::int64_t pixels, const float* filter, float* y,
                const Epilogue& epilogue) const {
    constexpr std::int64_t most_panel_floats = 48 * std::int64_t{1024};
    const std::int64_t segments = shape_.segments();
    const std::int64_t depth = shape_.segment_size();
    const std::int64_t pass_segments = std::max<std::int64_t>(most_panel_floats / (depth * panels_.padded_width(0)), 1);
    for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
      const std::int64_t column = panels_.start(panel);
      const std::int64_t width = panels_.padded_width(panel);
      for (std::int64_t first = 0; first < segments; first += pass_segments) {
        const std::int64_t count = std::min(pass_segments, segments - first);
        const float* const weights = filter + column * shape_.patch_size() + first * depth * width;
        multiply_panel({.rows = pixels,
                        .columns = panels_.width(panel),
                        .segments = count,
                        .depth = depth,
                        .a = source,
                        .a_rows = {pixel_offsets_},
                        .a_segments = {segment_offsets_ + first},
                        .b = weights,
                        .b_step = width,
                        .c = y + column,
                        .c_rows = {.stride = shape_.filters},
                        .epilogue = epilogue.for_pass(first == 0, first + count == segments, y).from(column, column),
                        .prefetch = panels_.count() > 1 ? weights + count * depth * width : nullptr});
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
  ScratchCursor cursor_;
  std::int64_t* pixel_offsets_;
  std::int64_t* segment_offsets_;
  float* wide_bias_;
  float* padded_;
  float* finite_;  ///< A chunk's input, with 0 for what is not finite.
  float* wide_filter_;
  float* packed_filter_;
};

}  // namespace

PackedFilterLayout packed_filter_layout(const ConvShape& shape) {
  const Widening widening(shape, Widening::Lanes::filters);
  const ConvShape& wide = widening.shape();
  return {wide.groups * wide.patch_size() * Panels(wide.group_filters(), tile_shape()).padded_columns(),
          widening.pixels(), widening.filter_floats()};
}

void pack_filter(const ConvShape& shape, const float* filter, float* packed, float* scratch, Workers workers) {
  const Widening widening(shape, Widening::Lanes::filters);
  const ConvShape& wide = widening.shape();
  const Matrix matrix{widening.widen_filter(filter, scratch), wide.filters};
  const Panels panels(wide.group_filters(), tile_shape());
  for (std::int64_t group = 0; group < wide.groups; ++group) {
    pack_matrix(matrix.from(0, group * wide.group_filters()), wide.patch_size(), panels,
                packed + group * wide.patch_size() * panels.padded_columns(), workers);
  }
}

std::int64_t convolve_scratch_bytes(const ConvShape& shape, bool filter_is_packed, Workers workers) {
  if (!shape.is_pointwise()) return ForwardConv(shape, filter_is_packed, nullptr, workers).scratch_bytes();
  return filter_is_packed ? 0 : gemm_scratch_floats(pointwise_sizes(shape), workers) * std::int64_t{sizeof(float)};
}

void convolve(const ConvShape& shape, const float* x, const float* filter, bool filter_is_packed, float* y,
              const Epilogue& epilogue, std::byte* scratch, Workers workers) {
  if (shape.is_pointwise()) {
    return gemm({pointwise_sizes(shape), {x, shape.channels}, {filter, shape.filters}, filter_is_packed, y, epilogue},
                reinterpret_cast<float*>(scratch), workers);
  }
  const ForwardConv conv(shape, filter_is_packed, scratch, workers);
  conv.run(x, filter_is_packed ? filter : conv.pack(filter), y, epilogue);
}

}  // namespace tinyml::kernels
