// Random loops, large enough for threads to take their rows, give compiled what they give eagerly.
#include <catch2/catch.hpp>
#include <random>

#include "support/check_op.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/graph_function.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

constexpr std::int64_t loop_units = 64;

/// One thing that a step does to its [rows, units] value. Some keep the rows apart, and some only seem to.
Tensor random_loop_op(std::mt19937& generator, const Tensor& y, const Tensor& active) {
  const std::int64_t rows = y.dim(0);
  const std::int64_t heads = std::int64_t{2} << generator() % 3;
  switch (generator() % 14) {
    case 0: return reshape(softmax(reshape(y, {rows, heads, -1})), {rows, -1}) * 8;
    case 1: return reshape(cumsum(reshape(y, {rows, -1, heads}), 2), y.shape()) * 0.5;
    case 2: return reshape(softmax(reshape(y, {-1, loop_units / heads})), {-1, loop_units}) * 8;
    case 3: return flatten(swapaxes(unflatten(y, 1, {heads, -1}), 1, 2), 1);
    case 4: return reshape(flip(reshape(y, {heads, -1}), 0), y.shape());
    case 5: return where(reshape(active, {rows, 1}), y, y * 0.25);
    case 6: return y * cast(broadcast_to(expand_dims(active, 1), y.shape()), y.dtype());
    case 7: return y - reshape(mean(reshape(y, {rows, -1}), 1), {rows, 1});
    case 8: return concatenate({slice(y, 1, {.start = 5}), slice(y, {{0, rows}, {0, 5}})}, 1);
    case 9: return squeeze(expand_dims(y, {1, 3}), {1, 3}) * sigmoid(y);
    case 10: return generator() % 2 == 0 ? y - mean(y, 0) : y + y[rows - 1] * 0.5;
    case 11: return transpose(softmax(transpose(y), static_cast<int>(generator() % 2))) * 8;
    case 12: return flatten(matmul(unflatten(y, 1, {8, 8}), unflatten(tanh(y), 1, {8, 8})), 1) * 0.25;
    default: return sin(y);
  }
}

void check_random_loop(unsigned seed) {
  CAPTURE(seed);
  const std::int64_t rows = std::array{32, 33, 48, 64}[seed % 4];
  const Tensors inputs{uniform_data({24, rows, loop_units}, seed), uniform_data({24, rows}, seed + 1) > -0.5,
                       uniform_data({loop_units, loop_units}, seed + 2, -0.12, 0.12)};
  const auto run = [&](TensorSpan in) {
    GradientTape tape;
    if (seed % 3 == 0) tape.watch(in[2]);
    const auto step = [&](const Tensor& h, const Tensors& entry) {
      std::mt19937 generator(seed);
      Tensor y = tanh(matmul(h, in[2]) + entry[0]);
      for (unsigned i = 0; i <= seed % 3; ++i) y = random_loop_op(generator, y, entry[1]);
      return std::pair{tanh(y), y};
    };
    const auto [last, all] = scan(step, zeros({rows, loop_units}), Tensors{in[0], in[1]}, {.reverse = seed % 5 == 0});
    return seed % 3 == 0 ? Tensors{all, tape.gradient(mean(square(all)), in[2])} : Tensors{all, last};
  };
  const RuntimeGuard guard;
  const Tensors eager = run(inputs);
  for (const int threads : {1, 2, 3}) {
    CAPTURE(threads);
    set_num_threads(threads);
    const GraphFunction::Results compiled = GraphFunction(run).run(inputs);
    for (std::size_t i = 0; i < eager.size(); ++i) CHECK_THAT(compiled[i], AllClose(eager[i], 1e-4));
  }
}

}  // namespace

TEST_CASE("random loops with reshapes and masks give the eager result on 1, 2 and 3 threads", "[graph][property]") {
  check_random_loop(GENERATE(range(0U, 30U)));
}

TEST_CASE("many more random loops give the eager result", "[.][long]") {
  const unsigned first = 30 + 300 * Catch::rngSeed();
  for (unsigned seed = first; seed < first + 300; ++seed) check_random_loop(seed);
}

}  // namespace tinyml::testing
