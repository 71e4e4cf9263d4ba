// The CTC loss and its gradient.
//
// A sample's paths go through 2 * labels + 1 states: a blank, the first label, a blank, and so on. In each step a path
// stays, moves on by one, or skips a blank between two labels that differ. Alpha is the log of the probability of all
// paths that are in a state after a step.
#include <array>
#include <utility>
#include <vector>

#include "ops/axis_rules.hpp"
#include "ops/ctc/ctc_inputs.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/ctc.hpp"

namespace tinyml {
namespace detail::ctc {
namespace {

/// One sample of a call whose inputs are log-probabilities, labels, and the lengths of the labels and of the steps.
template <typename T>
class Lattice {
 public:
  /// The doubles of scratch memory for labels of this width: the states' classes, and `rows` rows of states.
  static std::int64_t scratch_size(std::int64_t width, std::int64_t rows) { return (rows + 1) * (2 * width + 1); }

  Lattice(const KernelCall& call, std::int64_t sample, std::int64_t blank, std::byte* scratch)
      : classes_(call.input(0).shape()[2]),
        steps_(length_at("ctc_loss", "output_length", call.input(3), sample, call.input(0).shape()[1])),
        states_(2 * length_at("ctc_loss", "target_length", call.input(2), sample, call.input(1).shape()[1]) + 1),
        logs_(call.input(0).data<T>() + sample * call.input(0).shape()[1] * classes_),
        class_of_(reinterpret_cast<std::int64_t*>(scratch)),
        rows_(reinterpret_cast<double*>(scratch) + 2 * call.input(1).shape()[1] + 1) {
    std::fill_n(class_of_, states_, blank);
    for (std::int64_t i = 0; i < states_ / 2; ++i) {
      const double label = number_at(call.input(1), sample * call.input(1).shape()[1] + i);
      if (!(label >= 0 && label < static_cast<double>(classes_))) {
        throw IndexError("ctc_loss: label {} at position {} of sample {} is outside [0, {}), the logits' classes",
                         label, i, sample, classes_);
      }
      class_of_[2 * i + 1] = static_cast<std::int64_t>(label);
      if (class_of_[2 * i + 1] != blank) continue;
      throw IndexError("ctc_loss: label {} at position {} of sample {} is the blank, which may only follow the labels",
                       label, i, sample);
    }
  }

  /// The log of the labels' probability. It uses two rows, or with `keeps_rows` one for each step and one ahead.
  double forward(bool keeps_rows) {
    const auto row = [&](std::int64_t done) { return rows_ + (keeps_rows ? done : done % 2) * states_; };
    std::fill_n(row(0), states_, impossible);
    row(0)[0] = 0;
    for (std::int64_t step = 0; step < steps_; ++step) {
      const double* const before = row(step);
      double* const alpha = row(step + 1);
      const T* const logs = logs_ + step * classes_;
      const IndexRange band = band_at(step);
      std::fill(alpha, alpha + band.begin, impossible);
      std::fill(alpha + band.end, alpha + states_, impossible);
      // What enters a blank is also all that enters the next label from outside, unless that one is a repeat.
      for (std::int64_t state = band.begin - band.begin % 2; state < band.end; state += 2) {
        const double to_blank = state == 0 ? before[0] : log_sum<T>(before[state], before[state - 1]);
        alpha[state] = to_blank + static_cast<double>(logs[class_of_[state]]);
        if (state + 1 == states_) break;
        alpha[state + 1] = log_sum<T>(before[state + 1], skips_to(state + 1) ? to_blank : before[state]) +
                           static_cast<double>(logs[class_of_[state + 1]]);
      }
    }
    const double* const last = row(steps_);
    return states_ == 1 ? last[0] : log_sum<double>(last[states_ - 1], last[states_ - 2]);
  }

  /// Adds `scale` times the share of the paths that take each class at each step to `result` [steps, classes]. Going
  /// back, a state hands its share to those that led to it, so this needs no logarithm, and cannot overflow.
  void add_shares(double scale, T* result) {
    const double total = forward(true);
    if (total == impossible || steps_ == 0) return;
    if (std::isnan(total)) return void(std::fill_n(result, steps_ * classes_, static_cast<T>(total)));
    double* shares = rows_ + steps_ * states_;  // In place of the last alphas.
    double* earlier = shares + states_;
    for (std::int64_t state = 0; state < states_; ++state)
      shares[state] = state + 2 < states_ ? 0 : std::exp(shares[state] - total);
    for (std::int64_t step = steps_ - 1; step >= 0; --step) {
      const double* const before = rows_ + step * states_;
      std::fill_n(earlier, states_, 0.0);
      const IndexRange band = band_at(step);
      for (std::int64_t state = band.begin; state < band.end; ++state) {
        if (shares[state] < least_share) continue;
        result[step * classes_ + class_of_[state]] += static_cast<T>(scale * shares[state]);
        const std::int64_t first = state - (skips_to(state) ? 2 : std::min<std::int64_t>(state, 1));
        const double high = *std::max_element(before + first, before + state + 1);
        std::array<double, 3> parts{};
        for (std::int64_t from = first; from <= state; ++from)
          parts[state - from] = before[from] == high ? 1 : std::exp(static_cast<T>(before[from] - high));
        const double unit = shares[state] / (parts[0] + parts[1] + parts[2]);
        for (std::int64_t from = first; from <= state; ++from) earlier[from] += unit * parts[state - from];
      }
      std::swap(shares, earlier);
    }
  }

 private:
  /// All smaller shares of a long sample together are still below the rounding of the result.
  static constexpr double least_share = sizeof(T) == sizeof(float) ? 1e-16 : 1e-30;

  [[nodiscard]] bool skips_to(std::int64_t state) const {
    return state >= 2 && class_of_[state] != class_of_[state - 2];
  }
  /// The states that a path can have reached after `step`, and from which it can still reach the end.
  [[nodiscard]] IndexRange band_at(std::int64_t step) const {
    const std::int64_t end = std::min(states_, 2 * step + 2);
    return {std::clamp<std::int64_t>(states_ - 2 * (steps_ - step), 0, end), end};
  }

  std::int64_t classes_;
  std::int64_t steps_;
  std::int64_t states_;
  const T* logs_;
  std::int64_t* class_of_;
  double* rows_;
};

/// (log-probabilities, labels, their lengths, the lengths of the steps) -> losses. With `gradient`, a fifth input has
/// the gradient of those, and the result is that of the log-probabilities.
struct CtcLoss {
  std::int64_t mask_index = 0;
  bool gradient = false;

  static constexpr OpTraits traits{.checks_values = true};
  [[nodiscard]] std::string_view name() const { return gradient ? "CTCLossGrad" : "CTCLoss"; }
  [[nodiscard]] Config attributes() const { return Config::object({{"mask_index", mask_index}}); }

  [[nodiscard]] TensorSpec infer(SpecSpan inputs) const {
    const Shape& logits = inputs[0].shape;
    blank_of("ctc_loss", logits, mask_index);
    if (inputs[1].rank() != 2 || inputs[1].shape[0] != logits[0]) {
      throw ShapeError("ctc_loss: logits of shape {} need labels of shape [{}, width], got {}", logits, logits[0],
                       inputs[1].shape);
    }
    require_lengths("ctc_loss", "target_length", inputs[2].shape, logits);
    require_lengths("ctc_loss", "output_length", inputs[3].shape, logits);
    return gradient ? inputs[0] : TensorSpec{inputs[0].dtype, logits.slice(0, 1)};
  }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan inputs) { return {apart_along(0, inputs.size())}; }
  [[nodiscard]] Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) const {
    return {(gradient ? 16 : 6) * inputs[0].shape[0] * cells(inputs[0].shape, inputs[1].shape)};
  }

  [[nodiscard]] static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  [[nodiscard]] std::int64_t scratch_bytes(SpecSpan inputs, Workers workers) const {
    return shards(inputs[0].shape, inputs[1].shape, workers) * shard_bytes(inputs[0].shape, inputs[1].shape);
  }
  void run(const KernelCall& call) const {
    const Shape& logits = call.input(0).shape();
    const int count = shards(logits, call.input(1).shape(), call.workers);
    call.workers.run(count, [&](int shard) {
      compute(call, shard_range(logits[0], shard, count),
              call.scratch + shard * shard_bytes(logits, call.input(1).shape()));
    });
  }
  void reference(const KernelCall& call) const {
    std::vector<std::byte> scratch(static_cast<std::size_t>(shard_bytes(call.input(0).shape(), call.input(1).shape())));
    compute(call, {0, call.input(0).shape()[0]}, scratch.data());
  }

  [[nodiscard]] Tensors vjp(const Backward& backward) const {
    if (gradient) throw StateError("ctc_loss has no second derivative");
    return {apply(CtcLoss{mask_index, true},
                  {backward.input(0), backward.input(1), backward.input(2), backward.input(3), backward.gradient()})};
  }

 private:
  static std::int64_t cells(const Shape& logits, const Shape& labels) { return logits[1] * (2 * labels[1] + 1); }
  static int shards(const Shape& logits, const Shape& labels, Workers workers) {
    constexpr double nanoseconds_per_cell = 5;
    return workers.shards_for(nanoseconds_per_cell * static_cast<double>(logits[0] * cells(logits, labels)), logits[0]);
  }
  [[nodiscard]] std::int64_t shard_bytes(const Shape& logits, const Shape& labels) const {
    return Lattice<double>::scratch_size(labels[1], gradient ? logits[1] + 2 : 2) * std::int64_t{sizeof(double)};
  }

  void compute(const KernelCall& call, IndexRange samples, std::byte* scratch) const {
    if (call.input().dtype() == DType::float32) return compute_as<float>(call, samples, scratch);
    compute_as<double>(call, samples, scratch);
  }
  template <typename T>
  void compute_as(const KernelCall& call, IndexRange samples, std::byte* scratch) const {
    const Shape& logits = call.input(0).shape();
    const std::int64_t blank = blank_of("ctc_loss", logits, mask_index);
    for (std::int64_t sample = samples.begin; sample < samples.end; ++sample) {
      Lattice<T> lattice(call, sample, blank, scratch);
      if (gradient) {
        T* const result = call.output().data<T>() + sample * logits[1] * logits[2];
        std::fill_n(result, logits[1] * logits[2], T{0});
        lattice.add_shares(-static_cast<double>(call.input(4).data<T>()[sample]), result);
      } else {
        call.output().data<T>()[sample] = static_cast<T>(0 - lattice.forward(false));
      }
    }
  }
};

}  // namespace
}  // namespace detail::ctc

Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length, const Tensor& output_length,
                const CtcLossOptions& options, const CallSite& site) {
  const Tensor logs = output.rank() == 3 ? log_softmax(output, -1, site.unnamed()) : output;  // The op refuses others.
  const Tensor losses =
      apply(detail::ctc::CtcLoss{options.mask_index}, {logs, target, target_length, output_length}, site);
  return options.zero_infinity ? where(isinf(losses, site.unnamed()), 0, losses, site.unnamed()) : losses;
}

}  // namespace tinyml
