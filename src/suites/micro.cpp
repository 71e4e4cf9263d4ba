// Suite `micro`: what one eager call costs when it has next to nothing to compute.
#include <functional>

#include "suites/common.hpp"
#include "suites/suites.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::cli {
namespace {

constexpr std::int64_t micro_iterations = 10000;

class PassThrough final : public Layer {
 public:
  PassThrough() : Layer("pass_through") {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return x; }
};

/// BatchNormalization over the last axis, from elementary ops.
class NonFusedBatchNorm final : public Layer {
 public:
  NonFusedBatchNorm() : Layer("non_fused_batch_norm") {}

 private:
  void build(const Shape& input) override {
    const Shape channels{require_axis(input, -1)};
    gamma_ = add_weight("gamma", channels, initializers::Ones{});
    beta_ = add_weight("beta", channels, initializers::Zeros{});
    mean_ = add_weight("moving_mean", channels, initializers::Zeros{}, {.trainable = false});
    variance_ = add_weight("moving_variance", channels, initializers::Ones{}, {.trainable = false});
  }

  Tensor call(const Tensor& x, const CallContext& context) const override {
    const Axes axes{0, 1, 2};
    const Tensor centre = context.training ? mean(x, axes) : mean_.value();
    const Tensor centred = x - centre;
    const Tensor variance = context.training ? mean(square(centred), axes) : variance_.value();
    if (context.training) {
      mean_.assign(0.99 * mean_ + 0.01 * centre);
      variance_.assign(0.99 * variance_ + 0.01 * variance);
    }
    return centred * (rsqrt(variance + 1e-3) * gamma_) + beta_;
  }

  Variable gamma_;
  Variable beta_;
  Variable mean_;
  Variable variance_;
};

template <typename Work>
void time_calls(bench::State& state, std::int64_t iterations, const Work& work) {
  state.time(work, {.warmup = 1, .iterations = state.quick() ? std::min<std::int64_t>(iterations, 100) : iterations});
  add_call_rates(state);
}

struct LayerCase {
  const char* name;
  std::function<LayerHandle()> make;
  int rank = 2;
  bool training = false;
  std::int64_t iterations = micro_iterations;
};

std::vector<LayerCase> layer_cases() {
  const auto fused = [] { return layers::BatchNormalization(); };
  const auto non_fused = [] { return make<NonFusedBatchNorm>(); };
  return {{"advanced_activations_leaky_relu", [] { return layers::LeakyReLU(); }},
          {"advanced_activations_prelu", [] { return layers::PReLU(); }},
          {"advanced_activations_elu", [] { return layers::ELU(); }},
          {"advanced_activations_thresholded_relu", [] { return layers::ThresholdedReLU(); }},
          {"advanced_activations_softmax", [] { return layers::Softmax(); }},
          {"advanced_activations_relu", [] { return layers::ReLU(); }},
          {"core_masking", [] { return layers::Masking(); }},
          {"core_dropout", [] { return layers::Dropout({.rate = 0.5}); }, 2, true},
          {"core_dense", [] { return layers::Dense({.units = 1}); }},
          {"normalization_layer_normalization", [] { return layers::LayerNormalization(); }, 2, true, 100},
          {"core_flatten", [] { return layers::Flatten(); }, 3},
          {"convolutional_conv1d", [] { return layers::Conv1D({.filters = 1, .kernel_size = 1}); }, 3},
          {"convolutional_conv2d", [] { return layers::Conv2D({.filters = 1, .kernel_size = 1}); }, 4},
          {"convolutional_conv3d", [] { return layers::Conv3D({.filters = 1, .kernel_size = 1}); }, 5},
          {"batch_norm_fused_inf", fused, 4},
          {"batch_norm_fused_train", fused, 4, true},
          {"batch_norm_nonfused_inf", non_fused, 4},
          {"batch_norm_nonfused_train", non_fused, 4, true}};
}

}  // namespace

void add_micro_suite(bench::Suite& suite) {
  suite.add("micro/layers_call_overhead", [](bench::State& state) {
    const LayerHandle layer = make<PassThrough>();
    const Tensor x = ones({1, 1});
    time_calls(state, micro_iterations, [&] { return layer(x); });
  });
  suite.add("micro/model_predict_tensorlike_overhead", [](bench::State& state) {
    const Sequential model(make<PassThrough>());
    const Tensor x = ones({1, 1});
    time_calls(state, 20, [&] { return model.predict(x); });
  });
  suite.add("micro/op_layer_call_overhead", [](bench::State& state) {
    const Tensor input = Input({.shape = {1}});
    const Tensor constant = full({1, 1}, 1.1);
    Tensor y = input;
    for (int i = 0; i < 20; ++i) y = y * constant;
    const Model model(input, y);
    time_calls(state, 100, [&] { return model(constant); });
  });
  suite.add("micro/layers_embeddings_embedding_overhead", [](bench::State& state) {
    const layers::Embedding layer({.input_dim = 1, .output_dim = 1});
    const Tensor ids = zeros({1, 1}, DType::int32);
    time_calls(state, micro_iterations, [&] { return layer(ids); });
  });
  for (const LayerCase& each : layer_cases()) {
    suite.add(fmt::format("micro/layer/{}", each.name), [each](bench::State& state) {
      const LayerHandle layer = each.make();
      const Tensor x = ones(Shape::filled(each.rank, 1));
      const CallOptions options{.training = each.training};
      time_calls(state, each.iterations, [&] { return layer(x, options); });
      state.set_extra("parameter_count", layer->count_params());
    });
  }
}

}  // namespace tinyml::cli
