// Reads the saved ops that give sizes, make tensors of given sizes, or move blocks between the batch and other axes.
#include <algorithm>
#include <cmath>

#include "io/keras/ops/op_reader.hpp"
#include "io/keras/saved_form.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

Shape sizes_argument(OpArguments& arguments, const Parameter& parameter) {
  const Axes sizes = arguments.axes(parameter);
  if (std::ranges::any_of(sizes, [](std::int64_t size) { return size < 0; }))
    throw ValueError("expected sizes that are not negative, got {}", sizes);
  return sizes;
}

// The size of a block and the two borders, for each axis after the batch that has them.
struct BatchBlocks {
  Shape sizes;
  std::vector<PadWidth> borders;
};

BatchBlocks batch_blocks(OpArguments& arguments, const Tensor& x) {
  BatchBlocks blocks{sizes_argument(arguments, {1, "block_shape"}), std::vector<PadWidth>(1)};
  const Config borders = arguments.value({2, "paddings crops"});
  for (const Config& each : borders.as_list()) {
    const Shape sides = each.as_shape();
    if (sides.rank() != 2 || sides[0] < 0 || sides[1] < 0) throw ValueError("expected two borders, got {}", each);
    blocks.borders.push_back({sides[0], sides[1]});
  }
  if (std::ssize(borders.as_list()) != blocks.sizes.rank() || blocks.sizes.rank() >= x.rank() ||
      blocks.sizes.elements() == 0) {
    throw ShapeError("blocks of {} with the borders {} do not fit the shape {}", blocks.sizes, borders, x.shape());
  }
  blocks.borders.resize(static_cast<std::size_t>(x.rank()));
  return blocks;
}

}  // namespace

Tensor read_sizes(std::string_view name, OpArguments& arguments) {
  const Shape shape = arguments.x().shape();
  const EagerScope at_once;
  const Tensor sizes = name == "shape" ? tensor(std::vector<std::int64_t>(shape.begin(), shape.end()))
                                       : scalar<std::int64_t>(name == "size" ? shape.elements() : shape.rank());
  arguments.ignore("optimize");
  return cast(sizes, arguments.dtype({-1, "out_type"}, DType::int32));
}

Tensor read_filled(OpArguments& arguments, std::optional<double> number) {
  const Shape shape = sizes_argument(arguments, {0, "shape dims"});
  arguments.ignore("index_type");
  if (number) return broadcast_to(full({}, *number, arguments.dtype({1, "dtype"}, DType::float32)), shape);
  return broadcast_to(arguments.tensor({1, "value"}), shape);
}

Tensor read_range(OpArguments& arguments) {
  DType dtype = DType::int32;
  const auto bound = [&](const Parameter& parameter) -> std::optional<double> {
    if (OpArguments(arguments).value(parameter).is_null()) return std::nullopt;
    const Tensor value = arguments.tensor(parameter);
    if (!value.has_value()) throw ValueError("a range that depends on the values of a tensor is not supported");
    dtype = promote(dtype, value.dtype());
    return value.item<double>();
  };
  const double start = bound({0, "start"}).value_or(0);
  const std::optional<double> limit = bound({1, "limit"});
  const double step = bound({2, "delta"}).value_or(1);
  return arange(limit ? start : 0, limit.value_or(start), step, arguments.dtype({3, "dtype"}, dtype));
}

Tensor read_ensure_shape(OpArguments& arguments) {
  Tensor x = arguments.x();
  const Config saved = arguments.value({1, "shape"});
  if (saved.is_null()) return x;
  const Shape shape = saved.as_shape();
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == b || a == open_dim || b == open_dim; };
  if (!std::ranges::equal(x.shape(), shape, fits)) throw ShapeError("expected the shape {}, got {}", shape, x.shape());
  // Later layers may need the sizes that it states, and a reshape can give all but one.
  Shape known = x.shape();
  for (int axis = 0; axis < known.rank(); ++axis) known[axis] = std::max(known[axis], shape[axis]);
  return std::ranges::count(known, open_dim) <= 1 ? reshape(x, known, arguments.site()) : x;
}

Tensor read_space_to_batch(OpArguments& arguments) {
  Tensor x = arguments.x();
  const auto [sizes, borders] = batch_blocks(arguments, x);
  x = pad(x, borders);
  // The place within a block counts ahead of the batch, that of the first axis slowest.
  for (int axis = sizes.rank(); axis > 0; --axis)
    x = flatten(moveaxis(unflatten(x, axis, {-1, sizes[axis - 1]}), axis + 1, 0), 0, 1,
                axis == 1 ? arguments.site() : CallSite());
  return x;
}

Tensor read_batch_to_space(OpArguments& arguments) {
  Tensor x = arguments.x();
  const auto [sizes, borders] = batch_blocks(arguments, x);
  for (int axis = 1; axis <= sizes.rank(); ++axis) {
    x = flatten(moveaxis(unflatten(x, 0, {sizes[axis - 1], -1}), 0, axis + 1), axis, axis + 1);
    const auto [before, after] = borders[static_cast<std::size_t>(axis)];
    x = slice(x, axis, {before, after == 0 ? std::nullopt : std::optional(-after)},
              axis == sizes.rank() ? arguments.site() : CallSite());
  }
  return x;
}

}  // namespace tinyml::detail::keras
