#include "tinyml/layers/masking.hpp"

#include <array>

namespace tinyml {

OptionNames option_names(MaskRules /*rules*/) {
  static constexpr std::array<std::string_view, 2> names{"keras3", "keras2"};
  return names;
}

Tensor detail::mask_of_rank(const Tensor& mask, int rank) {
  if (mask.rank() > rank) throw ShapeError("expected a mask of rank {} at most, got the shape {}", rank, mask.shape());
  return mask.rank() == rank ? mask : reshape(mask, concatenate(mask.shape(), Shape::filled(rank - mask.rank(), 1)));
}

}  // namespace tinyml
