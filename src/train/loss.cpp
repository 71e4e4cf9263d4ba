// Loss: weights, masks and reductions; and the names and saved options of the built-in losses.
#include <array>

#include "tinyml/train/losses.hpp"
#include "train/catalog.hpp"
#include "train/replica_loss.hpp"
#include "train/sample_weights.hpp"

namespace tinyml {

template <>
struct OptionCodec<Reduction> {
  static constexpr std::array<std::string_view, 4> names{"sum_over_batch_size", "sum", "none",
                                                         "mean_with_sample_weight"};

  static Config write(Reduction value) { return names.at(static_cast<std::size_t>(value)); }
  static Reduction read(const Config& config) {
    if (config.is_null()) return Reduction::none;
    if (config == "auto" || config == "mean") return Reduction::sum_over_batch_size;
    return static_cast<Reduction>(detail::find_option_name(names, config));
  }
};

namespace {

class FunctionLoss final : public Loss {
 public:
  explicit FunctionLoss(SampleFunction function) : Loss("loss_function"), function_(std::move(function)) {}

 private:
  [[nodiscard]] Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return function_(y_true, y_pred);
  }

  SampleFunction function_;
};

/// "crossentropy": binary for one output, sparse for targets without a class axis, and otherwise categorical.
class CrossentropyByShape final : public Loss {
 public:
  CrossentropyByShape() : Loss("crossentropy") {}
  [[nodiscard]] std::string_view class_name() const override { return name(); }

 private:
  [[nodiscard]] bool takes_labels() const override { return true; }
  [[nodiscard]] Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    if (y_pred.rank() < 2 || y_pred.dim(-1) == 1) return losses::BinaryCrossentropy().per_sample(y_true, y_pred);
    if (y_true.rank() < y_pred.rank() || y_true.dim(-1) == 1)
      return losses::SparseCategoricalCrossentropy().per_sample(y_true, y_pred);
    return losses::CategoricalCrossentropy().per_sample(y_true, y_pred);
  }
};

template <typename Options>
void describe_loss(OptionVisitor& option, Options& options) {
  option("name", options.name);
  option("reduction", options.reduction);
  option.ignored("dtype");
  option.ignored("fn");  // Keras 2 repeats the class as the name of its function.
}

template <typename Options>
void describe_crossentropy(OptionVisitor& option, Options& options) {
  describe_loss(option, options);
  option("from_logits", options.from_logits);
  option("label_smoothing", options.label_smoothing);
  option("axis", options.axis);
}

/// Keras has null for all axes.
void describe_overlap_axes(OptionVisitor& option, Axes& axes) {
  if (option.writing() && axes.empty()) return option.fixed("axis", Config());
  option("axis", axes);
}

void add_builtin_losses(detail::Catalog<LossHandle>& catalog) {
  detail::add_builtin<losses::MeanSquaredError>(catalog, {"MeanSquaredError", "mse"});
  detail::add_builtin<losses::MeanAbsoluteError>(catalog, {"MeanAbsoluteError", "mae"});
  detail::add_builtin<losses::MeanAbsolutePercentageError>(catalog, {"MeanAbsolutePercentageError", "mape"});
  detail::add_builtin<losses::MeanSquaredLogarithmicError>(catalog, {"MeanSquaredLogarithmicError", "msle"});
  detail::add_builtin<losses::Huber>(catalog, {"Huber", "huber_loss"});
  detail::add_builtin<losses::LogCosh>(catalog, {"LogCosh"});
  detail::add_builtin<losses::Poisson>(catalog, {"Poisson"});
  detail::add_builtin<losses::KLDivergence>(catalog, {"KLDivergence", "kld", "kullback_leibler_divergence"});
  detail::add_builtin<losses::Hinge>(catalog, {"Hinge"});
  detail::add_builtin<losses::SquaredHinge>(catalog, {"SquaredHinge"});
  detail::add_builtin<losses::CategoricalHinge>(catalog, {"CategoricalHinge"});
  detail::add_builtin<losses::CosineSimilarity>(catalog, {"CosineSimilarity", "cosine_proximity"});
  detail::add_builtin<losses::BinaryCrossentropy>(catalog, {"BinaryCrossentropy", "bce"});
  detail::add_builtin<losses::CategoricalCrossentropy>(catalog, {"CategoricalCrossentropy"});
  detail::add_builtin<losses::SparseCategoricalCrossentropy>(catalog, {"SparseCategoricalCrossentropy"});
  detail::add_builtin<losses::BinaryFocalCrossentropy>(catalog, {"BinaryFocalCrossentropy"});
  detail::add_builtin<losses::CategoricalFocalCrossentropy>(catalog, {"CategoricalFocalCrossentropy"});
  detail::add_builtin<losses::CategoricalGeneralizedCrossEntropy>(catalog, {"CategoricalGeneralizedCrossEntropy"});
  detail::add_builtin<losses::CTC>(catalog, {"CTC"});
  detail::add_builtin<losses::Dice>(catalog, {"Dice"});
  detail::add_builtin<losses::Tversky>(catalog, {"Tversky"});
  catalog.add_builtin({"crossentropy", "ce"},
                      [](const Config& /*options*/) { return LossHandle(CrossentropyByShape()); });
}

detail::Catalog<LossHandle>& loss_catalog() {
  static detail::Catalog<LossHandle>& catalog = *new detail::Catalog<LossHandle>("loss", add_builtin_losses);
  return catalog;
}

/// The sum of `weights`, as if they were broadcast over `count` values.
Tensor total_weight(const Tensor& weights, std::int64_t count) {
  return weights.size() == count || count == 0 ? sum(weights) : sum(weights) * (count / weights.size());
}

}  // namespace

Tensor Loss::per_sample(const Tensor& y_true, const Tensor& y_pred) const {
  if (!y_true.defined() || !y_pred.defined())
    throw ValueError("{}: the targets or the predictions are undefined", name_);
  if (takes_labels()) return call(y_true, y_pred);
  const detail::TargetPair pair = detail::align_targets(y_true, y_pred);
  return call(pair.y_true, pair.y_pred);
}

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  return detail::replica_loss(*this, y_true, y_pred, sample_weight, nullptr);
}

Tensor detail::replica_loss(const Loss& loss, const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                            const Replica* replica) {
  Tensor values = loss.per_sample(y_true, y_pred);
  if (replica != nullptr && values.rank() > 0 && pools_batch(loss, y_pred.rank())) replica = nullptr;
  const auto aligned = [&](const Tensor& given) {
    if (!given.defined()) return given;
    // A loss over predictions of rank 1 is one number, which each weight then scales.
    if (values.rank() == 0) return cast(given, values.dtype());
    return detail::pad_weights(cast(detail::check_weights(loss.name(), given, values.shape()), values.dtype()),
                               values.rank());
  };
  const bool has_used_mask = dynamic_cast<const losses::CTC*>(&loss) != nullptr;
  const Tensor mask = detail::combine_weights(has_used_mask ? Tensor() : aligned(detail::annotations_of(y_pred).mask),
                                              aligned(detail::annotations_of(values).mask));
  const Tensor weights = detail::combine_weights(aligned(sample_weight), mask);
  if (weights.defined()) values *= weights;

  const Reduction reduction = loss.reduction();
  if (reduction == Reduction::none || values.rank() == 0) return values;
  const auto total = [&] {
    return replica == nullptr || replica->share.rows == 0 ? sum(values) : sum(values) / replica->share.fraction();
  };
  if (reduction == Reduction::sum || values.size() == 0) return total();
  const Tensor& counted = reduction == Reduction::mean_with_sample_weight ? weights : mask;
  if (!counted.defined()) return mean(values);
  const Tensor weighted_sum = total();
  const Tensor count = total_weight(counted, values.size());
  return divide_no_nan(weighted_sum, replica == nullptr ? count : replica->all_reduce(count).front());
}

Config Loss::config() const {
  return Config::object({{"name", name_}, {"reduction", OptionCodec<Reduction>::write(reduction_)}});
}

LossHandle::LossHandle(const std::string& name) : LossHandle(losses::deserialize(name)) {}

LossHandle LossHandle::wrap(SampleFunction function) {
  if (function == nullptr) throw ValueError("the loss function is empty");
  return FunctionLoss(std::move(function));
}

bool detail::is_loss_name(std::string_view name) {
  return loss_catalog().find(without_default_package(name)).has_value();
}

namespace losses {

LossHandle deserialize(const Config& saved) {
  detail::SavedObject object = detail::parse_saved_object("loss", saved);
  if (object.name == "LossFunctionWrapper")
    object.name = detail::parse_saved_object("loss", object.options.at("fn")).name;
  return loss_catalog().at(object.class_name()).value(object.options);
}

Config serialize(const Loss& loss) {
  if (dynamic_cast<const CrossentropyByShape*>(&loss) != nullptr) return loss.name();
  return detail::serialize_object(loss_catalog(), loss, "keras.losses");
}

void LossOptions::describe(OptionVisitor& option) { describe_loss(option, *this); }

void HuberOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  option("delta", delta);
}

void CosineSimilarityOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  detail::describe_if_unusual(option, "axis", axis, -1);
  detail::describe_if_unusual(option, "epsilon", epsilon, detail::fuzz);
}

void CrossentropyOptions::describe(OptionVisitor& option) {
  describe_crossentropy(option, *this);
  detail::describe_if_unusual(option, "epsilon_inside_log", epsilon_inside_log, false);
}

void SparseCrossentropyOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  option("from_logits", from_logits);
  option("ignore_class", ignore_class);
  detail::describe_if_unusual(option, "axis", axis, -1);
}

void BinaryFocalOptions::describe(OptionVisitor& option) {
  describe_crossentropy(option, *this);
  option("apply_class_balancing", apply_class_balancing);
  option("alpha", alpha);
  option("gamma", gamma);
  detail::describe_if_unusual(option, "epsilon_inside_log", epsilon_inside_log, false);
}

void CategoricalFocalOptions::describe(OptionVisitor& option) {
  describe_crossentropy(option, *this);
  detail::describe_numbers(option, "alpha", alpha, true);
  option("gamma", gamma);
}

void GeneralizedCrossEntropyOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  option("q", q);
}

void DiceOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  describe_overlap_axes(option, axis);
}

void TverskyOptions::describe(OptionVisitor& option) {
  describe_loss(option, *this);
  option("alpha", alpha);
  option("beta", beta);
  describe_overlap_axes(option, axis);
}

}  // namespace losses

void register_loss(const std::string& class_name, std::function<LossHandle(const Config&)> make) {
  detail::add_users_class(loss_catalog(), class_name, std::move(make));
}

}  // namespace tinyml
