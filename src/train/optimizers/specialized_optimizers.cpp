// The updates of Lamb, Adafactor, Ftrl and Muon.
#include "tinyml/train/specialized_optimizers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/ascii.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/matmul.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"
#include "tinyml/ops/updates.hpp"
#include "train/optimizers/name_patterns.hpp"

namespace tinyml::optimizers {
namespace {

constexpr double largest_option = std::numeric_limits<float>::max();

Tensor root_of_squares(const Tensor& x) { return sqrt(sum(square(x))); }
Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

/// Newton-Schulz steps, which bring a matrix's singular values near 1 and keep its singular vectors.
Tensor nearly_orthogonal(const Tensor& matrix, const MuonOptions& options) {
  const bool tall = matrix.dim(0) > matrix.dim(1);
  Tensor x = matrix / (root_of_squares(matrix) + detail::fuzz);
  for (std::int64_t step = 0; step < options.ns_steps; ++step) {
    // The square of the shorter side is the cheaper one.
    const Tensor gram = tall ? matmul(transpose(x), x) : matmul(x, transpose(x));
    const Tensor factor = options.muon_b * gram + options.muon_c * matmul(gram, gram);
    x = options.muon_a * x + (tall ? matmul(x, factor) : matmul(factor, x));
  }
  return x;
}

}  // namespace

Lamb::Lamb(const Options& options) : BuiltinOptimizer("Lamb", options) {
  require_fraction("beta_1", options.beta_1);
  require_fraction("beta_2", options.beta_2);
  require_not_negative("epsilon", options.epsilon);
  add_slots({"momentum", "velocity"});
}

Tensors Lamb::begin_step(const Tensor& /*rate*/, const Tensor& step) const {
  return {1 - power(options().beta_1, step), 1 - power(options().beta_2, step)};
}

void Lamb::update(const Update& u) const {
  const Tensor momentum = detail::update_average(u.slots[0], u.gradient, options().beta_1);
  const Tensor velocity = detail::update_average(u.slots[1], square(u.gradient), options().beta_2);
  const Tensor direction = momentum / u.coefficients[0] / (sqrt(velocity / u.coefficients[1]) + options().epsilon);
  const Tensor size = root_of_squares(u.weight);
  const Tensor length = root_of_squares(direction);
  const Tensor trust = where(minimum(size, length) > 0, size / length, 1);
  u.weight.assign(u.weight - trust * u.learning_rate * direction);
}

Adafactor::Adafactor(const Options& options) : BuiltinOptimizer("Adafactor", options) {
  detail::require_option_in(class_name(), "beta_2_decay", options.beta_2_decay, -largest_option, 0);
  require_not_negative("epsilon_1", options.epsilon_1);
  require_not_negative("epsilon_2", options.epsilon_2);
  detail::require_positive_option(class_name(), "clip_threshold", options.clip_threshold);
  add_slots({"rows", "columns", "velocity"});
}

std::optional<Shape> Adafactor::slot_shape(const Variable& weight, std::size_t slot) const {
  const Shape& shape = weight.shape();
  if (slot == 2) return shape;
  if (shape.rank() < 2) return Shape();  // Unused, but Keras 3's files have them.
  const Shape rows = shape.slice(0, shape.rank() - 1);
  return slot == 0 ? rows : rows.with(-1, shape.back());
}

Tensors Adafactor::begin_step(const Tensor& rate, const Tensor& step) const {
  return {minimum(rate, rsqrt(step)), power(step, options().beta_2_decay)};
}

void Adafactor::update(const Update& u) const {
  const Tensor& fresh = u.coefficients[1];
  const auto moved = [&](const Variable& average, const Tensor& value) {
    average.assign((1 - fresh) * average + fresh * value);
    return average.value();
  };
  const Tensor squares = square(u.gradient) + options().epsilon_1;
  Tensor velocity;
  if (squares.rank() < 2) {
    velocity = moved(u.slots[2], squares);
  } else {
    const Tensor rows = moved(u.slots[0], mean(squares, -1));
    const Tensor columns = moved(u.slots[1], mean(squares, -2));
    velocity = expand_dims(rows / mean(rows, -1, {.keepdims = true}), -1) * expand_dims(columns, -2);
    u.slots[2].assign(velocity);
  }
  // Where both a row and a column have had no gradient, their product underflows to zero.
  const Tensor direction = divide_no_nan(u.gradient, sqrt(velocity));
  const Tensor rate = maximum(root_mean_square(u.weight), options().epsilon_2) * u.coefficients[0];
  u.weight.assign(u.weight - rate / maximum(root_mean_square(direction) / options().clip_threshold, 1) * direction);
}

Ftrl::Ftrl(const Options& options) : BuiltinOptimizer("Ftrl", options) {
  detail::require_option_in(class_name(), "learning_rate_power", options.learning_rate_power, -largest_option, 0);
  require_not_negative("initial_accumulator_value", options.initial_accumulator_value);
  require_not_negative("l1_regularization_strength", options.l1_regularization_strength);
  require_not_negative("l2_regularization_strength", options.l2_regularization_strength);
  require_not_negative("l2_shrinkage_regularization_strength", options.l2_shrinkage_regularization_strength);
  require_not_negative("beta", options.beta);
  add_slots({"accumulator", "linear"}, {options.initial_accumulator_value, 0});
}

void Ftrl::update(const Update& u) const {
  const Options& given = options();
  const auto damping = [&](const Tensor& squares) {
    return given.learning_rate_power == -0.5 ? sqrt(squares) : power(squares, -given.learning_rate_power);
  };
  const Tensor total = u.slots[0] + square(u.gradient);
  const Tensor now = damping(total);
  const Tensor linear = u.slots[1] + u.gradient + 2 * given.l2_shrinkage_regularization_strength * u.weight -
                        (now - damping(u.slots[0])) / u.learning_rate * u.weight;
  const Tensor quadratic = (now + given.beta) / u.learning_rate + 2 * given.l2_regularization_strength;
  const double l1 = given.l1_regularization_strength;
  const Tensor moves = u.learning_rate > 0;  // A schedule may begin or end with 0.
  u.weight.assign(where(moves, divide_no_nan(clip(linear, -l1, l1) - linear, quadratic), u.weight));
  u.slots[0].assign(where(moves, total, u.slots[0]));
  u.slots[1].assign(where(moves, linear, u.slots[1]));
}

Muon::Muon(const Options& options) : BuiltinOptimizer("Muon", options) {
  require_fraction("adam_beta_1", options.adam_beta_1);
  require_fraction("adam_beta_2", options.adam_beta_2);
  require_fraction("momentum", options.momentum);
  require_not_negative("adam_weight_decay", options.adam_weight_decay.value_or(0));
  require_not_negative("epsilon", options.epsilon);
  require_not_negative("adam_lr_ratio", options.adam_lr_ratio);
  require_not_negative("rms_rate", options.rms_rate.value_or(0));
  detail::require_option_in(class_name(), "ns_steps", static_cast<double>(options.ns_steps), 0, 100);
  detail::require_option_in(class_name(), "muon_a", options.muon_a, -largest_option, largest_option);
  detail::require_option_in(class_name(), "muon_b", options.muon_b, -largest_option, largest_option);
  detail::require_option_in(class_name(), "muon_c", options.muon_c, -largest_option, largest_option);
  for (const std::string& pattern : options.exclude_layers)
    static_cast<void>(detail::name_has_pattern("Muon: exclude_layers", {}, pattern));
  add_slots({"momentum", "velocity"});
}

bool Muon::uses_adam(const Variable& weight) const {
  if (weight.shape().rank() != 2) return true;
  if (options().exclude_embeddings && detail::lower_cased(weight.name()).find("embedding") != std::string::npos)
    return true;
  return std::ranges::any_of(options().exclude_layers, [&](const std::string& pattern) {
    return detail::name_has_pattern("Muon: exclude_layers", weight.name(), pattern);
  });
}

std::optional<Shape> Muon::slot_shape(const Variable& weight, std::size_t slot) const {
  if (slot == 0 || uses_adam(weight)) return weight.shape();
  return std::nullopt;
}

double Muon::weight_decay_of(const Variable& weight) const {
  return (uses_adam(weight) ? options().adam_weight_decay : options().weight_decay).value_or(0);
}

Tensors Muon::begin_step(const Tensor& rate, const Tensor& step) const {
  const Options& given = options();
  return {given.adam_lr_ratio * rate * sqrt(1 - power(given.adam_beta_2, step)) / (1 - power(given.adam_beta_1, step))};
}

void Muon::update(const Update& u) const {
  const Options& given = options();
  if (u.slots[1].defined()) {
    const AdamUpdate next = adam_update(u.weight, u.gradient, u.slots[0], u.slots[1], u.coefficients[0],
                                        {given.adam_beta_1, given.adam_beta_2, given.epsilon});
    u.weight.assign(next.weight);
    u.slots[0].assign(next.momentum);
    u.slots[1].assign(next.velocity);
    return;
  }
  const Tensor momentum = given.momentum * u.slots[0] + u.gradient;
  u.slots[0].assign(momentum);
  const Tensor direction = nearly_orthogonal(given.nesterov ? u.gradient + given.momentum * momentum : momentum, given);
  const auto longer_side = static_cast<double>(std::max(direction.dim(0), direction.dim(1)));
  const double scale = given.rms_rate ? *given.rms_rate * std::sqrt(longer_side) : 1;
  u.weight.assign(u.weight - scale * u.learning_rate * direction);
}

}  // namespace tinyml::optimizers
