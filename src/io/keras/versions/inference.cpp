#include "io/keras/versions/inference.hpp"

#include "layers/base/layer_state.hpp"
#include "layers/base/shape_probe.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/layers/augmentation.hpp"
#include "tinyml/layers/categorical.hpp"
#include "tinyml/layers/spectral_normalization.hpp"

namespace tinyml::detail::keras {
namespace {

DType built_for_dtype(const Layer& layer) {
  const TensorSpecs& inputs = LayerAccess::state(layer).build_specs;
  return inputs.empty() ? layer.dtype() : inputs.front().dtype;
}

void require_real_wrapper_input(const LayerHandle& layer) {
  if (is_floating(built_for_dtype(*layer))) return;
  throw ValueError(
      "Keras 3's SpectralNormalization cuts its results to the dtype of its input, which is {}; give it float32",
      built_for_dtype(*layer));
}

// Where it gives ids, Keras 2 compares a float64 as it is, with boundaries that it has rounded to float32.
void compare_as_keras2(const LayerHandle& layer) {
  if (!layer.is<layers::Discretization>() || built_for_dtype(*layer) != DType::float64) return;
  const auto bins = layer.as<layers::Discretization>();
  if (bins->options().output_mode != layers::OutputMode::integer) return;
  LayerAccess::state(*layer).dtype = DType::float64;
  const auto rounded = [](double boundary) { return static_cast<double>(static_cast<float>(boundary)); };
  if (!bins->bin_boundaries().empty()) bins->set_bin_boundaries(transformed(bins->bin_boundaries(), rounded));
}

void warn_of_other_comparison(const layers::Discretization& bins, const Dialect& dialect, const Warn& warn) {
  const bool there = dialect.major < 3 && bins->options().output_mode == layers::OutputMode::integer;
  if (built_for_dtype(*bins) != DType::float64 || there == (bins->dtype() == DType::float64)) return;
  warn(fmt::format("{} compares in float{}, so it may put a number at a boundary of layer '{}' into the other bin",
                   dialect.tool_name(), there ? 64 : 32, bins->name()));
}

// Whether some layer refuses the shapes that it gets at inference. The model's topology has those that it was wired
// with.
bool needs_other_shapes(const Layer& model) try {
  const GraphFunction::Body predict = [&](TensorSpan x) { return LayerAccess::compute(model, x, {.training = false}); };
  static_cast<void>(probe_open_sizes(LayerAccess::state(model).build_specs, [&](const TensorSpecs& inputs) {
    return specs_of_tensors(trace_shapes(predict, inputs));
  }));
  return false;
} catch (const ShapeError&) {
  return true;
} catch (const StateError&) {
  return false;  // A table is missing, which is no reason not to load.
}

// Keras leaves the images whole. If the later layers need the window's size, it cannot predict, and the crop stays.
void leave_images_whole(const LayerTree& model) {
  std::vector<layers::RandomCrop> crops;
  for_each_layer(model, [&](const LayerTree& node) {
    if (node.layer.is<layers::RandomCrop>()) crops.push_back(node.layer.as<layers::RandomCrop>());
  });
  if (crops.empty()) return;
  for (const layers::RandomCrop& crop : crops) crop->set_idle_at_inference(true);
  if (!model.layer->built() || !needs_other_shapes(*model.layer)) return;
  for (const layers::RandomCrop& crop : crops) crop->set_idle_at_inference(false);
}

}  // namespace

void predict_as_version(const LayerTree& model, const Dialect& dialect) {
  for_each_layer(model, [&](const LayerTree& node) {
    if (dialect.major < 3) return compare_as_keras2(node.layer);
    if (!node.layer.is<layers::SpectralNormalization>()) return;
    within(fmt::format("layer '{}'", node.layer->name()), [&] { require_real_wrapper_input(node.layer); });
  });
  if (dialect.major >= 3 && !dialect.early_keras3) leave_images_whole(model);
}

void describe_inference(Config& entry, const LayerHandle& layer, const Dialect& dialect, const Warn& warn) {
  if (dialect.major >= 3 && layer.is<layers::SpectralNormalization>()) require_real_wrapper_input(layer);
  if (layer.is<layers::Discretization>()) warn_of_other_comparison(layer.as<layers::Discretization>(), dialect, warn);
  if (!layer.is<layers::RandomCrop>()) return;
  if (mutable_at(entry, "config").erase("idle_at_inference")) {
    if (dialect.major < 3) throw ValueError("it is idle at inference, and that of {} is not", dialect.tool_name());
    set_extra_option(entry, "idle_at_inference", true);
  } else if (dialect.major >= 3) {
    warn(fmt::format("at inference, Keras 3 leaves the images whole that layer '{}' crops and resizes", layer->name()));
  }
}

}  // namespace tinyml::detail::keras
