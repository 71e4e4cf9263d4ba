#include "backends/cpu/kernels/winograd/winograd_guard.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "backends/cpu/kernels/arrays/energies.hpp"
#include "backends/cpu/kernels/conv/conv_gathered.hpp"
#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"

namespace tinyml::kernels {
namespace {

/// A sum is spoilt if it was rounded along with terms of this many times its own energy: 16 times its magnitude.
constexpr float most_spread = 256;
/// Beside inputs that are below 1 on average, a faint or blank window is no sign of an outlier: any image with a dark
/// background has many, and they are off by a few millionths. There it takes 128 times the magnitude.
constexpr float most_faint_spread = 16384;

constexpr std::int64_t band_lines = 4;

double measuring_nanoseconds(std::int64_t floats) { return 0.03 * static_cast<double>(floats); }

/// Calls `visit(index in windows)` for each spoilt output of one tile. `lines` holds the start of its first line, and
/// the end of its last.
template <typename Visitor>
void for_spoilt_in_tile(const float* windows, IndexRange lines, IndexRange columns, const ConvShape& shape,
                        const Visitor& visit) {
  const ConvAxis& width = shape.axes[2];
  const auto for_outputs = [&](const auto& each) {
    for (std::int64_t line = lines.begin; line < lines.end; line += width.output) {
      for (std::int64_t i = line + columns.begin; i < line + columns.end; i += width.dilation) each(i);
    }
  };
  float most = 0;
  bool finite = true;
  for_outputs([&](std::int64_t i) {
    most = std::max(most, windows[i]);
    finite &= std::isfinite(windows[i]);
  });
  const bool faint = most <= static_cast<float>(shape.patch_size());
  for_outputs([&](std::int64_t i) {
    if (!finite || (faint ? windows[i] > 0 && most > most_faint_spread * windows[i] : most > most_spread * windows[i]))
      visit(i);
  });
}

/// Goes through the output in bands of a few lines. What happens to a band depends on its own inputs alone.
class OutputMender {
 public:
  OutputMender(const ConvShape& shape, std::byte* scratch, Workers workers)
      : shape_(shape),
        map_{shape.axes[1], shape.axes[2], shape.channels},
        image_bands_(divide_up(map_.height.output, band_lines)),
        shards_(workers.shards_for(measuring_nanoseconds(shape.batch * shape.input_pixels() * shape.channels),
                                   shape.batch * image_bands_)),
        cursor_(scratch),
        memory_(cursor_.take<float>(shards_ * shard_floats())) {}

  [[nodiscard]] std::int64_t scratch_bytes() const { return cursor_.bytes(); }

  void run(WinogradTile tile, const float* x, const float* filter, float* y, const Epilogue& epilogue,
           Workers workers) const {
    workers.run(shards_, [&](int shard) {
      EnergyMap map = map_;
      map.pixels = memory_ + shard * shard_floats();
      float* const windows = map.pixels + map_floats();
      std::fill(map.pixels, windows, 0.0f);
      const ConvAxis& height = map.height;
      const IndexRange bands = detail::shard_range(shape_.batch * image_bands_, shard, shards_);
      std::int64_t measured = 0;
      for (std::int64_t band = bands.begin; band < bands.end; ++band) {
        const std::int64_t image = band / image_bands_;
        const std::int64_t first = band % image_bands_ * band_lines;
        const IndexRange lines{first, std::min(first + band_lines, height.output)};
        const std::int64_t top = first * height.stride - height.pad_before;
        const IndexRange unmeasured{std::max(first == 0 ? 0 : measured, top),
                                    std::clamp<std::int64_t>(top + height.reach(lines.size()), 0, height.input)};
        measure_pixels(map, x + image * shape_.input_pixels() * shape_.channels, unmeasured);
        measured = unmeasured.end;
        if (measure_windows(map, lines, most_spread, windows)) continue;
        for_spoilt(tile, windows, lines.size(), (image * height.output + first) * map.width.output,
                   [&](std::span<const std::int64_t> pixels) {
                     convolve_pixels(shape_, x, pixels, filter, y, epilogue, windows + window_floats());
                   });
      }
    });
  }

 private:
  [[nodiscard]] std::int64_t map_floats() const { return round_up(map_.height.input * map_.pitch(), 16); }
  [[nodiscard]] std::int64_t window_floats() const { return round_up(band_lines * map_.width.output + 16, 16); }
  [[nodiscard]] std::int64_t shard_floats() const { return map_floats() + window_floats() + gathered_floats(shape_); }

  /// Visits the spoilt pixels of a band, several at a time.
  template <typename Visitor>
  void for_spoilt(WinogradTile tile, const float* windows, std::int64_t lines, std::int64_t first_pixel,
                  const Visitor& visit) const {
    const ConvAxis& width = map_.width;
    std::array<std::int64_t, gathered_pixels> pixels{};
    std::size_t count = 0;
    const auto add = [&](std::int64_t index) {
      pixels[count++] = first_pixel + index;
      if (count == pixels.size()) visit({pixels.data(), std::exchange(count, 0)});
    };
    const std::int64_t span = tile.pixels * width.dilation;
    for (std::int64_t line = 0; line < lines; line += tile.lines) {
      const IndexRange tile_lines{line * width.output, std::min(line + tile.lines, lines) * width.output};
      for (std::int64_t group = 0; group < width.output; group += span) {
        const std::int64_t end = std::min(group + span, width.output);
        for (std::int64_t left = group; left < std::min(group + width.dilation, end); ++left)
          for_spoilt_in_tile(windows, tile_lines, {left, end}, shape_, add);
      }
    }
    if (count > 0) visit({pixels.data(), count});
  }

  const ConvShape& shape_;
  EnergyMap map_;
  std::int64_t image_bands_;
  int shards_;
  ScratchCursor cursor_;
  float* memory_;
};

/// `parts` has room for a float for each worker.
double shared_energy(const float* x, std::int64_t count, float* parts, Workers workers) {
  const int shards = workers.shards_for(measuring_nanoseconds(count), count);
  workers.run(shards, [&](int shard) {
    const IndexRange part = detail::shard_range(count, shard, shards, 16);
    parts[shard] = energy(x + part.begin, part.size());
  });
  return std::accumulate(parts, parts + shards, 0.0);
}

}  // namespace

std::int64_t mending_scratch_bytes(const ConvShape& shape, Workers workers) {
  return OutputMender(shape, nullptr, workers).scratch_bytes();
}

void mend_outputs(const ConvShape& shape, WinogradTile tile, const float* x, const float* packed_filter, float* y,
                  const Epilogue& epilogue, std::byte* scratch, Workers workers) {
  OutputMender(shape, scratch, workers).run(tile, x, packed_filter, y, epilogue, workers);
}

std::int64_t filter_mending_scratch_bytes(const ConvShape& shape, Workers workers) {
  return std::max(filter_gradient_scratch_bytes(shape, workers), workers.count() * std::int64_t{sizeof(float)});
}

void mend_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter, std::byte* scratch,
                          Workers workers) {
  // A tap sums a product for each output pixel. With random signs it has this much energy, which sets the rounding of
  // all taps. One that has far less has missed an outlier: at an edge, or because the gradient is 0 around it.
  auto* const parts = reinterpret_cast<float*>(scratch);
  const std::int64_t inputs = shape.batch * shape.input_pixels();
  const double expected = shared_energy(x, inputs * shape.channels, parts, workers) / static_cast<double>(inputs) *
                          shared_energy(dy, shape.batch * shape.output_pixels() * shape.filters, parts, workers);
  const std::int64_t tap_floats = shape.channels * shape.filters;
  bool spoilt = !std::isfinite(expected);
  for (std::int64_t tap = 0; !spoilt && tap < shape.taps(); ++tap)
    spoilt = expected > most_spread * shared_energy(dfilter + tap * tap_floats, tap_floats, parts, workers);
  if (spoilt) conv_filter_gradient(shape, x, dy, dfilter, scratch, workers);
}

}  // namespace tinyml::kernels
