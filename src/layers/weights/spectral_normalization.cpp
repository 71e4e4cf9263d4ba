// SpectralNormalization: finding the kernel, and the power iteration.
#include "tinyml/layers/spectral_normalization.hpp"

#include <algorithm>

#include "core/variables/transactions.hpp"
#include "layers/base/layer_state.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::layers {
namespace {

constexpr std::int64_t most_power_iterations = 10'000;  // Each becomes ops of the training step.

Tensor with_unit_length(const Tensor& x) { return x * minimum(rsqrt(sum(square(x))), 1e7); }

}  // namespace

SpectralNormalizationLayer::SpectralNormalizationLayer(const Options& options)
    : Configured("spectral_normalization", options) {
  require_option(options.layer.defined(), "layer", "a layer", {});
  require_option(options.power_iterations > 0 && options.power_iterations <= most_power_iterations, "power_iterations",
                 "from 1 to 10000", options.power_iterations);
  track("layer", options.layer);
  set_autocast(false);
}

void SpectralNormalizationLayer::build(const Shape& input) {
  const LayerHandle& inner = options_.layer;
  if (!inner->built()) static_cast<void>(inner->output_specs({{dtype(), input}}));
  const std::vector<detail::LayerWeight>& weights = detail::LayerAccess::state(*inner).weights;
  const auto found = std::ranges::find_if(weights, [](const detail::LayerWeight& weight) {
    const std::string path = "/" + weight.variable.name();
    return path.ends_with("/kernel") || path.ends_with("/embeddings");
  });
  if (found == weights.end() || found->variable.shape().empty())
    throw ValueError("its layer '{}' has no weight named kernel or embeddings", inner->name());
  // As in Keras, the kernel is a weight of both layers.
  kernel_ = add_weight(found->variable, found->options);
  vector_u_ = add_weight("vector_u", {1, kernel_.shape().back()}, initializers::TruncatedNormal{.stddev = 0.02},
                         {.trainable = false, .dtype = kernel_.dtype()});
}

void SpectralNormalizationLayer::normalize_kernel() const {
  const Tensor kernel = stop_gradient(kernel_);
  const Tensor matrix = reshape(kernel, {-1, kernel.dim(-1)});
  Tensor u = vector_u_;
  Tensor stretched;
  for (std::int64_t i = 0; i < options_.power_iterations; ++i) {
    stretched = matmul(with_unit_length(matmul(u, transpose(matrix))), matrix);
    u = with_unit_length(stretched);
  }
  const Tensor has_direction = any(kernel);
  const Tensor next_u = where(has_direction, u, vector_u_);
  const Tensor next_kernel = kernel / where(has_direction, sum(stretched * u), 1);
  const detail::JointAssignment together;
  vector_u_.assign(next_u);
  kernel_.assign(next_kernel);
}

Tensor SpectralNormalizationLayer::call(const Tensor& x, const CallContext& context) const {
  if (context.training) normalize_kernel();
  return options_.layer(x, context);
}

TensorSpecs SpectralNormalizationLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& options) {
  if (inputs.size() != 1) throw ValueError("expected 1 input, got {}", inputs.size());
  return options_.layer->output_specs(inputs, {.training = options.training});
}

}  // namespace tinyml::layers
