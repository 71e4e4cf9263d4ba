#include "io/keras/kept/training_layers.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "io/keras/kept/kept_layer.hpp"
#include "model/training/added_metrics.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::keras {
namespace {

// What a layer gives for integers at inference.
enum class IdleIntegers : std::uint8_t { same, reals };

struct TrainingClass {
  std::string_view name;
  int major;
  IdleIntegers integers;
  std::string_view options;
};

// AutoContrast and ContrastLimitedAdaptiveHistogramEqualization are not here: they change images at inference too.
constexpr auto training_classes = std::to_array<TrainingClass>({
    {"AddLoss", 2, IdleIntegers::same, "unconditional"},
    {"AddMetric", 2, IdleIntegers::same, "aggregation metric_name"},
    {"RandomHeight", 2, IdleIntegers::same, "factor interpolation seed"},
    {"RandomWidth", 2, IdleIntegers::same, "factor interpolation seed"},
    {"AugMix", 3, IdleIntegers::reals, "value_range num_chains chain_depth factor alpha all_ops interpolation seed"},
    {"CutMix", 3, IdleIntegers::reals, "factor seed"},
    {"Equalization", 3, IdleIntegers::same, "bins value_range"},
    {"MaxNumBoundingBoxes", 3, IdleIntegers::same, "max_number"},
    {"MixUp", 3, IdleIntegers::same, "alpha seed"},
    {"RandAugment", 3, IdleIntegers::reals, "value_range num_ops factor interpolation seed"},
    {"RandomColorDegeneration", 3, IdleIntegers::same, "factor value_range seed"},
    {"RandomColorJitter", 3, IdleIntegers::same,
     "value_range brightness_factor contrast_factor saturation_factor hue_factor seed"},
    {"RandomElasticTransform", 3, IdleIntegers::reals,
     "factor scale interpolation fill_mode fill_value value_range seed"},
    {"RandomErasing", 3, IdleIntegers::reals, "factor scale fill_value value_range seed"},
    {"RandomGaussianBlur", 3, IdleIntegers::reals, "factor kernel_size sigma value_range seed"},
    {"RandomGrayscale", 3, IdleIntegers::same, "factor"},
    {"RandomHue", 3, IdleIntegers::same, "factor value_range seed"},
    {"RandomInvert", 3, IdleIntegers::same, "factor value_range seed"},
    {"RandomPerspective", 3, IdleIntegers::reals, "factor scale interpolation fill_value seed"},
    {"RandomPosterization", 3, IdleIntegers::same, "factor value_range seed"},
    {"RandomSaturation", 3, IdleIntegers::same, "factor value_range seed"},
    {"RandomSharpness", 3, IdleIntegers::reals, "factor value_range seed"},
    {"RandomShear", 3, IdleIntegers::reals, "x_factor y_factor fill_mode interpolation seed fill_value"},
    {"Solarization", 3, IdleIntegers::reals, "value_range addition_factor threshold_factor seed"},
});

// An .h5 file names no modules, so there the class must have exactly the options of Keras's.
bool is_keras_own(const Config& entry, const TrainingClass& known) {
  if (entry.find("module") != nullptr) {
    const std::string module = text_of(entry, "module");
    return (module.starts_with("keras.") || module.starts_with("tf_keras.")) &&
           text_of(entry, "registered_name").find('>') == std::string::npos;
  }
  Config options = entry.at("config");
  if (known.major >= 3 && !options.erase("data_format")) return false;
  erase_keys(options, {"name", "trainable", "dtype"});
  const auto is_known = [&](const Config::Entry& option) { return is_among(option.key, known.options); };
  return std::ranges::all_of(options.as_object(), is_known) &&
         std::ssize(options.as_object()) == std::ranges::count(known.options, ' ') + 1;
}

struct TrainingLayerOptions {
  Config entry{};
  const TrainingClass* known = nullptr;
  std::shared_ptr<const std::vector<std::string>> lacking{};
};

class IdleAugmentation final : public KeptLayer {
 public:
  using Options = TrainingLayerOptions;

  explicit IdleAugmentation(const Options& options)
      : KeptLayer(options.entry, options.known->major), known_(options.known), lacking_(options.lacking) {}

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    if (inputs.size() != 1) throw ValueError("{} is supported for images alone, without labels or boxes", class_name());
    if (context.training && known_->name != "MaxNumBoundingBoxes") {
      throw StateError(
          "the model can predict but not train, as tinyml does not have what these do in training: {}. Write each as "
          "a class and call register_layer<YourLayer>(\"{}\") before loading",
          fmt::join(*lacking_, ", "), class_name());
    }
    const Tensor& x = inputs.front();
    return {known_->integers == IdleIntegers::reals && !is_floating(x.dtype()) ? cast(x, dtype()) : x};
  }

  const TrainingClass* known_;
  std::shared_ptr<const std::vector<std::string>> lacking_;
};

class AddLossLayer final : public KeptLayer {
 public:
  using Options = TrainingLayerOptions;

  explicit AddLossLayer(const Options& options) : KeptLayer(options.entry, 2) { set_autocast(false); }

 private:
  // A loss for each sample is not summed first: Keras 2 minimizes the sum of such values, but logs their mean.
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (Tensors* const losses = CallOptions(context).losses) losses->push_back(x);
    return x;
  }
};

class AddMetricLayer final : public KeptLayer, public MetricSource {
 public:
  using Options = TrainingLayerOptions;

  explicit AddMetricLayer(const Options& options)
      : KeptLayer(options.entry, 2), metric_name_(options.entry.at("config").at("metric_name").as_string()) {}

  const std::string& metric_name() const override { return metric_name_; }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override {
    if (CallOptions(context).losses != nullptr) AddedMetrics::report(metric_name_, cast(x, dtype()));
    return x;
  }

  std::string metric_name_;
};

}  // namespace

bool has_training_layer_name(std::string_view kind) {
  return std::ranges::count(training_classes, kind, &TrainingClass::name) > 0;
}

LayerHandle TrainingLayers::make(const Config& entry, const Dialect& dialect) {
  const auto* const known = std::ranges::find(training_classes, text_of(entry, "class_name"), &TrainingClass::name);
  if (known == training_classes.end() || known->major != dialect.major || !is_keras_own(entry, *known)) return {};
  TrainingLayerOptions options{entry, known, lacking_};
  options.entry.erase("inbound_nodes");
  if (known->name == "AddLoss") return tinyml::make<AddLossLayer>(options);
  if (known->name == "AddMetric") return tinyml::make<AddMetricLayer>(options);
  if (known->name != "MaxNumBoundingBoxes") lacking_->push_back(label_of(entry));
  return tinyml::make<IdleAugmentation>(options);
}

}  // namespace tinyml::detail::keras
