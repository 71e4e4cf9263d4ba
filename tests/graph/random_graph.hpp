// Seeded random networks of ops: products and convolutions with what usually follows them, views, branches and loops.
#pragma once
#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "support/data.hpp"
#include "tinyml/autograd/grad.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {

/// The same seed gives the same network, and one with fewer steps is the start of one with more.
class RandomGraph {
 public:
  /// Runs the network once in float64, to make its weights and to find the kinks that it must avoid.
  RandomGraph(unsigned seed, int steps) : seed_(seed), steps_(steps) {
    generator_.seed(seed);
    const std::int64_t batch = one_of({1, 2, 5, 8, 16, 19, 34});
    const std::int64_t height = one_of({3, 6, 9, 12});
    const std::int64_t width = one_of({4, 7, 10});
    const std::int64_t features = channels();
    const std::vector<Shape> shapes{{batch * 2 - 1, features * 3},
                                    {batch, height, features},
                                    {batch, height, width, features},
                                    {batch, height, width, features}};
    input_ = uniform_data(shapes[seed % shapes.size()], seed, -1.5, 1.5);
    static_cast<void>((*this)(converted(input_, DType::float64), {}));
    probing_ = false;
  }

  [[nodiscard]] const Tensor& input() const { return input_; }
  [[nodiscard]] const Tensors& initial_weights() const { return initial_; }
  /// Each step, with the shape that it gives.
  [[nodiscard]] const std::string& description() const { return description_; }

  /// The last value, and then some of the earlier ones.
  Tensors operator()(const Tensor& x, const Tensors& weights) {
    generator_.seed(seed_ + 1'000'003);
    weights_ = weights;
    weights_used_ = kinks_met_ = 0;
    values_ = {x};
    Tensors outputs(1);
    for (int step = 0; step < steps_; ++step) {
      if (probing_) description_ += fmt::format("\n{} ->", values_.back().shape());
      values_.push_back(next_value(Tensor(values_.back())));
      if (below(8) == 0) outputs.push_back(values_.back());
    }
    outputs.front() = values_.back();
    values_.clear();
    weights_.clear();
    return outputs;
  }

 private:
  using Unary = FunctionRef<Tensor(const Tensor&)>;

  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(generator_() % count); }
  std::int64_t one_of(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  /// On both sides of the vector widths, and of the widths at which kernels change their method.
  std::int64_t channels() { return one_of({1, 2, 3, 5, 8, 8, 16, 17, 24, 32, 33}); }
  void note(std::string_view text) {
    if (probing_) description_ += fmt::format(" {}", text);
  }

  Tensor weight(const Shape& shape, double low, double high) {
    const std::uint64_t seed = generator_();
    if (!probing_) return weights_.at(weights_used_++);
    return converted(initial_.emplace_back(uniform_data(shape, seed, low, high)), DType::float64);
  }
  Tensor kernel(const Shape& shape, std::int64_t fan_in) {
    const double limit = std::sqrt(3.0 / static_cast<double>(fan_in));
    Tensor values = weight(shape, -limit, limit);
    if (below(6) != 0) return values;
    note("(scaled kernel)");
    return values * weight({shape.back()}, 0.5, 1.5);
  }
  Tensor bias(const Tensor& x) { return weight({x.dim(-1)}, -0.5, 0.5); }
  Tensor gain(const Tensor& x) { return weight({x.dim(-1)}, 0.5, 1.5); }

  /// An earlier value of the same shape, or `x` itself.
  Tensor peer_of(const Tensor& x) {
    Tensors peers;
    std::ranges::copy_if(values_, std::back_inserter(peers), [&](const Tensor& y) { return y.shape() == x.shape(); });
    return peers.empty() ? x : peers[below(std::ssize(peers))];
  }

  /// Whether a piecewise linear `f` keeps its gradient when `x` moves by more than rounding moves it. Where it does
  /// not, two correct implementations may give quite different gradients.
  bool is_clear_of_kinks(const Tensor& x, Unary f) {
    if (probing_) {
      const Tensor noise = uniform_data(x.shape(), 7, -5e-5, 5e-5, DType::float64);
      const auto slopes = grad([&](const Tensor& y) { return sum(f(y)); });
      const Tensor moved = where(x == 0, 0, noise);
      clear_of_kinks_.push_back(all(slopes(x + moved) == slopes(x - moved)).item<bool>());
    }
    return clear_of_kinks_.at(kinks_met_++);
  }
  Tensor kinked(std::string_view name, const Tensor& x, Unary f) {
    const bool clear = is_clear_of_kinks(x, f);
    note(clear ? name : "tanh");
    return clear ? f(x) : tanh(x);
  }

  Tensor activated(const Tensor& x) {
    switch (below(10)) {
      case 0:
      case 1:
      case 2: return kinked("relu", x, [](const Tensor& y) { return relu(y); });
      case 3: return kinked("relu6", x, [](const Tensor& y) { return relu6(y); });
      case 4: return kinked("clamp", x, [](const Tensor& y) { return minimum(maximum(y, -0.7), 0.9); });
      case 5: return kinked("leaky_relu", x, [](const Tensor& y) { return leaky_relu(y); });
      case 6: return note("gelu"), gelu(x);
      case 7: return note("silu"), silu(x);
      case 8: return note("sigmoid"), sigmoid(x) * 4 - 2;
      default: return note("tanh"), tanh(x);
    }
  }

  Tensor normalized(const Tensor& x) {
    const Tensor gamma = gain(x);
    const Tensor beta = bias(x);
    const std::int64_t kind = below(5);
    // A large epsilon keeps a slice with no variance from magnifying the rounding before it.
    if (kind == 0) return note("layer_norm"), layer_norm(x, gamma, beta, {.epsilon = 0.1});
    if (kind == 1) return note("batch_norm_training"), batch_norm_training(x, gamma, beta, {.epsilon = 0.1}).output;
    const Tensor mean = stop_gradient(bias(x));
    return note("batch_norm"), batch_norm(x, gamma, beta, mean, stop_gradient(gain(x)));
  }

  /// What follows a product, with each part there or not.
  Tensor finished(Tensor x) {
    if (below(3) != 0) note("+bias"), x += bias(x);
    if (below(3) == 0) x = normalized(x);
    if (below(3) == 0) note("+residual"), x = (x + peer_of(x)) * (below(2) == 0 ? 1.0 : 0.7);
    if (below(6) == 0) values_.push_back(x);
    return below(4) != 0 ? activated(x) : x;
  }

  Tensor dense(const Tensor& x) {
    const std::int64_t features = x.dim(-1);
    const std::int64_t units = below(2) == 0 ? std::min<std::int64_t>(features, 100) : channels();
    if (below(4) == 0) return note("matmul_t"), finished(matmul(x, transpose(kernel({units, features}, features))));
    return note("matmul"), finished(matmul(x, kernel({features, units}, features)));
  }

  Tensor convolved(Tensor x) {
    const int axes = x.rank() - 2;
    const std::int64_t features = x.dim(-1);
    const std::int64_t window = one_of({1, 1, 2, 3, 3, 3, 5});
    const std::int64_t stride = one_of({1, 1, 1, 2});
    const std::int64_t dilation = stride == 1 ? one_of({1, 1, 1, 2}) : 1;
    const std::int64_t filters = below(2) == 0 ? features : channels();
    const std::int64_t taps = Shape::filled(axes, window).elements();
    if (below(5) == 0) {
      std::vector<PadWidth> widths(x.rank());
      for (int axis = 1; axis <= axes; ++axis) widths[axis] = {below(3), below(3)};
      note("pad"), x = pad(x, widths);
    }
    const bool fits = (window - 1) * dilation < std::min(x.dim(1), x.dim(axes));
    const Padding padding = below(3) == 0 && fits ? Padding::valid : Padding::same;
    note(fmt::format("window={} stride={} dilation={} {}", window, stride, dilation, padding));
    const auto filter = [&](std::int64_t rows, std::int64_t columns, std::int64_t fan_in) {
      return kernel(concatenate(Shape::filled(axes, window), {rows, columns}), fan_in * taps);
    };
    const std::int64_t kind = below(8);
    if (kind < 2) {
      const std::int64_t multiplier = features < 9 ? one_of({1, 1, 2}) : 1;
      return note("depthwise"),
             finished(depthwise_conv(x, filter(features, multiplier, 1), {stride, padding, dilation}));
    }
    if (kind == 2 && x.dim(1) < 9 && x.dim(axes) < 9) {
      note("conv_transpose");
      return finished(conv_transpose(x, filter(filters, features, features), {stride, padding, {}, dilation}));
    }
    const std::int64_t groups = kind == 3 && features % 2 == 0 && filters % 2 == 0 ? 2 : 1;
    const Tensor weights = filter(features / groups, filters, features / groups);
    return note(fmt::format("conv/{}", groups)), finished(conv(x, weights, {stride, padding, dilation, groups}));
  }

  Tensor pooled(const Tensor& x) {
    const bool fits = std::min(x.dim(1), x.dim(-2)) >= 3;
    const PoolOptions options{one_of({2, 3}), one_of({1, 2}), below(2) == 0 && fits ? Padding::valid : Padding::same};
    const auto largest = [&](const Tensor& y) { return max_pool(y, options); };
    if (below(3) != 0 && is_clear_of_kinks(x, largest)) return note("max_pool"), largest(x);
    return note("average_pool"), average_pool(x, options) * 1.5;
  }

  Tensor rearranged(const Tensor& x) {
    const int axis = static_cast<int>(below(x.rank()));
    note(fmt::format("axis={}", axis));
    switch (below(7)) {
      case 0: return note("flip"), flip(x, axis);
      case 1: return note("roll"), roll(x, 1, axis);
      case 2: return note("swap"), x.dim(axis) > 40 ? x : swapaxes(x, axis, x.rank() > 2 ? 1 : 0);
      case 3: return note("slice"), slice(x, axis, {.start = x.dim(axis) / 3, .step = one_of({1, 2})});
      case 4: return note("concatenate"), x.dim(axis) > 24 ? x : concatenate({x, peer_of(x)}, axis);
      case 5: return note("take"), take(x, integer_data({x.dim(axis)}, generator_(), 0, x.dim(axis)), axis);
      default: return note("fold"), x.rank() == 2 ? x : flatten(x, 1, 2);
    }
  }

  Tensor combined(const Tensor& x) {
    const Tensor other = peer_of(x);
    const int axis = static_cast<int>(below(x.rank()));
    switch (below(8)) {
      case 0: return note("add"), (x + other) * 0.7;
      case 1: return note("gate"), x * sigmoid(other) * 2;
      case 2: return note(fmt::format("centre{}", axis)), x - mean(other, axis, {.keepdims = true}) * 0.5;
      case 3: return note(fmt::format("softmax{}", axis)), softmax(x, axis) * 3 + other * 0.5;
      case 4: return note("twice"), tanh(x * 0.5) + tanh(x * 0.5) * cos(other);
      case 5: return note("constants"), x * (exp(zeros({x.dim(-1)}, x.dtype())) + 0.25) - 0.125;
      case 6: return note("excite"), x * sigmoid(mean(x, axis, {.keepdims = true}) + bias(x)) * 2;
      default: return note("divide"), x / sqrt(square(other) * 0.25 + 1);
    }
  }

  Tensor attended(const Tensor& x) {
    const std::int64_t features = x.dim(-1);
    const std::int64_t heads = one_of({1, 2, 3});
    const std::int64_t width = one_of({4, 16});
    Tensors parts;
    while (parts.size() < 3)
      parts.push_back(unflatten(matmul(x, kernel({features, heads * width}, features)), -1, {heads, width}));
    note("attention");
    return dense(flatten(dot_product_attention(parts[0], parts[1], parts[2], {.is_causal = below(2) == 0}), 2));
  }

  Tensor scanned(const Tensor& x) {
    const std::int64_t units = channels();
    const bool gated = below(2) == 0;
    const bool mixes_rows = below(4) == 0;
    const std::int64_t columns = gated ? 2 * units : units;
    const Tensor inward = kernel({x.dim(-1), columns}, x.dim(-1));
    const Tensor around = kernel({units, columns}, 2 * units);
    const Tensor offset = weight({columns}, -0.5, 0.5);
    const bool regroups = columns % 2 == 0 && below(2) == 0;
    const bool masked = below(2) == 0;
    const Tensor active = uniform_data({x.dim(1), x.dim(0)}, generator_()) > -0.5;
    const auto step = [&](const Tensor& state, const Tensors& entry) {
      Tensor sums = matmul(entry[0], inward) + matmul(state, around) + tanh(offset);
      if (regroups) sums = reshape(softmax(reshape(sums, {x.dim(0), 2, -1}), 1), {x.dim(0), -1}) * 4 - 2;
      if (mixes_rows) sums -= mean(sums, 0) * 0.5;
      const Tensor share = gated ? sigmoid(slice(sums, -1, {.start = units})) : ones({}, x.dtype());
      const Tensor next = share * tanh(slice(sums, -1, {.stop = units})) + (1 - share) * state;
      return std::pair{masked ? where(reshape(entry[1], {x.dim(0), 1}), next, state) : next, next};
    };
    note(fmt::format("scan gated={} mixes_rows={} regroups={} masked={}", gated, mixes_rows, regroups, masked));
    const auto [last, states] =
        scan(step, zeros({x.dim(0), units}, x.dtype()), Tensors{swapaxes(x, 0, 1), active}, {.reverse = below(3) == 0});
    return (below(4) == 0 ? last : swapaxes(states, 0, 1)) * 2;
  }

  Tensor branched(const Tensor& x) {
    const std::int64_t features = x.dim(-1);
    if (features > 100) return dense(x);
    const Tensor weights = kernel({features, features}, features);
    const Tensor offset = bias(x);
    const auto once = [&](const Tensor& y) { return tanh(matmul(y, weights) + offset); };
    // It is 0, but only the run can tell.
    const Tensor zero = cast(max(x) > 1e6, DType::int32);
    const Tensor count = zero + below(4);
    if (below(2) == 0) return note("cond"), cond(count > 1, [&] { return once(x); }, [&] { return x * 0.75 - offset; });
    note("while_loop");
    return while_loop([&](const Tensor& done, const Tensor&) { return done < count; },
                      [&](const Tensor& done, const Tensor& y) { return std::pair{done + 1, once(y) + x * 0.5}; },
                      std::pair{scalar(0), x})
        .second;
  }

  Tensor next_value(const Tensor& x) {
    const std::int64_t kind = below(16);
    if (kind < 2) return combined(x);
    if (kind < 4) return rearranged(x);
    if (kind == 4) return activated(normalized(x));
    if (kind == 5) return below(2) == 0 ? branched(x) : activated(x);
    if (kind < 8 || x.rank() == 2) return dense(x);
    if (kind < 10) return pooled(x);
    if (kind < 14 && x.rank() == 3 && x.dim(1) < 40) return kind < 12 ? scanned(x) : attended(x);
    if (kind == 10 && below(2) == 0) return note("flatten"), dense(flatten(x, 1));
    return convolved(x);
  }

  unsigned seed_;
  int steps_;
  Tensor input_;
  Tensors initial_;
  std::string description_;
  std::vector<bool> clear_of_kinks_;
  bool probing_ = true;

  // The state of one call.
  std::mt19937 generator_;
  Tensors weights_;
  Tensors values_;
  std::size_t weights_used_ = 0;
  std::size_t kinks_met_ = 0;
};

}  // namespace tinyml::testing
