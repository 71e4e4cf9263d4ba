#include "backends/cpu/kernels/conv/conv_plane.hpp"

#include <algorithm>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/plane_taps.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {
namespace {

class PlaneWalk {
 public:
  PlaneWalk(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        patches_(shape, std::max<std::int64_t>(chunk_pixels, 8 * shape.axes[2].output)),
        workers_(workers),
        shards_(workers.shards_for(
            TileShape::nanoseconds(static_cast<double>(shape.batch * shape.output_pixels() * (shape.taps() + 4)) / 6),
            patches_.slices())),
        cursor_(scratch),
        starts_(cursor_.take<std::int64_t>(patches_.most_pixels() / shape.axes[2].output)),
        taps_(cursor_.take<std::int64_t>(shape.taps())),
        padded_(cursor_.take<float>(shards_ * patches_.padded_floats())),
        filters_(cursor_.take<float>(shards_ * round_up(shape.taps(), 16))) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }
  [[nodiscard]] int shards() const { return shards_; }
  /// Room for a filter.
  [[nodiscard]] float* filter_of(int shard) const { return filters_ + shard * round_up(shape_.taps(), 16); }

  /// Calls `visit(shard, lines, their offset in the output)`.
  template <typename Visitor>
  void run(const float* x, const Visitor& visit) const {
    patches_.write_line_offsets(starts_);
    patches_.write_element_offsets(taps_);
    const std::int64_t width = shape_.axes[2].output;
    workers_.run(shards_, [&](int shard) {
      patches_.for_chunks(detail::shard_range(patches_.slices(), shard, shards_), [&](const Patches::Chunk& chunk) {
        const PlaneLines lines{patches_.source(x, chunk, padded_ + shard * patches_.padded_floats()),
                               {starts_, static_cast<std::size_t>(chunk.pixels / width)},
                               {taps_, static_cast<std::size_t>(shape_.taps())},
                               width};
        visit(shard, lines, chunk.first_pixel);
      });
    });
  }

 private:
  static constexpr std::int64_t chunk_pixels = 3000;

  const ConvShape& shape_;
  Patches patches_;
  Workers workers_;
  int shards_;
  ScratchCursor cursor_;
  std::int64_t* starts_;
  std::int64_t* taps_;
  float* padded_;
  float* filters_;
};

}  // namespace

bool is_plane_convolution(const ConvShape& shape) {
  const auto& [depth, height, width] = shape.axes;
  return shape.channels == 1 && shape.filters == 1 && depth.stride * height.stride * width.stride == 1 &&
         std::min(height.input, height.output) > 1 && std::min(width.input, width.output) >= tile_shape().lanes;
}

std::int64_t plane_scratch_bytes(const ConvShape& shape, Workers workers) {
  return PlaneWalk(shape, nullptr, workers).scratch_bytes();
}

void convolve_plane(const ConvShape& shape, const float* x, const float* filter, bool flipped, float* y,
                    const Epilogue& epilogue, std::byte* scratch, Workers workers) {
  const PlaneWalk walk(shape, scratch, workers);
  if (flipped) std::reverse_copy(filter, filter + shape.taps(), walk.filter_of(0));
  walk.run(x, [&](int /*shard*/, const PlaneLines& lines, std::int64_t at) {
    filter_plane(lines, flipped ? walk.filter_of(0) : filter, y + at, epilogue.from(at, 0));
  });
}

void plane_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                           Workers workers) {
  const PlaneWalk walk(shape, scratch, workers);
  std::fill(walk.filter_of(0), walk.filter_of(walk.shards()), 0.0f);
  walk.run(x, [&](int shard, const PlaneLines& lines, std::int64_t at) {
    correlate_planes(lines, dy + at, walk.filter_of(shard));
  });
  std::copy_n(walk.filter_of(0), shape.taps(), dfilter);
  for (int shard = 1; shard < walk.shards(); ++shard) add_row(walk.filter_of(shard), dfilter, shape.taps());
}

}  // namespace tinyml::kernels
