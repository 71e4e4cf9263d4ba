// The geometry of a convolution, under the kernels' namespace.
#pragma once
#include "ops/products/conv_shape.hpp"

namespace tinyml::kernels {

using detail::ConvAxis, detail::ConvShape, detail::reversed, detail::steps_inside;

}  // namespace tinyml::kernels
