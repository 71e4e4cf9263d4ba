// The library's layers under Keras's class names.
#include "tinyml/layers.hpp"

namespace tinyml::detail {
namespace {

template <typename L, bool Reads>
LayerClass builtin_class(std::string_view name) {
  if constexpr (Reads)
    return layer_class<L>(name);
  else
    return {std::string(name), &typeid(L)};
}

template <bool Reads>
std::vector<LayerClass> builtin_classes() {
  return {
      builtin_class<layers::InputLayer, Reads>("InputLayer"),
      builtin_class<layers::Activation::Class, Reads>("Activation"),
      builtin_class<layers::Dense::Class, Reads>("Dense"),
      builtin_class<layers::Dropout::Class, Reads>("Dropout"),
      builtin_class<layers::Flatten::Class, Reads>("Flatten"),
      builtin_class<layers::EinsumDense::Class, Reads>("EinsumDense"),
      builtin_class<layers::Embedding::Class, Reads>("Embedding"),
      builtin_class<layers::Masking::Class, Reads>("Masking"),
      builtin_class<layers::RNN::Class, Reads>("RNN"),
      builtin_class<layers::SimpleRNN::Class, Reads>("SimpleRNN"),
      builtin_class<layers::GRU::Class, Reads>("GRU"),
      builtin_class<layers::LSTM::Class, Reads>("LSTM"),
      builtin_class<layers::ConvLSTM1D::Class, Reads>("ConvLSTM1D"),
      builtin_class<layers::ConvLSTM2D::Class, Reads>("ConvLSTM2D"),
      builtin_class<layers::ConvLSTM3D::Class, Reads>("ConvLSTM3D"),
      builtin_class<layers::SimpleRNNCell::Class, Reads>("SimpleRNNCell"),
      builtin_class<layers::GRUCell::Class, Reads>("GRUCell"),
      builtin_class<layers::LSTMCell::Class, Reads>("LSTMCell"),
      builtin_class<layers::StackedRNNCells::Class, Reads>("StackedRNNCells"),
      builtin_class<layers::Bidirectional::Class, Reads>("Bidirectional"),
      builtin_class<layers::TimeDistributed::Class, Reads>("TimeDistributed"),
      builtin_class<layers::Conv1D::Class, Reads>("Conv1D"),
      builtin_class<layers::Conv2D::Class, Reads>("Conv2D"),
      builtin_class<layers::Conv3D::Class, Reads>("Conv3D"),
      builtin_class<layers::Conv1DTranspose::Class, Reads>("Conv1DTranspose"),
      builtin_class<layers::Conv2DTranspose::Class, Reads>("Conv2DTranspose"),
      builtin_class<layers::Conv3DTranspose::Class, Reads>("Conv3DTranspose"),
      builtin_class<layers::DepthwiseConv1D::Class, Reads>("DepthwiseConv1D"),
      builtin_class<layers::DepthwiseConv2D::Class, Reads>("DepthwiseConv2D"),
      builtin_class<layers::SeparableConv1D::Class, Reads>("SeparableConv1D"),
      builtin_class<layers::SeparableConv2D::Class, Reads>("SeparableConv2D"),
      builtin_class<layers::MaxPooling1D::Class, Reads>("MaxPooling1D"),
      builtin_class<layers::MaxPooling2D::Class, Reads>("MaxPooling2D"),
      builtin_class<layers::MaxPooling3D::Class, Reads>("MaxPooling3D"),
      builtin_class<layers::AveragePooling1D::Class, Reads>("AveragePooling1D"),
      builtin_class<layers::AveragePooling2D::Class, Reads>("AveragePooling2D"),
      builtin_class<layers::AveragePooling3D::Class, Reads>("AveragePooling3D"),
      builtin_class<layers::GlobalMaxPooling1D::Class, Reads>("GlobalMaxPooling1D"),
      builtin_class<layers::GlobalMaxPooling2D::Class, Reads>("GlobalMaxPooling2D"),
      builtin_class<layers::GlobalMaxPooling3D::Class, Reads>("GlobalMaxPooling3D"),
      builtin_class<layers::GlobalAveragePooling1D::Class, Reads>("GlobalAveragePooling1D"),
      builtin_class<layers::GlobalAveragePooling2D::Class, Reads>("GlobalAveragePooling2D"),
      builtin_class<layers::GlobalAveragePooling3D::Class, Reads>("GlobalAveragePooling3D"),
      builtin_class<layers::AdaptiveMaxPooling1D::Class, Reads>("AdaptiveMaxPooling1D"),
      builtin_class<layers::AdaptiveMaxPooling2D::Class, Reads>("AdaptiveMaxPooling2D"),
      builtin_class<layers::AdaptiveMaxPooling3D::Class, Reads>("AdaptiveMaxPooling3D"),
      builtin_class<layers::AdaptiveAveragePooling1D::Class, Reads>("AdaptiveAveragePooling1D"),
      builtin_class<layers::AdaptiveAveragePooling2D::Class, Reads>("AdaptiveAveragePooling2D"),
      builtin_class<layers::AdaptiveAveragePooling3D::Class, Reads>("AdaptiveAveragePooling3D"),
      builtin_class<layers::ZeroPadding1D::Class, Reads>("ZeroPadding1D"),
      builtin_class<layers::ZeroPadding2D::Class, Reads>("ZeroPadding2D"),
      builtin_class<layers::ZeroPadding3D::Class, Reads>("ZeroPadding3D"),
      builtin_class<layers::Cropping1D::Class, Reads>("Cropping1D"),
      builtin_class<layers::Cropping2D::Class, Reads>("Cropping2D"),
      builtin_class<layers::Cropping3D::Class, Reads>("Cropping3D"),
      builtin_class<layers::UpSampling1D::Class, Reads>("UpSampling1D"),
      builtin_class<layers::UpSampling2D::Class, Reads>("UpSampling2D"),
      builtin_class<layers::UpSampling3D::Class, Reads>("UpSampling3D"),
      builtin_class<layers::Reshape::Class, Reads>("Reshape"),
      builtin_class<layers::Permute::Class, Reads>("Permute"),
      builtin_class<layers::RepeatVector::Class, Reads>("RepeatVector"),
      builtin_class<layers::Identity::Class, Reads>("Identity"),
      builtin_class<layers::Rescaling::Class, Reads>("Rescaling"),
      builtin_class<layers::Normalization::Class, Reads>("Normalization"),
      builtin_class<layers::Resizing::Class, Reads>("Resizing"),
      builtin_class<layers::CenterCrop::Class, Reads>("CenterCrop"),
      builtin_class<layers::BatchNormalization::Class, Reads>("BatchNormalization"),
      builtin_class<layers::LayerNormalization::Class, Reads>("LayerNormalization"),
      builtin_class<layers::GroupNormalization::Class, Reads>("GroupNormalization"),
      builtin_class<layers::RMSNormalization::Class, Reads>("RMSNormalization"),
      builtin_class<layers::UnitNormalization::Class, Reads>("UnitNormalization"),
      builtin_class<layers::Add::Class, Reads>("Add"),
      builtin_class<layers::Subtract::Class, Reads>("Subtract"),
      builtin_class<layers::Multiply::Class, Reads>("Multiply"),
      builtin_class<layers::Average::Class, Reads>("Average"),
      builtin_class<layers::Maximum::Class, Reads>("Maximum"),
      builtin_class<layers::Minimum::Class, Reads>("Minimum"),
      builtin_class<layers::Concatenate::Class, Reads>("Concatenate"),
      builtin_class<layers::Dot::Class, Reads>("Dot"),
      builtin_class<layers::Attention::Class, Reads>("Attention"),
      builtin_class<layers::AdditiveAttention::Class, Reads>("AdditiveAttention"),
      builtin_class<layers::MultiHeadAttention::Class, Reads>("MultiHeadAttention"),
      builtin_class<layers::GroupQueryAttention::Class, Reads>("GroupQueryAttention"),
      builtin_class<layers::SpatialDropout1D::Class, Reads>("SpatialDropout1D"),
      builtin_class<layers::SpatialDropout2D::Class, Reads>("SpatialDropout2D"),
      builtin_class<layers::SpatialDropout3D::Class, Reads>("SpatialDropout3D"),
      builtin_class<layers::GaussianNoise::Class, Reads>("GaussianNoise"),
      builtin_class<layers::GaussianDropout::Class, Reads>("GaussianDropout"),
      builtin_class<layers::AlphaDropout::Class, Reads>("AlphaDropout"),
      builtin_class<layers::ActivityRegularization::Class, Reads>("ActivityRegularization"),
      builtin_class<layers::ReLU::Class, Reads>("ReLU"),
      builtin_class<layers::LeakyReLU::Class, Reads>("LeakyReLU"),
      builtin_class<layers::PReLU::Class, Reads>("PReLU"),
      builtin_class<layers::ELU::Class, Reads>("ELU"),
      builtin_class<layers::ThresholdedReLU::Class, Reads>("ThresholdedReLU"),
      builtin_class<layers::Softmax::Class, Reads>("Softmax"),
      builtin_class<layers::RandomFlip::Class, Reads>("RandomFlip"),
      builtin_class<layers::RandomTranslation::Class, Reads>("RandomTranslation"),
      builtin_class<layers::RandomRotation::Class, Reads>("RandomRotation"),
      builtin_class<layers::RandomZoom::Class, Reads>("RandomZoom"),
      builtin_class<layers::RandomContrast::Class, Reads>("RandomContrast"),
      builtin_class<layers::RandomBrightness::Class, Reads>("RandomBrightness"),
      builtin_class<layers::RandomCrop::Class, Reads>("RandomCrop"),
  };
}

}  // namespace

std::vector<LayerClass> builtin_layers() { return builtin_classes<true>(); }
std::vector<LayerClass> builtin_layer_names() { return builtin_classes<false>(); }

}  // namespace tinyml::detail
