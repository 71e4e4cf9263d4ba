// Random networks give the same eagerly, compiled with any choice of passes, and on the reference kernels in float64.
#include <array>
#include <bit>
#include <catch2/catch.hpp>
#include <limits>

#include "graph/random_graph.hpp"
#include "support/check_op.hpp"
#include "tinyml/graph/graph_function.hpp"

namespace tinyml::testing {
namespace {

enum class GraphUse : std::uint8_t { inference, gradients, sgd, momentum, adam };

/// A random network with variables of one dtype, as a function that predicts, differentiates or trains.
class RandomProgram {
 public:
  RandomProgram(RandomGraph& graph, GraphUse use, DType dtype)
      : graph_(graph), use_(use), input_(converted(graph.input(), dtype)) {
    for (const Tensor& initial : graph.initial_weights()) {
      for (Variables* group : {&weights_, &momenta_, &velocities_}) group->emplace_back(converted(initial, dtype));
    }
  }

  Tensors run_eagerly() {
    reset(1);
    return with_updates(body(input_));
  }

  /// The graph has run on other weights and inputs before, so whatever it keeps from those would show.
  Tensors run_compiled(const Passes& passes) {
    const GraphFunction compiled([&](TensorSpan inputs) { return body(inputs[0]); }, {.passes = passes});
    reset(0.5);
    static_cast<void>(compiled.run(flip(input_).contiguous()));
    reset(1);
    return with_updates(TensorSpan(compiled.run(input_)).to_vector());
  }

  /// How many of the results are outputs of the network. The others are gradients or steps.
  [[nodiscard]] std::size_t output_count() const { return output_count_; }

 private:
  void reset(double factor) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      const Tensor initial = converted(graph_.initial_weights()[i], input_.dtype());
      weights_[i].assign(initial * factor);
      momenta_[i].assign(initial * 0.125);
      velocities_[i].assign(ones_like(initial) * 1e3);
    }
  }

  Tensors body(const Tensor& x) {
    std::optional<GradientTape> tape;
    if (use_ != GraphUse::inference) tape.emplace().watch(x);
    Tensors results = graph_(x, {weights_.begin(), weights_.end()});
    output_count_ = results.size();
    if (!tape) return results;
    Tensor loss = zeros({}, x.dtype());
    for (const Tensor& y : results) loss += sum(y * converted(uniform_data(y.shape(), 5), x.dtype()));
    const Tensors gradients = tape->gradient(loss, weights_);
    if (use_ == GraphUse::gradients) results.push_back(tape->gradient(loss, x));
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      // For a weight in a branch that is not taken, an eager run has no gradient, and a graph has zeros.
      const Tensor gradient = gradients[i].defined() ? gradients[i] : zeros(weights_[i].shape(), x.dtype());
      if (use_ == GraphUse::gradients) results.push_back(gradient);
      update(i, gradient);
    }
    return results;
  }

  void update(std::size_t i, const Tensor& gradient) {
    const Tensor rate = full({}, 0.5, gradient.dtype());
    if (use_ == GraphUse::sgd) weights_[i].assign(sgd_update(weights_[i], gradient, rate));
    if (use_ == GraphUse::momentum) {
      const MomentumUpdate next = momentum_update(weights_[i], gradient, momenta_[i], rate);
      weights_[i].assign(next.weight);
      momenta_[i].assign(next.velocity);
    }
    if (use_ == GraphUse::adam) {
      const AdamUpdate next = adam_update(weights_[i], gradient, momenta_[i], velocities_[i], rate);
      weights_[i].assign(next.weight);
      momenta_[i].assign(next.momentum);
      velocities_[i].assign(next.velocity);
    }
  }

  [[nodiscard]] Tensors with_updates(Tensors results) const {
    if (use_ >= GraphUse::sgd) results.insert(results.end(), weights_.begin(), weights_.end());
    if (use_ >= GraphUse::momentum) results.insert(results.end(), momenta_.begin(), momenta_.end());
    return results;
  }

  RandomGraph& graph_;
  GraphUse use_;
  Tensor input_;
  Variables weights_;
  Variables momenta_;
  Variables velocities_;
  std::size_t output_count_ = 0;
};

/// By position, so that a new member of Passes is covered without a word here.
using PassSwitches = std::array<bool, sizeof(Passes)>;
static_assert(alignof(Passes) == alignof(bool), "Passes must hold nothing but switches");

/// All passes, none, all but each, and each alone.
std::vector<PassSwitches> choices_of_passes() {
  std::vector<PassSwitches> choices;
  for (std::size_t changed = sizeof(Passes) + 1; changed-- > 0;) {
    for (const bool others : {true, false}) {
      PassSwitches& switches = choices.emplace_back();
      for (std::size_t i = 0; i < switches.size(); ++i) switches[i] = others != (i == changed);
    }
  }
  return choices;
}

/// float64 results, and how far float32 may be from them.
class ExactResults {
 public:
  ExactResults(const Tensors& exact, std::size_t output_count) {
    double largest = 0;
    for (const Tensor& value : exact) {
      values_.push_back(converted(value, DType::float32));
      scales_.push_back(std::max(std::sqrt(mean(square(value)).item<double>()), 0.1));
      largest = std::max(largest, scales_.back());
    }
    // The terms of a gradient may cancel, wholly so for a bias before a normalization; the largest shows their size.
    for (std::size_t i = output_count; i < scales_.size(); ++i) scales_[i] = std::max(scales_[i], largest / 10);
  }

  [[nodiscard]] std::string mismatch(const Tensors& actual) const {
    if (actual.size() != values_.size()) return fmt::format("{} results, not {}", actual.size(), values_.size());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const std::string text = describe_mismatch(actual[i], values_[i], tolerance, scales_[i]);
      if (!text.empty()) return fmt::format("result {} {}: {}", i, actual[i].shape(), text);
    }
    return "";
  }

 private:
  // Ten layers forward and ten back, of which Winograd's convolutions lose about 1e-5 each.
  static constexpr double tolerance = 2e-4;

  Tensors values_;
  std::vector<double> scales_;
};

/// Puts NaN and outliers in the place of one input, and returns the first fault of an output that does not read it.
std::string outlier_fault(RandomGraph& graph, unsigned seed) {
  const Tensor& x = graph.input();
  const Tensor place = reshape(arange(x.size(), DType::int64), x.shape()) == (seed * 7919 + 13) % x.size();
  const auto run = [&](TensorSpan input) {
    Tensors weights;
    for (const Tensor& weight : graph.initial_weights()) weights.push_back(converted(weight, input[0].dtype()));
    return graph(input[0], weights);
  };
  const double not_a_number = std::numeric_limits<double>::quiet_NaN();
  set_kernels(Kernels::reference);
  const Tensors reached = run(where(place, not_a_number, converted(x, DType::float64)));
  for (const double outlier : {not_a_number, -9999.0}) {
    const auto others = [&](Tensors outputs) {
      for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = where(isnan(reached[i]), 0, outputs[i]);
      return outputs;
    };
    const Tensor spoilt = where(place, outlier, x);
    set_kernels(Kernels::reference);
    const ExactResults exact(others(run(converted(spoilt, DType::float64))), reached.size());
    set_kernels(Kernels::tuned);
    for (const Tensors& results : {run(spoilt), TensorSpan(GraphFunction(run).run(spoilt)).to_vector()}) {
      if (const std::string text = exact.mismatch(others(results)); !text.empty())
        return fmt::format("with one input of {}: {}", outlier, text);
    }
  }
  return "";
}

/// The first difference from the exact results, or nothing.
std::string random_graph_fault(unsigned seed, int steps) {
  const RuntimeGuard guard;
  const std::vector<std::string> sets = instruction_sets();
  set_num_threads(static_cast<int>(1 + seed % 3));
  // The best instruction set gets half of the seeds.
  set_instruction_set(sets[seed / 4 % 2 == 0 ? 0 : seed / 8 % sets.size()]);
  constexpr std::array<GraphUse, 7> uses{GraphUse::inference, GraphUse::gradients, GraphUse::sgd, GraphUse::inference,
                                         GraphUse::momentum,  GraphUse::gradients, GraphUse::adam};
  const GraphUse use = uses[seed % uses.size()];

  set_kernels(Kernels::reference);
  RandomGraph graph(seed, steps);
  RandomProgram wide(graph, use, DType::float64);
  const Tensors wide_results = wide.run_eagerly();
  const ExactResults exact(wide_results, wide.output_count());
  RandomProgram program(graph, use, DType::float32);

  std::string fault;
  const auto check = [&](std::string_view how, const Tensors& results) {
    const std::string text = exact.mismatch(results);
    if (text.empty() || !fault.empty()) return;
    fault = fmt::format("seed {}, {} steps, use {}, {} threads on {}, {}: {}{}", seed, steps, static_cast<int>(use),
                        num_threads(), instruction_set(), how, text, graph.description());
  };
  check("compiled for the reference kernels", program.run_compiled({}));
  set_kernels(Kernels::tuned);
  check("eager", program.run_eagerly());
  for (const PassSwitches& switches : choices_of_passes()) {
    std::string bits;
    for (const bool on : switches) bits += on ? '1' : '0';
    if (fault.empty()) check("with the passes " + bits, program.run_compiled(std::bit_cast<Passes>(switches)));
  }
  if (const std::string text = outlier_fault(graph, seed); fault.empty() && !text.empty())
    fault = fmt::format("seed {}, {} steps, {} threads on {}, {}{}", seed, steps, num_threads(), instruction_set(),
                        text, graph.description());
  return fault;
}

void check_random_graph(unsigned seed) {
  CAPTURE(seed);
  const int steps = static_cast<int>(4 + seed % 5);
  std::string fault = random_graph_fault(seed, steps);
  for (int fewer = 1; fewer < steps && !fault.empty(); ++fewer) {
    if (std::string smaller = random_graph_fault(seed, fewer); !smaller.empty()) {
      fault = std::move(smaller);
      break;
    }
  }
  INFO(fault);
  CHECK(fault.empty());
}

}  // namespace

TEST_CASE("random graphs give the exact results eagerly and with each pass on and off", "[graph][property]") {
  check_random_graph(GENERATE(range(0U, 28U)));
}

TEST_CASE("many more random graphs give the exact results", "[.][long]") {
  const unsigned first = 28 + 500 * Catch::rngSeed();
  for (unsigned seed = first; seed < first + 500; ++seed) check_random_graph(seed);
}

}  // namespace tinyml::testing
