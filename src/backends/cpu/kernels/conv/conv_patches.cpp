#include "backends/cpu/kernels/conv/conv_patches.hpp"

#include <algorithm>

#include "backends/cpu/kernels/gemm/tile.hpp"

namespace tinyml::kernels {

namespace {

/// Replaces each of `count` offsets with a run that starts there. It goes from the back, to read each before writing
/// over it.
void spread_offsets(std::int64_t* offsets, std::int64_t count, std::int64_t length, std::int64_t step) {
  while (count-- > 0) {
    const std::int64_t start = offsets[count];
    for (std::int64_t i = 0; i < length; ++i) offsets[count * length + i] = start + i * step;
  }
}

}  // namespace

Patches::Patches(const ConvShape& shape, std::int64_t pixels) : shape_(shape) {
  while (band_axis_ < 2 && shape.axes[band_axis_].output == 1) ++band_axis_;
  const std::int64_t image_slices = shape.axes[band_axis_].output;
  slice_pixels_ = shape.output_pixels() / image_slices;
  band_ = divide_up(image_slices, divide_up(image_slices, std::max<std::int64_t>(pixels / slice_pixels_, 1)));
  images_ = std::clamp<std::int64_t>(pixels / shape.output_pixels(), 1, shape.batch);
  image_stride_ = shape.channels;
  for (std::size_t axis = 3; axis-- > 0;) {
    strides_[axis] = image_stride_;
    image_stride_ *= shape.is_padded() ? shape.axes[axis].reach(outputs_along(axis, band_)) : shape.axes[axis].input;
  }
}

void Patches::for_chunks(IndexRange slices, FunctionRef<void(const Chunk&)> visit) const {
  const std::int64_t image_slices = shape_.axes[band_axis_].output;
  for (std::int64_t slice = slices.begin; slice < slices.end;) {
    const std::int64_t first = slice % image_slices;
    const std::int64_t count = std::min({band_, image_slices - first, slices.end - slice});
    const std::int64_t images = count == image_slices ? std::min(images_, (slices.end - slice) / image_slices) : 1;
    visit(
        {slice / image_slices, images, {first, first + count}, slice * slice_pixels_, images * count * slice_pixels_});
    slice += images * count;
  }
}

std::int64_t Patches::padded_floats() const { return shape_.is_padded() ? round_up(images_ * image_stride_, 16) : 0; }

std::int64_t Patches::span(std::int64_t images, std::int64_t band) const {
  std::int64_t floats = (images - 1) * image_stride_ + shape_.channels;
  for (std::size_t i = 0; i < 3; ++i) floats += (shape_.axes[i].reach(outputs_along(i, band)) - 1) * strides_[i];
  return floats;
}

void Patches::for_unpadded_runs(const Chunk& chunk,
                                FunctionRef<void(std::int64_t, std::int64_t, std::int64_t)> visit) const {
  std::array<std::int64_t, 3> origin{};  // Of the padded copy, in the input's coordinates.
  std::array<IndexRange, 3> inside{};
  for (std::size_t i = 0; i < 3; ++i) {
    const ConvAxis& axis = shape_.axes[i];
    origin[i] = (i == band_axis_ ? chunk.band.begin * axis.stride : 0) - axis.pad_before;
    inside[i] = {std::max<std::int64_t>(origin[i], 0),
                 std::min(origin[i] + axis.reach(outputs_along(i, chunk.band.size())), axis.input)};
  }
  if (inside[2].size() <= 0) return;
  for (std::int64_t image = 0; image < chunk.images; ++image) {
    for (std::int64_t z = inside[0].begin; z < inside[0].end; ++z) {
      for (std::int64_t y = inside[1].begin; y < inside[1].end; ++y) {
        const std::int64_t line = ((chunk.image + image) * shape_.axes[0].input + z) * shape_.axes[1].input + y;
        visit(image * image_stride_ + (z - origin[0]) * strides_[0] + (y - origin[1]) * strides_[1] +
                  (inside[2].begin - origin[2]) * strides_[2],
              (line * shape_.axes[2].input + inside[2].begin) * shape_.channels, inside[2].size() * shape_.channels);
      }
    }
  }
}

const float* Patches::source(const float* x, const Chunk& chunk, float* padded) const {
  if (!shape_.is_padded()) {
    return x + chunk.image * image_stride_ + chunk.band.begin * shape_.axes[band_axis_].stride * strides_[band_axis_];
  }
  std::int64_t written = 0;
  for_unpadded_runs(chunk, [&](std::int64_t to, std::int64_t from, std::int64_t count) {
    std::fill(padded + written, padded + to, 0.0f);
    std::copy_n(x + from, count, padded + to);
    written = to + count;
  });
  std::fill(padded + written, padded + chunk.images * image_stride_, 0.0f);
  return padded;
}

void Patches::write_line_offsets(std::int64_t* offsets) const {
  for (std::int64_t image = 0; image < images_; ++image) {
    for (std::int64_t z = 0; z < outputs_along(0, band_); ++z) {
      const std::int64_t plane = image * image_stride_ + z * shape_.axes[0].stride * strides_[0];
      const std::int64_t step = shape_.axes[1].stride * strides_[1];
      for (std::int64_t y = 0, lines = outputs_along(1, band_); y < lines; ++y) *offsets++ = plane + y * step;
    }
  }
}

void Patches::write_pixel_offsets(std::int64_t* offsets) const {
  write_line_offsets(offsets);
  const std::int64_t line = outputs_along(2, band_);
  spread_offsets(offsets, most_pixels() / line, line, pixel_step());
}

void Patches::write_element_offsets(std::int64_t* offsets) const {
  write_segment_offsets(offsets);
  spread_offsets(offsets, shape_.segments(), shape_.segment_size(), 1);
}

void Patches::write_segment_offsets(std::int64_t* offsets) const {
  const std::array<ConvAxis, 3>& axes = shape_.axes;
  for (std::int64_t z = 0; z < axes[0].window; ++z) {
    for (std::int64_t y = 0; y < axes[1].window; ++y) {
      for (std::int64_t x = 0; x < (shape_.has_row_segments() ? 1 : axes[2].window); ++x) {
        *offsets++ = z * axes[0].dilation * strides_[0] + y * axes[1].dilation * strides_[1] +
                     x * axes[2].dilation * strides_[2];
      }
    }
  }
}

}  // namespace tinyml::kernels
