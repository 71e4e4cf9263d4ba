#include "layers/base/shape_probe.hpp"

#include <algorithm>
#include <array>
#include <exception>

namespace tinyml::detail {
namespace {

struct StandIns {
  std::int64_t batch = 0;
  std::int64_t other = 0;
  /// An open size takes that of another input on the same axis, as it must where the inputs are merged.
  bool follow_others = false;
};

// Sizes with many divisors survive strides and reshapes. They start small, since constants of that size are computed.
constexpr std::array<StandIns, 5> stand_in_attempts{
    {{2, 120, false}, {2, 120, true}, {2, 2520, false}, {2, 2048, false}, {12, 12, false}}};

/// The size above 1 that some input has on this axis, counted from the end; or 0.
std::int64_t size_among(const TensorSpecs& inputs, int axis_from_end) {
  for (const TensorSpec& input : inputs) {
    if (input.rank() >= -axis_from_end && input.shape.at(axis_from_end) > 1) return input.shape.at(axis_from_end);
  }
  return 0;
}

TensorSpecs with_stand_ins(const TensorSpecs& inputs, const StandIns& sizes, std::int64_t factor) {
  TensorSpecs concrete = inputs;
  for (TensorSpec& spec : concrete) {
    for (int axis = 0; axis < spec.rank(); ++axis) {
      if (spec.shape[axis] != open_dim) continue;
      const std::int64_t followed = sizes.follow_others ? size_among(inputs, axis - spec.rank()) : 0;
      spec.shape[axis] = followed != 0 ? followed : factor * (axis == 0 ? sizes.batch : sizes.other);
    }
  }
  return concrete;
}

TensorSpecs open_where_different(TensorSpecs first, const TensorSpecs& second) {
  if (first.size() != second.size()) throw ShapeError("the number of outputs depends on a size that is open");
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (first[i].rank() != second[i].rank())
      throw ShapeError("the rank of output {} depends on a size that is open", i);
    for (int axis = 0; axis < first[i].rank(); ++axis) {
      if (first[i].shape[axis] != second[i].shape[axis]) first[i].shape[axis] = open_dim;
    }
  }
  return first;
}

}  // namespace

TensorSpecs probe_open_sizes(const TensorSpecs& inputs, FunctionRef<TensorSpecs(const TensorSpecs& concrete)> infer) {
  const auto is_concrete = [](const TensorSpec& input) { return input.shape.is_concrete(); };
  if (std::all_of(inputs.begin(), inputs.end(), is_concrete)) return infer(inputs);

  std::exception_ptr first_error;
  std::vector<TensorSpecs> tried;
  for (const StandIns& sizes : stand_in_attempts) {
    const TensorSpecs smaller = with_stand_ins(inputs, sizes, 1);
    if (std::find(tried.begin(), tried.end(), smaller) != tried.end()) continue;
    tried.push_back(smaller);
    try {
      TensorSpecs outputs = infer(smaller);
      return open_where_different(std::move(outputs), infer(with_stand_ins(inputs, sizes, 2)));
    } catch (const ShapeError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

}  // namespace tinyml::detail
