// The options and sizes of the padding, cropping and upsampling layers.
#include "tinyml/layers/spatial_reshaping.hpp"

#include <algorithm>

namespace tinyml {

Config OptionCodec<layers::Margins>::write(const layers::Margins& margins) {
  const Shape& amounts = margins.amounts_;
  if (amounts.empty()) return {};
  if (amounts.rank() == 1) return amounts[0];
  if (!margins.paired_ || amounts.rank() == 2) return OptionCodec<Sizes>::write(Sizes(amounts));
  Config pairs = Config::list();
  for (int i = 0; i < amounts.rank(); i += 2) pairs.as_list().push_back(Config::list({amounts[i], amounts[i + 1]}));
  return pairs;
}

layers::Margins OptionCodec<layers::Margins>::read(const Config& config) {
  layers::Margins margins;
  if (config.is_null()) return margins;
  if (!config.is_list()) return config.as_integer();
  const std::vector<Config>& entries = config.as_list();
  margins.paired_ = std::any_of(entries.begin(), entries.end(), [](const Config& entry) { return entry.is_list(); });
  for (const Config& entry : entries) {
    if (entry.is_list()) {
      for (const std::int64_t amount : OptionCodec<std::array<std::int64_t, 2>>::read(entry)) {
        margins.amounts_.push_back(amount);
      }
    } else {
      margins.amounts_ = concatenate(margins.amounts_, Shape::filled(margins.paired_ ? 2 : 1, entry.as_integer()));
    }
  }
  return margins;
}

namespace layers {
namespace {

constexpr std::string_view channels_last_for_sequences = "channels_last for one spatial axis";

}  // namespace

Margins::Margins(std::initializer_list<PadWidth> widths) : paired_(true) {
  for (const PadWidth& width : widths) amounts_ = concatenate(amounts_, {width.before, width.after});
}

Margins Margins::completed(std::string_view what, int rank, std::int64_t otherwise) const {
  Margins result;
  result.paired_ = true;
  if (amounts_.rank() <= 1) {
    result.amounts_ = Shape::filled(2 * rank, amounts_.empty() ? otherwise : amounts_[0]);
  } else if (paired_ || rank == 1) {
    result.amounts_ = amounts_;
  } else if (amounts_.rank() == rank) {
    for (const std::int64_t amount : amounts_) result.amounts_ = concatenate(result.amounts_, {amount, amount});
  }
  // Far above any real size, and low enough that sums of sizes cannot overflow.
  constexpr std::int64_t largest = std::int64_t{1} << 60;
  const auto valid = [](std::int64_t amount) { return amount >= 0 && amount <= largest; };
  if (result.amounts_.rank() != 2 * rank || !std::all_of(result.amounts_.begin(), result.amounts_.end(), valid)) {
    throw ValueError("{} must be one amount, or one or two for each of {} axes, and none negative, got {}", what, rank,
                     OptionCodec<Margins>::write(*this));
  }
  return result;
}

ZeroPaddingLayer::ZeroPaddingLayer(const Options& options, int rank)
    : Spatial(fmt::format("zero_padding{}d", rank), options, rank) {
  options_.padding = options.padding.completed(name() + ": padding", rank, 1);
}

CroppingLayer::CroppingLayer(const Options& options, int rank)
    : Spatial(fmt::format("cropping{}d", rank), options, rank) {
  options_.cropping = options.cropping.completed(name() + ": cropping", rank, rank == 2 ? 0 : 1);
  require_option(rank > 1 || options.data_format == DataFormat::channels_last, "data_format",
                 channels_last_for_sequences, "channels_first");
}

Config CroppingLayer::config() const {
  Config config = Configured::config();
  if (axes_.rank == 1) config.erase("data_format");
  return config;
}

std::int64_t CroppingLayer::stop(const Shape& input, int index) const {
  const PadWidth cut = options_.cropping[index];
  const std::int64_t size = input.at(axes_[index]);
  if (cut.before + cut.after >= size) {
    throw ShapeError("cropping {} leaves nothing of an input of shape {}",
                     OptionCodec<Margins>::write(options_.cropping), input);
  }
  return size - cut.after;
}

TensorSpecs CroppingLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  const Shape& input = inputs.at(0).shape;
  TensorSpec output{is_floating(inputs[0].dtype) ? dtype() : inputs[0].dtype, input};
  for (int i = 0; i < axes_.rank; ++i) {
    if (input.at(axes_[i]) == open_dim) continue;
    output.shape = output.shape.with(axes_[i], stop(input, i) - options_.cropping[i].before);
  }
  return {output};
}

UpSamplingLayer::UpSamplingLayer(const Options& options, int rank)
    : Spatial(fmt::format("up_sampling{}d", rank), options, rank) {
  options_.size = detail::per_axis(*this, "size", options.size, rank);
  require_option(rank > 1 || options.data_format == DataFormat::channels_last, "data_format",
                 channels_last_for_sequences, "channels_first");
  require_option(rank == 2 || options.interpolation == Interpolation::nearest, "interpolation",
                 "nearest, except for two spatial axes", to_string(options.interpolation));
  require_option(!options.as_tfjs || options.interpolation == Interpolation::bilinear, "interpolation",
                 "bilinear with as_tfjs", to_string(options.interpolation));
}

Config UpSamplingLayer::config() const {
  Config config = Configured::config();
  if (axes_.rank != 2) config.erase("interpolation");
  if (axes_.rank == 1) config.set("size", options_.size[0]).erase("data_format");
  return config;
}

}  // namespace layers
}  // namespace tinyml
