// The reference for convolutions: each image's patches are written out as a matrix, for one product in double.
#include "ops/products/convolution_op.hpp"
#include "ops/products/reference_product.hpp"
#include "ops/reference.hpp"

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

ReferenceMatrix zero_matrix(std::int64_t rows, std::int64_t columns) {
  return ReferenceMatrix({static_cast<std::size_t>(rows), static_cast<std::size_t>(columns)}, 0.0);
}

/// The columns of one group, in `rows` rows of a matrix that has a column for each filter.
struct GroupColumns {
  double* first;
  std::int64_t rows;
  const ConvShape& shape;

  [[nodiscard]] double& at(std::int64_t i) const {
    return first[i / shape.group_filters() * shape.filters + i % shape.group_filters()];
  }
  [[nodiscard]] ReferenceMatrix read() const {
    ReferenceMatrix matrix = zero_matrix(rows, shape.group_filters());
    for (std::int64_t i = 0; i < rows * shape.group_filters(); ++i) matrix.data()[i] = at(i);
    return matrix;
  }
  void add(const ReferenceMatrix& matrix) const {
    for (std::int64_t i = 0; i < rows * shape.group_filters(); ++i) at(i) += matrix.data()[i];
  }
};

}  // namespace

void Convolution::reference(const KernelCall& call) const {
  const ConvShape shape = geometry(call.input(0).shape(), call.input(1).shape());
  xt::xarray<double> first = load<double>(call.input(0));
  xt::xarray<double> second = load<double>(call.input(1));
  ReferenceMatrix computed = zero_matrix(1, call.output().size());
  double* const x = result == Result::input_gradient ? computed.data() : first.data();
  double* const filter = result == Result::filter_gradient ? computed.data() : second.data();
  double* const y = result == Result::output           ? computed.data()
                    : result == Result::input_gradient ? first.data()
                                                       : second.data();

  const bool has_terms = first.size() != 0 && second.size() != 0;
  for (std::int64_t i = 0; has_terms && i < shape.batch * shape.groups; ++i) {
    const std::int64_t group = i % shape.groups;
    double* const image = x + i / shape.groups * shape.input_pixels() * shape.channels;
    const GroupColumns weights{filter + group * shape.group_filters(), shape.patch_size(), shape};
    const GroupColumns outputs{
        y + i / shape.groups * shape.output_pixels() * shape.filters + group * shape.group_filters(),
        shape.output_pixels(), shape};
    if (result == Result::input_gradient) {
      const ReferenceMatrix patches = reference_product(outputs.read(), weights.read(), Transposed::second);
      for_patch_elements(shape, group, [&](std::int64_t from, std::int64_t to) { image[to] += patches.data()[from]; });
      continue;
    }
    ReferenceMatrix patches = zero_matrix(shape.output_pixels(), shape.patch_size());
    for_patch_elements(shape, group, [&](std::int64_t to, std::int64_t from) { patches.data()[to] = image[from]; });
    if (result == Result::output) {
      outputs.add(reference_product(patches, weights.read()));
    } else {
      weights.add(reference_product(patches, outputs.read(), Transposed::first));
    }
  }
  store<double>(call.output(), computed);
}

}  // namespace tinyml::detail
