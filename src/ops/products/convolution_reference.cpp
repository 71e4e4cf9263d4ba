// The reference for convolutions: each image's patches are written out as a matrix, for one product in double.
#include "ops/products/convolution_op.hpp"
#include "ops/reference_matrix.hpp"

namespace tinyml::detail {
namespace {

/// The input pixel that a tap of an output pixel reads, or -1 for padding. All three count in row-major order.
std::int64_t pixel_under_tap(const ConvShape& shape, std::int64_t output, std::int64_t tap) {
  std::int64_t pixel = 0;
  std::int64_t step = 1;
  for (auto axis = shape.axes.rbegin(); axis != shape.axes.rend(); ++axis) {
    const std::int64_t position =
        output % axis->output * axis->stride + tap % axis->window * axis->dilation - axis->pad_before;
    if (position < 0 || position >= axis->input) return -1;
    pixel += position * step;
    step *= axis->input;
    output /= axis->output;
    tap /= axis->window;
  }
  return pixel;
}

/// Calls `visit(element of the patch matrix, element of the image)` for one group's channels.
template <typename Visitor>
void for_patch_elements(const ConvShape& shape, std::int64_t group, const Visitor& visit) {
  const std::int64_t channels = shape.group_channels();
  for (std::int64_t output = 0; output < shape.output_pixels(); ++output) {
    for (std::int64_t tap = 0; tap < shape.taps(); ++tap) {
      const std::int64_t pixel = pixel_under_tap(shape, output, tap);
      for (std::int64_t c = 0; pixel >= 0 && c < channels; ++c) {
        visit((output * shape.taps() + tap) * channels + c, pixel * shape.channels + group * channels + c);
      }
    }
  }
}

/// The columns of one group's filters, in the `block`th `rows` rows of a matrix that has a column for each filter.
auto group_columns(ReferenceMatrix& matrix, std::int64_t block, std::int64_t rows, std::int64_t group,
                   std::int64_t filters) {
  return xt::view(matrix, xt::range(block * rows, (block + 1) * rows),
                  xt::range(group * filters, (group + 1) * filters));
}

}  // namespace

void Convolution::reference(const KernelCall& call) const {
  const ConvShape shape = geometry(call.input(0).shape(), call.input(1).shape());
  const Shape& sizes = call.output().shape();
  ReferenceMatrix computed = filled_matrix(sizes.slice(0, -1).elements(), sizes.back());
  if (call.input(0).size() == 0 || call.input(1).size() == 0 || computed.size() == 0)
    return store(call.output(), computed);
  ReferenceMatrix first = load_rows(call.input(0));
  ReferenceMatrix second = load_rows(call.input(1));
  ReferenceMatrix& x = result == Result::input_gradient ? computed : first;
  ReferenceMatrix& filter = result == Result::filter_gradient ? computed : second;
  ReferenceMatrix& y = result == Result::output ? computed : result == Result::input_gradient ? first : second;
  filter.reshape({shape.patch_size(), shape.filters});
  y.reshape({shape.batch * shape.output_pixels(), shape.filters});

  for (std::int64_t i = 0; i < shape.batch * shape.groups; ++i) {
    const std::int64_t example = i / shape.groups;
    const std::int64_t group = i % shape.groups;
    double* const image = x.data() + example * shape.input_pixels() * shape.channels;
    auto weights = group_columns(filter, 0, shape.patch_size(), group, shape.group_filters());
    auto outputs = group_columns(y, example, shape.output_pixels(), group, shape.group_filters());
    if (result == Result::input_gradient) {
      const ReferenceMatrix patches = reference_product(outputs, weights, Transposed::second);
      for_patch_elements(shape, group, [&](std::int64_t from, std::int64_t to) { image[to] += patches.data()[from]; });
      continue;
    }
    ReferenceMatrix patches = filled_matrix(shape.output_pixels(), shape.patch_size());
    for_patch_elements(shape, group, [&](std::int64_t to, std::int64_t from) { patches.data()[to] = image[from]; });
    if (result == Result::output) {
      xt::noalias(outputs) += reference_product(patches, weights);
    } else {
      xt::noalias(weights) += reference_product(patches, outputs, Transposed::first);
    }
  }
  store(call.output(), computed);
}

}  // namespace tinyml::detail
