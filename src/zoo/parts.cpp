#include "zoo/parts.hpp"

namespace tinyml::zoo::parts {

Tensor image_input(std::string_view who, const ApplicationOptions& options, std::int64_t usual_size) {
  const Shape shape = options.input_shape.value_or(Shape{usual_size, usual_size, 3});
  if (shape.rank() != 3) throw ValueError("{}: input_shape must be [height, width, channels], got {}", who, shape);
  return Input({.shape = shape});
}

Tensor batch_norm(const Tensor& x, const layers::BatchNormalizationOptions& options) {
  return layers::BatchNormalization(options)(x);
}

Tensor activated(const Tensor& x, const std::string& name, Activation activation) {
  return layers::Activation({.activation = activation, .name = name})(x);
}

Tensor conv(const Tensor& x, const layers::ConvOptions& options) { return layers::Conv2D(options)(x); }

Tensor unbiased_conv(const Tensor& x, layers::ConvOptions options) {
  options.use_bias = false;
  return conv(x, options);
}

Tensor max_pooled(const Tensor& x, const layers::PoolingOptions& options) { return layers::MaxPooling2D(options)(x); }

Tensor average_pooled(const Tensor& x, const layers::PoolingOptions& options) {
  return layers::AveragePooling2D(options)(x);
}

Tensor added(const Tensor& a, const Tensor& b, const std::string& name) { return layers::Add({.name = name})({a, b}); }

Tensor joined(TensorSpan branches, const std::string& name) { return layers::Concatenate({.name = name})(branches); }

Tensor zero_padded(const Tensor& x, std::int64_t width, const std::string& name) {
  return layers::ZeroPadding2D({.padding = {PadWidth{width, width}, PadWidth{width, width}}, .name = name})(x);
}

Tensor padded_for_stride(const Tensor& x, std::int64_t kernel_size, const std::string& name) {
  const auto ends = [&](int axis) {
    return PadWidth{kernel_size / 2 - (x.dim(axis) % 2 == 1 ? 0 : 1), kernel_size / 2};
  };
  return layers::ZeroPadding2D({.padding = {ends(1), ends(2)}, .name = name})(x);
}

Tensor classified(const Tensor& x, const ApplicationOptions& options, const Initializer& initializer) {
  return layers::Dense({.units = options.classes,
                        .activation = options.classifier_activation,
                        .kernel_initializer = initializer,
                        .name = "predictions"})(x);
}

Model named_model(const Tensor& image, const Tensor& output, const ApplicationOptions& options,
                  const std::string& usual_name) {
  return {image, output, {.name = options.name.empty() ? usual_name : options.name}};
}

Model with_top(const Tensor& image, const Tensor& features, const ApplicationOptions& options, const Top& top) {
  Tensor x = features;
  if (options.include_top) {
    x = classified(layers::GlobalAveragePooling2D({.name = top.pool_name})(x), options);
  } else if (options.pooling == layers::PoolingKind::average) {
    x = layers::GlobalAveragePooling2D({.name = top.names_pooling ? "avg_pool" : ""})(x);
  } else if (options.pooling == layers::PoolingKind::max) {
    x = layers::GlobalMaxPooling2D({.name = top.names_pooling ? "max_pool" : ""})(x);
  }
  return named_model(image, x, options, top.model_name);
}

}  // namespace tinyml::zoo::parts
