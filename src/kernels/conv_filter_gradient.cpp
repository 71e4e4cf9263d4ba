// The gradient of a convolution for its filter: the transposed patches times the output's gradient.
#include <algorithm>

#include "kernels/conv_patches.hpp"
#include "kernels/conv_widening.hpp"
#include "kernels/convolution.hpp"
#include "kernels/pack.hpp"

namespace tinyml::kernels {
namespace {

/// For a small filter, each shard sums over its own pixels into a copy of its own. A large filter is not worth
/// copying, so there each shard takes some of its rows, over all pixels.
class FilterGradient {
 public:
  FilterGradient(const ConvShape& original, std::byte* scratch, Workers workers)
      : filter_size_(original.filter_size()),
        widening_(original, Widening::Lanes::filters),
        shape_(widening_.shape()),
        patches_(shape_, chunk_pixels),
        panels_(shape_.group_filters(), tile_shape()),
        splits_rows_(filter_size_ > most_copied_floats && widening_.pixels() == 1),
        workers_(workers),
        shards_(workers.shards_for(conv_nanoseconds(shape_), splits_rows_ ? shape_.patch_size() : patches_.slices())),
        cursor_(scratch),
        line_offsets_(cursor_.take<std::int64_t>(patches_.most_pixels())),
        element_offsets_(cursor_.take<std::int64_t>(shape_.patch_size())),
        padded_(cursor_.take<float>(shards_ * patches_.padded_floats())),
        packed_dy_(cursor_.take<float>(shards_ * packed_dy_floats())),
        partial_sums_(cursor_.take<float>(splits_rows_ ? 0 : shards_ * partial_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(const float* x, const float* dy, float* dfilter) const {
    patches_.write_line_offsets(line_offsets_);
    patches_.write_element_offsets(element_offsets_);
    workers_.run(shards_, [&](int shard) {
      const IndexRange all_rows{0, shape_.patch_size()};
      const IndexRange all_slices{0, patches_.slices()};
      const IndexRange rows = splits_rows_ ? shard_range(all_rows.end, shard, shards_) : all_rows;
      float* const sums = splits_rows_ ? dfilter : partial_sums_ + shard * partial_floats();
      std::fill_n(sums + rows.begin * shape_.filters, rows.size() * shape_.filters, 0.0f);
      patches_.for_chunks(splits_rows_ ? all_slices : shard_range(all_slices.end, shard, shards_),
                          [&](const Patches::Chunk& chunk) { add_chunk(chunk, x, dy, rows, sums, shard); });
    });
    if (splits_rows_) return;
    std::fill_n(dfilter, filter_size_, 0.0f);
    for (int shard = 0; shard < shards_; ++shard)
      widening_.add_narrowed(partial_sums_ + shard * partial_floats(), dfilter);
  }

 private:
  static constexpr std::int64_t chunk_pixels = 160;
  static constexpr std::int64_t most_copied_floats = 128 * std::int64_t{1024};

  [[nodiscard]] std::int64_t partial_floats() const { return round_up(shape_.filter_size(), 16); }
  [[nodiscard]] std::int64_t packed_dy_floats() const {
    return round_up(patches_.most_pixels() * panels_.padded_width(0), 16);
  }

  void add_chunk(const Patches::Chunk& chunk, const float* x, const float* dy, IndexRange rows, float* sums,
                 int shard) const {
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
        float* const c = sums + rows.begin * shape_.filters + first_column + panels_.start(panel);
        multiply_panel({.rows = rows.size(),
                        .columns = panels_.width(panel),
                        .segments = chunk.pixels / line,
                        .depth = line,
                        .a = source + group * shape_.group_channels(),
                        .a_rows = {element_offsets_ + rows.begin},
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
  bool splits_rows_;
  Workers workers_;
  int shards_;
  ScratchCursor cursor_;
  std::int64_t* line_offsets_;
  std::int64_t* element_offsets_;
  float* padded_;
  float* packed_dy_;
  float* partial_sums_;
};

}  // namespace

std::int64_t filter_gradient_scratch_bytes(const ConvShape& shape, Workers workers) {
  return FilterGradient(shape, nullptr, workers).scratch_bytes();
}

void conv_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers) {
  FilterGradient(shape, scratch, workers).run(x, dy, dfilter);
}

}  // namespace tinyml::kernels
