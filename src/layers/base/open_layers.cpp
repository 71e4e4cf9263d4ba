#include "layers/base/open_layers.hpp"

#include <typeinfo>

#include "tinyml/layers.hpp"

namespace tinyml::detail {
namespace {

template <typename... Handles>
bool has_class_of(const Layer& layer) {
  return ((typeid(layer) == typeid(typename Handles::Class)) || ...);
}

}  // namespace

bool keeps_sizes_open(const Layer& layer) {
  return has_class_of<
      layers::Activation, layers::ReLU, layers::LeakyReLU, layers::PReLU, layers::ELU, layers::ThresholdedReLU,
      layers::Softmax, layers::Dense, layers::EinsumDense, layers::Embedding, layers::Masking, layers::Identity,
      layers::Flatten, layers::Reshape, layers::Permute, layers::Dropout, layers::SpatialDropout1D,
      layers::SpatialDropout2D, layers::SpatialDropout3D, layers::GaussianNoise, layers::GaussianDropout,
      layers::AlphaDropout, layers::Rescaling, layers::Normalization, layers::BatchNormalization,
      layers::LayerNormalization, layers::RMSNormalization, layers::UnitNormalization, layers::Add, layers::Subtract,
      layers::Multiply, layers::Average, layers::Maximum, layers::Minimum, layers::Concatenate, layers::Dot,
      layers::MultiHeadAttention, layers::GroupQueryAttention, layers::SimpleRNN, layers::GRU, layers::LSTM,
      layers::Bidirectional, layers::Conv1D, layers::Conv2D, layers::Conv3D, layers::MaxPooling1D, layers::MaxPooling2D,
      layers::MaxPooling3D, layers::AveragePooling1D, layers::AveragePooling2D, layers::AveragePooling3D,
      layers::GlobalMaxPooling1D, layers::GlobalMaxPooling2D, layers::GlobalMaxPooling3D,
      layers::GlobalAveragePooling1D, layers::GlobalAveragePooling2D, layers::GlobalAveragePooling3D,
      layers::ZeroPadding1D, layers::ZeroPadding2D, layers::ZeroPadding3D, layers::DepthwiseConv1D,
      layers::DepthwiseConv2D, layers::SeparableConv1D, layers::SeparableConv2D, layers::Discretization,
      layers::CategoryEncoding, layers::IntegerLookup, layers::MelSpectrogram, layers::STFTSpectrogram,
      layers::SpectralNormalization, layers::Pipeline, layers::LayerScale, layers::StochasticDepth,
      layers::CustomScaleLayer>(layer);
}

}  // namespace tinyml::detail
