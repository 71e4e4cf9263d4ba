// The gradient of a convolution for its filter: the transposed patches times the output's gradient.
#include <algorithm>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/conv_widening.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/gemm/pack.hpp"

namespace tinyml::kernels {
namespace {

constexpr std::int64_t gradient_chunk_pixels = 160;

/// For a small filter. Each shard sums over its own pixels into a copy of its own, and reads the patches in place.
class SmallFilterGradient {
 public:
  SmallFilterGradient(const ConvShape& original, std::byte* scratch, Workers workers)
      : filter_size_(original.filter_size()),
        widening_(original, Widening::Lanes::filters),
        shape_(widening_.shape()),
        patches_(shape_, gradient_chunk_pixels),
        panels_(shape_.group_filters(), tile_shape()),
        workers_(workers),
        shards_(workers.shards_for(conv_nanoseconds(shape_), patches_.slices())),
        cursor_(scratch),
        line_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        element_offsets_(cursor_.take<std::int64_t>(shape_.patch_size())),
        padded_(cursor_.take<float>(shards_ * patches_.padded_floats())),
        packed_dy_(cursor_.take<float>(shards_ * packed_dy_floats())),
        partial_sums_(cursor_.take<float>(shards_ * partial_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* x, const float* dy, float* dfilter) const {
    patches_.write_line_offsets(line_offsets_);
    patches_.write_element_offsets(element_offsets_);
    workers_.run(shards_, [&](int shard) {
      float* const sums = partial_sums_ + shard * partial_floats();
      std::fill_n(sums, shape_.filter_size(), 0.0f);
      patches_.for_chunks(detail::shard_range(patches_.slices(), shard, shards_),
                          [&](const Patches::Chunk& chunk) { add_chunk(chunk, x, dy, sums, shard); });
    });
    std::fill_n(dfilter, filter_size_, 0.0f);
    for (int shard = 0; shard < shards_; ++shard)
      widening_.add_narrowed(partial_sums_ + shard * partial_floats(), dfilter);
  }

 private:
  [[nodiscard]] std::int64_t partial_floats() const { return round_up(shape_.filter_size(), 16); }
  [[nodiscard]] std::int64_t packed_dy_floats() const {
    return round_up(patches_.most_pixels() * panels_.padded_width(0), 16);
  }

  void add_chunk(const Patches::Chunk& chunk, const float* x, const float* dy, float* sums, int shard) const {
    const float* const source = patches_.source(x, chunk, padded_ + shard * patches_.padded_floats());
    const std::int64_t line = patches_.line_pixels(chunk.band.size());
    for (std::int64_t group = 0; group < shape_.groups; ++group) {
      const std::int64_t first_column = group * shape_.group_filters();
      const Matrix gradient = Matrix{dy, shape_.filters}.from(chunk.first_pixel, first_column);
      for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
        const float* weights = gradient.data;
        if (panels_.padded_width(panel) != shape_.filters || panels_.width(panel) != shape_.filters) {
          float* const packed = packed_dy_ + shard * packed_dy_floats();
          pack_panels(gradient, chunk.pixels, panels_, {panel, panel + 1}, packed);
          weights = packed;
        }
        float* const c = sums + first_column + panels_.start(panel);
        multiply_panel({.rows = shape_.patch_size(),
                        .columns = panels_.width(panel),
                        .segments = chunk.pixels / line,
                        .depth = line,
                        .a = source + group * shape_.group_channels(),
                        .a_rows = {element_offsets_},
                        .a_segments = {line_offsets_},
                        .a_step = patches_.pixel_step(),
                        .b = weights,
                        .b_step = panels_.padded_width(panel),
                        .c = c,
                        .c_rows = {.stride = shape_.filters},
                        .epilogue = {.addend = c}});
      }
    }
  }

  std::int64_t filter_size_;
  Widening widening_;
  const ConvShape& shape_;
  Patches patches_;
  Panels panels_;
  Workers workers_;
  int shards_;
  ScratchCursor cursor_;
  std::int64_t* line_offsets_;
  std::int64_t* element_offsets_;
  float* padded_;
  float* packed_dy_;
  float* partial_sums_;
};

/// A large filter is not worth copying, so each shard takes some of its rows, over all pixels. It goes through them in
/// bands, whose part of the patches it copies together: pixels with many channels would compete for the same cache
/// sets.
class LargeFilterGradient {
 public:
  LargeFilterGradient(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        patches_(shape, gradient_chunk_pixels),
        panels_(shape.filters, tile_shape()),
        workers_(workers),
        shards_(workers.shards_for(conv_nanoseconds(shape), divide_up(shape.patch_size(), band_rows))),
        cursor_(scratch),
        pixel_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        segment_offsets_(cursor_.take<std::int64_t>(shape.segments())),
        memory_(cursor_.take<float>(shards_ * shard_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* x, const float* dy, float* dfilter) const {
    patches_.write_pixel_offsets(pixel_offsets_);
    patches_.write_segment_offsets(segment_offsets_);
    workers_.run(shards_, [&](int shard) {
      float* const band = memory_ + shard * shard_floats();
      float* const packed_dy = band + band_floats();
      const IndexRange rows = detail::shard_range(shape_.patch_size(), shard, shards_, band_rows);
      patches_.for_chunks({0, patches_.slices()}, [&](const Patches::Chunk& chunk) {
        const float* const source = patches_.source(x, chunk, packed_dy + packed_dy_floats());
        pack_panels(Matrix{dy, shape_.filters}.from(chunk.first_pixel, 0), chunk.pixels, panels_, {0, panels_.count()},
                    packed_dy);
        for (std::int64_t row = rows.begin; row < rows.end; row += band_rows) {
          const IndexRange chosen{row, std::min(row + band_rows, rows.end)};
          copy_band(source, chunk.pixels, chosen, band);
          multiply(band, packed_dy, chunk, chosen.size(), dfilter + row * shape_.filters);
        }
      });
    });
  }

 private:
  static constexpr std::int64_t band_rows = tile_row_multiple;

  [[nodiscard]] std::int64_t band_floats() const { return round_up(patches_.most_pixels() * band_rows, 16); }
  [[nodiscard]] std::int64_t packed_dy_floats() const {
    return round_up(patches_.most_pixels() * panels_.padded_columns(), 16);
  }
  [[nodiscard]] std::int64_t shard_floats() const {
    return band_floats() + packed_dy_floats() + patches_.padded_floats();
  }

  void copy_band(const float* source, std::int64_t pixels, IndexRange rows, float* band) const {
    const std::int64_t segment_size = shape_.segment_size();
    for (std::int64_t row = rows.begin; row < rows.end;) {
      const std::int64_t count = std::min(segment_size - row % segment_size, rows.end - row);
      const float* const first = source + segment_offsets_[row / segment_size] + row % segment_size;
      for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
        std::copy_n(first + pixel_offsets_[pixel], count, band + pixel * band_rows + row - rows.begin);
      }
      row += count;
    }
  }

  void multiply(const float* band, const float* packed_dy, const Patches::Chunk& chunk, std::int64_t rows,
                float* sums) const {
    PanelProduct product{.rows = rows,
                         .depth = chunk.pixels,
                         .a = band,
                         .a_rows = {.stride = 1},
                         .a_step = band_rows,
                         .c_rows = {.stride = shape_.filters}};
    for (std::int64_t panel = 0; panel < panels_.count(); ++panel) {
      product.columns = panels_.width(panel);
      product.b = packed_dy + panels_.start(panel) * chunk.pixels;
      product.b_step = panels_.padded_width(panel);
      product.c = sums + panels_.start(panel);
      product.epilogue.addend = chunk.first_pixel == 0 ? nullptr : product.c;
      multiply_panel(product);
    }
  }

  const ConvShape& shape_;
  Patches patches_;
  Panels panels_;
  Workers workers_;
  int shards_;
  ScratchCursor cursor_;
  std::int64_t* pixel_offsets_;
  std::int64_t* segment_offsets_;
  float* memory_;
};

bool has_large_filter(const ConvShape& shape) {
  constexpr std::int64_t most_copied_floats = 64 * std::int64_t{1024};
  return shape.groups == 1 && shape.filter_size() > most_copied_floats;
}

}  // namespace

std::int64_t filter_gradient_scratch_bytes(const ConvShape& shape, Workers workers) {
  if (has_large_filter(shape)) return LargeFilterGradient(shape, nullptr, workers).scratch_bytes();
  return SmallFilterGradient(shape, nullptr, workers).scratch_bytes();
}

void conv_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers) {
  if (has_large_filter(shape)) return LargeFilterGradient(shape, scratch, workers).run(x, dy, dfilter);
  SmallFilterGradient(shape, scratch, workers).run(x, dy, dfilter);
}

}  // namespace tinyml::kernels
