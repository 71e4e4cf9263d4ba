// Discretization: a search among the boundaries, and their estimate from data.
#include <algorithm>
#include <cmath>

#include "layers/features/encoding.hpp"
#include "layers/features/quantile_summary.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::layers {

void DiscretizationOptions::describe(OptionVisitor& option) {
  std::optional<std::vector<double>> given;
  if (!bin_boundaries.empty() || num_bins == 1) given = bin_boundaries;
  option("bin_boundaries", given);
  bin_boundaries = given.value_or(std::vector<double>());
  option("num_bins", num_bins);
  option("epsilon", epsilon);
  option("output_mode", output_mode);
  option.ignored("sparse");
  // An empty list makes one bin.
  if (given && given->empty() && !num_bins) num_bins = 1;
}

DiscretizationLayer::DiscretizationLayer(const Options& options) : Configured("discretization", options) {
  if (options.bin_boundaries.empty() && !options.num_bins)
    throw ValueError("{}: give bin_boundaries, or num_bins for `adapt`", name());
  require_option(options.num_bins.value_or(1) > 0, "num_bins", "positive", options.num_bins.value_or(1));
  require_option(options.epsilon > 0 && options.epsilon <= 1, "epsilon", "above 0 and at most 1", options.epsilon);
  require_option(options.output_mode != OutputMode::tf_idf, "output_mode", "int, one_hot, multi_hot or count",
                 "tf_idf");
  if (!options.bin_boundaries.empty() || options.num_bins == 1) set_bin_boundaries(options.bin_boundaries);
}

std::int64_t DiscretizationLayer::bin_count() const {
  return boundaries_.defined() ? boundaries_.size() + 1 : options_.num_bins.value_or(0);
}

void DiscretizationLayer::set_bin_boundaries(std::vector<double> boundaries) {
  for (std::size_t i = 0; i < boundaries.size(); ++i) {
    if (std::isnan(boundaries[i]) || (i > 0 && boundaries[i] < boundaries[i - 1]))
      throw ValueError("{}: bin_boundaries must be in rising order, got {} at index {}", name(), boundaries[i], i);
  }
  detail::require_same_width(*this, options_.output_mode, bin_count(), std::ssize(boundaries) + 1);
  boundaries_ = tensor(boundaries);
  if (boundaries.empty()) options_.num_bins = 1;
  options_.bin_boundaries = std::move(boundaries);
  retrace();
}

void DiscretizationLayer::learn(detail::BatchSource source) {
  if (!options_.num_bins) throw StateError("{}: cannot adapt without the option num_bins", name());
  detail::QuantileSummary summary;
  source([&](const Tensor& batch) {
    std::vector<float> numbers = batch.to_vector<float>();
    const auto bad = std::ranges::find_if(numbers, [](float number) { return !std::isfinite(number); });
    if (bad != numbers.end()) throw ValueError("{}: cannot adapt to data that holds {}", name(), *bad);
    summary.add(std::move(numbers), options_.epsilon);
  });
  if (summary.points.empty()) throw ValueError("{}: cannot adapt to data that has no samples", name());
  std::vector<double> boundaries = summary.boundaries(*options_.num_bins);
  // Where 1 / num_bins is rounded down, as for 49, the estimate ends with the largest number.
  if (std::ssize(boundaries) == *options_.num_bins) boundaries.pop_back();
  set_bin_boundaries(std::move(boundaries));
}

Tensor DiscretizationLayer::call(const Tensor& x, const CallContext& /*context*/) const {
  if (!boundaries_.defined()) throw StateError("it has no bin boundaries yet; call `adapt` first");
  const Tensor bins = searchsorted(cast(boundaries_, dtype()), cast(x, dtype()), {.right = true});
  return options_.output_mode == OutputMode::integer
             ? bins
             : detail::encode_ids(*this, bins, options_.output_mode, bin_count());
}

TensorSpecs DiscretizationLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  return {detail::encoded_spec(*this, inputs, options_.output_mode, bin_count(), DType::int32)};
}

LayerHandle DiscretizationLayer::remake(detail::Internal /*only*/) const { return Discretization(options_); }

void DiscretizationLayer::copy_table(const TableHolder& original) {
  const std::vector<double>& boundaries = dynamic_cast<const DiscretizationLayer&>(original).bin_boundaries();
  if (boundaries != bin_boundaries()) set_bin_boundaries(boundaries);
}

}  // namespace tinyml::layers
