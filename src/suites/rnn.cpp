// Suite `rnn`: what a loop over time steps costs, written in each of the ways that the library offers.
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "suites/rnn_variants.hpp"
#include "suites/suites.hpp"

namespace tinyml::cli {
namespace {

constexpr std::int64_t rnn_features = 50;
constexpr std::int64_t rnn_units = 256;
constexpr std::int64_t rnn_seed = 17;

std::int64_t rnn_executions() {
  const char* const setting = std::getenv("BENCHMARK_NUM_EXECUTIONS");  // NOLINT(concurrency-mt-unsafe)
  if (setting == nullptr) return 50;
  const std::string_view text(setting);
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1) {
    throw ValueError("BENCHMARK_NUM_EXECUTIONS: expected a whole number of 1 or more, got '{}'", text);
  }
  return count;
}

std::string rnn_name(std::string_view group, std::string_view variant, const Shape& sizes) {
  std::string name = fmt::format("rnn/{}/{}", group, variant);
  for (const std::int64_t size : sizes) name += fmt::format("_{}", size);
  return name;
}

/// `sizes` start with the batch size and the number of steps.
void describe_rnn(bench::State& state, std::string_view variant, const Shape& sizes) {
  std::vector<Config> name{variant};
  name.insert(name.end(), sizes.begin(), sizes.end());
  state.set_extra("name", std::move(name));
  state.set_extra("batch_size", sizes[0]);
  state.set_extra("max_seq_len", sizes[1]);
}

/// `make` gets the cell, and gives what is timed.
void add_dynamic(bench::Suite& suite, std::string_view variant, const Shape& sizes,
                 const std::function<DynamicRnn(const PlainCell&)>& make) {
  suite.add(rnn_name("dynamic", variant, sizes), [=](bench::State& state) {
    const std::int64_t batch = sizes[0];
    const std::int64_t steps = sizes[1];
    set_seed(rnn_seed);
    const double limit = std::sqrt(6.0 / (rnn_features + 2 * rnn_units));
    const PlainCell cell{
        Variable(random::uniform({rnn_features + rnn_units, rnn_units}, {.minval = -limit, .maxval = limit})),
        Variable(zeros({rnn_units}))};
    const Tensor lengths = concatenate(
        {full({1}, static_cast<double>(steps), DType::int32), random::integers({batch - 1}, steps / 2, steps)});
    const Tensor x = where(reshape(arange(steps), {steps, 1}) < reshape(lengths, {batch, 1, 1}),
                           random::uniform({batch, steps, rnn_features}), 0.0f);
    const DynamicRnn rnn = make(cell);
    describe_rnn(state, variant, sizes);
    state.time([&] { return rnn(x, lengths); }, {.iter_volume = batch,
                                                 .iter_unit = "examples",
                                                 .iterations = state.quick() ? 3 : rnn_executions(),
                                                 .all_times = true});
  });
}

/// `make` gets the cell, x and the lengths, and gives what is timed.
void add_minimal(bench::Suite& suite, std::string_view variant,
                 const std::function<std::function<Tensor()>(const PlainCell&, const Tensor&, const Tensor&)>& make) {
  const Shape sizes{32, 64, rnn_features, rnn_units};
  suite.add(rnn_name("minimal", variant, sizes), [=](bench::State& state) {
    set_seed(rnn_seed);
    const PlainCell cell{Variable(random::normal({rnn_features + rnn_units, rnn_units})),
                         Variable(random::normal({rnn_units}))};
    const std::function<Tensor()> rnn =
        make(cell, random::normal({sizes[0], 2 * sizes[1], rnn_features}), arange(sizes[1]));
    describe_rnn(state, variant, sizes);
    state.set_extra("input_size", rnn_features);
    state.set_extra("hidden_size", rnn_units);
    state.time([&] { return rnn().to_vector<float>(); },
               {.iterations = state.quick() ? 3 : rnn_executions(), .all_times = true});
  });
}

void add_dynamic_variants(bench::Suite& suite, const Shape& sizes) {
  add_dynamic(suite, "eager", sizes, [](const PlainCell& cell) { return std::bind_front(dynamic_eager, cell); });
  add_dynamic(suite, "handwritten", sizes,
              [](const PlainCell& cell) { return function(std::bind_front(dynamic_handwritten, cell)); });
  add_dynamic(suite, "autograph", sizes,
              [](const PlainCell& cell) { return function(std::bind_front(dynamic_autograph, cell)); });
  add_dynamic(suite, "official", sizes, [](const PlainCell& cell) { return function(dynamic_official(cell)); });
}

void add_minimal_variants(bench::Suite& suite) {
  add_minimal(suite, "eager", [](const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
    return [=] { return minimal_eager(cell, x, lengths); };
  });
  for (const auto& [name, variant] :
       {std::pair{"handwritten", &minimal_handwritten}, std::pair{"autograph", &minimal_autograph}}) {
    add_minimal(suite, name, [body = variant](const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
      return [x, lengths, graph = function(std::bind_front(body, cell))] { return graph(x, lengths); };
    });
  }
  static constexpr auto on_host = &minimal_numpy<TinymlNumpy, Tensor, Tensor>;
  add_minimal(suite, "host_eager", [](const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
    return [arrays = HostArrays(cell, x, lengths)] { return arrays.feed(on_host); };
  });
  add_minimal(suite, "host_graph", [](const PlainCell& cell, const Tensor& x, const Tensor& lengths) {
    return [arrays = HostArrays(cell, x, lengths), graph = function(on_host)] { return arrays.feed(graph); };
  });
}

}  // namespace

void add_rnn_suite(bench::Suite& suite) {
  for (const std::int64_t batch : {32, 64, 128}) {
    for (const std::int64_t steps : {64, 128}) add_dynamic_variants(suite, {batch, steps});
  }
  add_minimal_variants(suite);
}

}  // namespace tinyml::cli
