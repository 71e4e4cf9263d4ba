// The dropout layer.
#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml::layers {

struct DropoutOptions {
  double rate = 0;
  /// The shape of the mask, which is broadcast to the input's; `open_dim` stands for the input's size on that axis.
  std::optional<Shape> noise_shape{};
  std::optional<std::int64_t> seed{};
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("rate", rate);
    option("seed", seed);
    option("noise_shape", noise_shape);
  }
};

/// In training, sets each element to 0 with probability `rate` and scales up the rest. Otherwise the identity.
class DropoutLayer final : public detail::Configured<DropoutOptions> {
 public:
  explicit DropoutLayer(const Options& options)
      : Configured("dropout", options), seeds_(add_seed_generator(options.seed)) {
    require_option(options_.rate >= 0 && options_.rate <= 1, "rate", "from 0 to 1", options_.rate);
    set_supports_masking(true);
  }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (!context.training || options_.rate == 0) return x;
    return dropout(x, {.rate = options_.rate, .noise_shape = options_.noise_shape, .seed = seeds_});
  }

  SeedGenerator seeds_;
};
using Dropout = Handle<DropoutLayer>;

}  // namespace tinyml::layers
