// The wrapper that bounds how much a layer can stretch its input, as the discriminator of a GAN needs.
#pragma once
#include <cstdint>
#include <string>

#include "tinyml/layers/detail/configured.hpp"

namespace tinyml::layers {

struct SpectralNormalizationOptions {
  LayerHandle layer{};  ///< One with a weight named "kernel" or "embeddings".
  std::int64_t power_iterations = 1;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("layer", layer);
    option("power_iterations", power_iterations);
  }
};

/// Calls its layer. Before a call in training, frozen or not, it divides the layer's kernel in place by an estimate of
/// its largest singular value. For that, the kernel is a matrix whose columns are its last axis.
class SpectralNormalizationLayer final : public detail::Configured<SpectralNormalizationOptions> {
 public:
  explicit SpectralNormalizationLayer(const Options& options);

  /// [1, columns]: the estimate of the singular vector, which each iteration improves.
  [[nodiscard]] const Variable& vector_u() const { return vector_u_; }

 private:
  void build(const Shape& input) override;
  Tensor call(const Tensor& x, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;

  void normalize_kernel() const;

  Variable kernel_;
  Variable vector_u_;
};
using SpectralNormalization = Handle<SpectralNormalizationLayer>;

}  // namespace tinyml::layers
