// What the image classifiers are made of.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

#include "tinyml/layers.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::zoo::parts {

/// The model's Input. Throws ValueError unless the shape has three axes.
[[nodiscard]] Tensor image_input(std::string_view who, const ApplicationOptions& options, std::int64_t usual_size);

[[nodiscard]] Tensor batch_norm(const Tensor& x, const layers::BatchNormalizationOptions& options);
[[nodiscard]] Tensor activated(const Tensor& x, const std::string& name = {}, Activation activation = Activation::relu);
[[nodiscard]] Tensor conv(const Tensor& x, const layers::ConvOptions& options);
[[nodiscard]] Tensor unbiased_conv(const Tensor& x, layers::ConvOptions options);
[[nodiscard]] Tensor max_pooled(const Tensor& x, const layers::PoolingOptions& options);
[[nodiscard]] Tensor average_pooled(const Tensor& x, const layers::PoolingOptions& options);
[[nodiscard]] Tensor added(const Tensor& a, const Tensor& b, const std::string& name = {});
[[nodiscard]] Tensor joined(TensorSpan branches, const std::string& name = {});
[[nodiscard]] Tensor zero_padded(const Tensor& x, std::int64_t width, const std::string& name = {});
/// Adds what "same" padding would for this kernel size at stride 2. An open size counts as even.
[[nodiscard]] Tensor padded_for_stride(const Tensor& x, std::int64_t kernel_size, const std::string& name);

struct Top {
  std::string model_name{};
  std::string pool_name{};    ///< Of the pooling before the classifier.
  bool names_pooling = true;  ///< Whether the pooling that stands in for the classifier has a name.
};

/// The model that ends with the classifier or the pooling that the options ask for.
[[nodiscard]] Model with_top(const Tensor& image, const Tensor& features, const ApplicationOptions& options,
                             const Top& top);
[[nodiscard]] Tensor classified(const Tensor& x, const ApplicationOptions& options,
                                const Initializer& initializer = initializers::GlorotUniform{});
/// The model that ends with `output` as it is.
[[nodiscard]] Model named_model(const Tensor& image, const Tensor& output, const ApplicationOptions& options,
                                const std::string& usual_name);

struct Entry {
  std::string_view name;
  Model (*build)();
};
[[nodiscard]] std::vector<Entry> example_entries();

// For `register_layers`.
void register_example_layers();

}  // namespace tinyml::zoo::parts
