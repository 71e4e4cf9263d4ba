#include "backends/cpu/kernels/conv/conv_widening.hpp"

#include <algorithm>

#include "backends/cpu/kernels/gemm/row_sweeps.hpp"
#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {
namespace {

ConvShape widened(ConvShape shape, std::int64_t pixels) {
  ConvAxis& width = shape.axes[2];
  width.window += (pixels - 1) * width.stride;
  width.stride *= pixels;
  width.output /= pixels;
  shape.filters *= pixels;
  return shape;
}

/// In multiply-adds of vectors, for one row of the output.
double work_per_line(const ConvShape& shape, Widening::Lanes lanes, std::int64_t lane_count) {
  constexpr std::int64_t work_per_store = 6;
  const bool filters_in_lanes = lanes == Widening::Lanes::filters;
  const std::int64_t vectors = divide_up(filters_in_lanes ? shape.filters : shape.segment_size(), lane_count);
  const std::int64_t depth = (filters_in_lanes ? shape.patch_size() : shape.filters) + work_per_store;
  return static_cast<double>(shape.axes[2].output * depth) * TileShape::work_across(vectors);
}

}  // namespace

Widening::Widening(const ConvShape& original, Lanes lanes) : original_(original), wide_(original), lanes_(lanes) {
  if (!original.has_row_segments() || original.is_pointwise()) return;
  const std::int64_t lane_count = tile_shape().lanes;
  constexpr double worthwhile = 0.9;
  double least_work = worthwhile * work_per_line(original, lanes, lane_count);
  for (std::int64_t pixels = 2; pixels * std::min(original.filters, original.channels) <= 2 * lane_count; ++pixels) {
    if (original.axes[2].output % pixels != 0) continue;
    const ConvShape candidate = widened(original, pixels);
    if (const double work = work_per_line(candidate, lanes, lane_count); work < least_work) {
      least_work = work;
      pixels_ = pixels;
      wide_ = candidate;
    }
  }
}

double Widening::work() const {
  const std::int64_t lines = wide_.batch * wide_.axes[0].output * wide_.axes[1].output;
  return static_cast<double>(lines) * work_per_line(wide_, lanes_, tile_shape().lanes);
}

std::int64_t Widening::filter_floats() const { return pixels_ == 1 ? 0 : round_up(wide_.filter_size(), 16); }

template <typename Visitor>
void Widening::for_copies(const Visitor& visit) const {
  const std::int64_t segment_size = original_.segment_size();
  for (std::int64_t segment = 0; segment < original_.segments(); ++segment) {
    for (std::int64_t pixel = 0; pixel < pixels_; ++pixel) {
      const std::int64_t first_wide_row = segment * wide_.segment_size() + pixel * shift();
      for (std::int64_t i = 0; i < segment_size; ++i) {
        visit((segment * segment_size + i) * original_.filters,
              (first_wide_row + i) * wide_.filters + pixel * original_.filters);
      }
    }
  }
}

const float* Widening::widen_filter(const float* filter, float* scratch) const {
  if (pixels_ == 1) return filter;
  std::fill_n(scratch, wide_.filter_size(), 0.0f);
  for_copies(
      [&](std::int64_t real, std::int64_t wide) { std::copy_n(filter + real, original_.filters, scratch + wide); });
  return scratch;
}

void Widening::add_narrowed(const float* wide_gradient, float* gradient) const {
  if (pixels_ == 1) return add_row(wide_gradient, gradient, original_.filter_size());
  for_copies(
      [&](std::int64_t real, std::int64_t wide) { add_row(wide_gradient + wide, gradient + real, original_.filters); });
}

}  // namespace tinyml::kernels
