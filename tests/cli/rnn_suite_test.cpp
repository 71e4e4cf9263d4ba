#include <cmath>
#include <ranges>

#include "suites/rnn_variants.hpp"
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "tinyml/xtensor.hpp"

using namespace tinyml;
using namespace tinyml::testing;

namespace {

constexpr std::int64_t suite_features = 50;
constexpr std::int64_t suite_units = 256;
constexpr std::int64_t suite_batch = 9;
constexpr std::int64_t suite_steps = 6;

/// Weights of unit variance would make the recurrence chaotic.
cli::PlainCell suite_cell() {
  constexpr std::int64_t inputs = suite_features + suite_units;
  return {Variable(normal_data({inputs, suite_units}, 1) / std::sqrt(inputs)), Variable(normal_data({suite_units}, 2))};
}

/// The outputs and the last state, in plain loops and in double.
std::pair<Tensor, Tensor> plain_recurrence(const cli::PlainCell& cell, const Tensor& x,
                                           const std::vector<int>& lengths) {
  const std::vector<double> weights = cell.kernel.value().to_vector<double>();
  const std::vector<double> bias = cell.bias.value().to_vector<double>();
  const std::vector<double> inputs = x.to_vector<double>();
  std::vector<float> outputs;
  std::vector<float> states;
  for (std::int64_t row = 0; row < suite_batch; ++row) {
    std::vector<double> h(suite_units);
    for (std::int64_t t = 0; t < lengths[static_cast<std::size_t>(row)]; ++t) {
      const auto first = inputs.begin() + (row * suite_steps + t) * suite_features;
      std::vector<double> joined(first, first + suite_features);
      joined.insert(joined.end(), h.begin(), h.end());
      for (std::size_t unit = 0; unit < h.size(); ++unit) {
        double total = bias[unit];
        for (std::size_t k = 0; k < joined.size(); ++k) total += joined[k] * weights[k * h.size() + unit];
        outputs.push_back(static_cast<float>(h[unit] = std::tanh(total)));
      }
    }
    outputs.resize(static_cast<std::size_t>((row + 1) * suite_steps * suite_units));
    for (const double value : h) states.push_back(static_cast<float>(value));
  }
  return {tensor(outputs, {suite_batch, suite_steps, suite_units}), tensor(states, {suite_batch, suite_units})};
}

const std::vector<std::vector<int>>& changing_lengths() {
  static const std::vector<std::vector<int>> lengths{
      {6, 3, 5, 4, 3, 5, 5, 4, 3}, {1, 0, 2, 2, 1, 0, 1, 2, 1}, {6, 6, 6, 6, 6, 6, 6, 6, 6}};
  return lengths;
}

struct XtensorNumpy {
  using Array = xt::xarray<double>;

  static Array transpose(const Array& x, const std::vector<std::size_t>& axes) { return xt::transpose(x, axes); }
  static int amax(const std::vector<int>& values) { return std::ranges::max(values); }
  static auto range(int count, Array& /*carried*/) { return std::views::iota(0, count); }
  static Array take(const Array& x, int index) { return xt::view(x, index); }
  static Array concatenate(const Array& a, const Array& b, std::size_t axis) {
    return xt::concatenate(xt::xtuple(a, b), axis);
  }
  static Array tanh(const Array& x) { return xt::tanh(x); }
  static Array dot(const Array& a, const Array& b) {
    const std::size_t depth = b.shape(0);
    const std::size_t columns = b.shape(1);
    Array c({a.shape(0), columns}, 0.0);
    for (std::size_t i = 0; i < c.size(); ++i) {
      const double* const row = a.data() + i / columns * depth;
      const double* const column = b.data() + i % columns;
      double total = 0;
      for (std::size_t k = 0; k < depth; ++k) total += row[k] * column[k * columns];
      c.data()[i] = total;
    }
    return c;
  }
};

XtensorNumpy::Array to_host_array(const Tensor& x) {
  XtensorNumpy::Array array =
      XtensorNumpy::Array::from_shape(std::vector<std::size_t>(x.shape().begin(), x.shape().end()));
  std::ranges::copy(x.to_vector<double>(), array.data());
  return array;
}

}  // namespace

TEST_CASE("the dynamic variants of suite rnn agree with plain loops as the lengths change", "[cli]") {
  const cli::PlainCell cell = suite_cell();
  const Tensor x = uniform_data({suite_batch, suite_steps, suite_features}, 3, 0, 1);
  const auto handwritten = function(std::bind_front(cli::dynamic_handwritten, cell));
  const auto autograph = function(std::bind_front(cli::dynamic_autograph, cell));
  const auto official = function(cli::dynamic_official(cell));
  const std::vector<cli::DynamicRnn> variants{std::bind_front(cli::dynamic_eager, cell), handwritten, autograph,
                                              official, std::bind_front(cli::dynamic_autograph, cell)};
  for (const std::vector<int>& lengths : changing_lengths()) {
    const auto [outputs, state] = plain_recurrence(cell, x, lengths);
    for (std::size_t variant = 0; variant < variants.size(); ++variant) {
      CAPTURE(lengths, variant);
      const auto actual = variants[variant](x, tensor(lengths));
      CHECK_THAT(actual.first, AllClose(outputs, 1e-4));
      CHECK_THAT(actual.second, AllClose(state, 1e-4));
    }
  }
  CHECK(handwritten.trace_count() == 1);
  CHECK(autograph.trace_count() == 1);
  CHECK(official.trace_count() == 1);
}

TEST_CASE("the minimal variants of suite rnn agree with plain loops as the lengths change", "[cli]") {
  const cli::PlainCell cell = suite_cell();
  const Tensor x = normal_data({suite_batch, suite_steps, suite_features}, 3);
  const auto on_host = &cli::minimal_numpy<cli::TinymlNumpy, Tensor, Tensor>;
  const auto handwritten = function(std::bind_front(cli::minimal_handwritten, cell));
  const auto autograph = function(std::bind_front(cli::minimal_autograph, cell));
  const auto host_graph = function(on_host);
  for (const std::vector<int>& lengths : std::span(changing_lengths()).first(2)) {
    CAPTURE(lengths);
    const Tensor state = plain_recurrence(cell, x, std::vector<int>(suite_batch, std::ranges::max(lengths))).second;
    const Tensor counts = tensor(lengths);
    const cli::HostArrays arrays(cell, x, counts);
    CHECK_THAT(cli::minimal_eager(cell, x, counts), AllClose(state, 1e-4));
    CHECK_THAT(handwritten(x, counts), AllClose(state, 1e-4));
    CHECK_THAT(autograph(x, counts), AllClose(state, 1e-4));
    CHECK_THAT(arrays.feed(on_host), AllClose(state, 1e-4));
    CHECK_THAT(arrays.feed(host_graph), AllClose(state, 1e-4));

    const XtensorNumpy::Array in_xtensor =
        cli::minimal_numpy<XtensorNumpy>(to_host_array(x), to_host_array(cell.kernel), to_host_array(cell.bias),
                                         to_host_array(zeros_like(state)), lengths);
    CHECK_THAT(state, AllClose(state.shape(),
                               std::vector<double>(in_xtensor.data(), in_xtensor.data() + in_xtensor.size()), 1e-4));
  }
  CHECK(handwritten.trace_count() == 1);
  CHECK(autograph.trace_count() == 1);
  CHECK(host_graph.trace_count() == 1);
}
