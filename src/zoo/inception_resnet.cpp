// InceptionResNetV2: residual blocks of parallel branches.
#include <vector>

#include "tinyml/layers/residual.hpp"
#include "zoo/parts.hpp"

namespace tinyml::zoo {
namespace {

/// A convolution, batch normalization and relu.
struct InceptionStep {
  std::int64_t filters;
  Sizes kernel_size = 1;
  std::int64_t stride = 1;
  Padding padding = stride > 1 ? Padding::valid : Padding::same;
};
using InceptionBranch = std::vector<InceptionStep>;

Tensor inception_branch(Tensor x, const InceptionBranch& steps, const std::string& name = {}) {
  const auto named = [&](const char* suffix) { return name.empty() ? name : name + suffix; };
  for (const InceptionStep& step : steps) {
    x = parts::unbiased_conv(x, {.filters = step.filters,
                                 .kernel_size = step.kernel_size,
                                 .strides = step.stride,
                                 .padding = step.padding,
                                 .name = name});
    x = parts::activated(parts::batch_norm(x, {.scale = false, .name = named("_bn")}), named("_ac"));
  }
  return x;
}

Tensors inception_branches(const Tensor& x, const std::vector<InceptionBranch>& branches) {
  Tensors results;
  for (const InceptionBranch& branch : branches) results.push_back(inception_branch(x, branch));
  return results;
}

Tensor inception_pool(const Tensor& x) { return parts::max_pooled(x, {.pool_size = 3, .strides = 2}); }

Tensor inception_reduction(const Tensor& x, const std::vector<InceptionBranch>& branches, const std::string& name) {
  Tensors results = inception_branches(x, branches);
  results.push_back(inception_pool(x));
  return parts::joined(results, name);
}

Tensor inception_residual(const Tensor& x, const std::vector<InceptionBranch>& branches, double scale,
                          const std::string& name) {
  const Tensor mixed = parts::joined(inception_branches(x, branches), name + "_mixed");
  const Tensor change =
      parts::conv(mixed, {.filters = x.dim(-1), .kernel_size = 1, .padding = Padding::same, .name = name + "_conv"});
  return layers::CustomScaleLayer({.scale = scale})({x, change});
}

Tensor inception_residuals(Tensor x, const std::vector<InceptionBranch>& branches, double scale, int count,
                           std::string_view kind) {
  for (int i = 1; i <= count; ++i) {
    const std::string name = fmt::format("{}_{}", kind, i);
    x = parts::activated(inception_residual(x, branches, scale, name), name + "_ac");
  }
  return x;
}

}  // namespace

Model InceptionResNetV2(const ApplicationOptions& options) {
  using Step = InceptionStep;
  const Tensor image = parts::image_input("InceptionResNetV2", options, 299);
  Tensor x = inception_pool(inception_branch(image, {{32, 3, 2}, {32, 3, 1, Padding::valid}, {64, 3}}));
  x = inception_pool(inception_branch(x, {{80, 1, 1, Padding::valid}, {192, 3, 1, Padding::valid}}));

  Tensors first = inception_branches(x, {{Step{96}}, {Step{48}, {64, 5}}, {Step{64}, {96, 3}, {96, 3}}});
  first.push_back(
      inception_branch(parts::average_pooled(x, {.pool_size = 3, .strides = 1, .padding = Padding::same}), {Step{64}}));
  x = parts::joined(first, "mixed_5b");
  x = inception_residuals(x, {{Step{32}}, {Step{32}, {32, 3}}, {Step{32}, {48, 3}, {64, 3}}}, 0.17, 10, "block35");

  x = inception_reduction(x, {{Step{384, 3, 2}}, {Step{256}, {256, 3}, {384, 3, 2}}}, "mixed_6a");
  x = inception_residuals(x, {{Step{192}}, {Step{128}, {160, {1, 7}}, {192, {7, 1}}}}, 0.1, 20, "block17");

  x = inception_reduction(x, {{Step{256}, {384, 3, 2}}, {Step{256}, {288, 3, 2}}, {Step{256}, {288, 3}, {320, 3, 2}}},
                          "mixed_7a");
  const std::vector<InceptionBranch> last{{Step{192}}, {Step{192}, {224, {1, 3}}, {256, {3, 1}}}};
  x = inception_residual(inception_residuals(x, last, 0.2, 9, "block8"), last, 1, "block8_10");
  return parts::with_top(image, inception_branch(x, {Step{1536}}, "conv_7b"), options,
                         {"inception_resnet_v2", "avg_pool", false});
}

}  // namespace tinyml::zoo
