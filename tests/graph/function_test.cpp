// Tracing, the cache of graphs, and running them.
#include "tinyml/graph/function.hpp"

#include <catch2/catch.hpp>
#include <thread>

#include "support/check_op.hpp"
#include "support/heap_counter.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {

TEST_CASE("a function is traced once for each signature, in a bounded cache", "[graph]") {
  const auto twice = function([](const Tensor& x) { return x + x; }, {.cache_size = 2});
  for (const std::int64_t size : {1, 2, 1, 2}) CHECK_THAT(twice(ones({size})), AllClose(full({size}, 2)));
  CHECK(twice.trace_count() == 2);
  for (const std::int64_t size : {3, 2, 1}) static_cast<void>(twice(ones({size})));
  CHECK(twice.trace_count() == 4);
}

TEST_CASE("variables are read and assigned on every run, in the order of the source", "[graph]") {
  const Variable a(scalar(1.0f));
  const Variable b(scalar(10.0f));
  const auto step = function([&](const Tensor& x) {
    const Tensor old = a.value();
    a.assign(b + x);
    b.assign(old);
    return a * 2;
  });
  const Tensor first = step(scalar(1.0f));
  const Tensor kept = a.value();
  CHECK(step(scalar(2.0f)).item<float>() == 6);
  CHECK(first.item<float>() == 22);
  CHECK(kept.item<float>() == 11);
  CHECK(b.value().item<float>() == 11);
}

TEST_CASE("a run that fails changes no variable", "[graph]") {
  const Variable count(zeros({4}));
  const auto step = function([&](const Tensor& ids) {
    count.assign(count + 1);
    return take(ones({3}), ids, 0);
  });
  static_cast<void>(step(tensor<std::int32_t>({2})));
  CHECK_THROWS_AS(step(tensor<std::int32_t>({3})), IndexError);
  CHECK_THAT(count.value(), AllClose(ones({4})));
}

TEST_CASE("asking for some outputs runs only what they need", "[graph]") {
  const auto both = function([](const Tensor& ids) { return Tensors{take(ones({3}), ids, 0), ids + 1}; });
  CHECK(both.only({1})(tensor<std::int32_t>({7})).at(0).item<int>() == 8);
  CHECK_THROWS_AS(both(tensor<std::int32_t>({7})), IndexError);
  CHECK_ERROR(both.only({2})(arange(1)), IndexError, "2 outputs");
}

TEST_CASE("a traced value can be neither read nor smuggled out", "[graph]") {
  CHECK_THROWS_AS(function([](const Tensor& x) { return x * x.item<float>(); })(ones({})), TraceError);
  Tensor leaked;
  function([&](const Tensor& x) { leaked = x + 1; })(ones({}));
  CHECK_THROWS_AS(function([&](const Tensor& x) { return x + leaked; })(ones({})), TraceError);
}

TEST_CASE("many threads run one function, and a warm run takes nothing from the heap", "[graph]") {
  const Variable weights(uniform_data({40, 40}));
  const auto body = [&](const Tensor& x) { return tanh(matmul(relu(matmul(x, weights)), weights)); };
  const auto compiled = function(body);
  const Tensors inputs{uniform_data({9, 40}, 1), uniform_data({9, 40}, 2), uniform_data({5, 40}, 3)};
  Tensors results(inputs.size());
  std::vector<std::thread> threads;
  threads.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 50; ++round) results[i] = compiled(inputs[i]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::size_t i = 0; i < inputs.size(); ++i) CHECK_THAT(results[i], AllClose(body(inputs[i])));
  static_cast<void>(compiled(inputs[0]));
  CHECK(heap_allocations_in([&] { static_cast<void>(compiled(inputs[0])); }) == 0);
}

}  // namespace tinyml::testing
