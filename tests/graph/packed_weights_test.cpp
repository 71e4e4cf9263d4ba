// A variable whose packed copy holds all its elements keeps no others, and is as usable as before.
#include <catch2/catch.hpp>
#include <cstring>
#include <thread>

#include "support/matchers.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using testing::AllClose;

/// The same numbers on each call, with some that arithmetic would change.
Tensor odd_weights(const Shape& shape) {
  std::vector<float> values(static_cast<std::size_t>(shape.elements()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 1009) / 1000 - 0.5F;
  values[1] = -0.0F;
  values[2] = 1e-42F;
  return tensor(values, shape);
}

bool has_same_bits(const Tensor& a, const Tensor& b) {
  return a.spec() == b.spec() && std::memcmp(a.contiguous().view().pointer, b.contiguous().view().pointer,
                                             static_cast<std::size_t>(a.spec().bytes())) == 0;
}

std::int64_t bytes_in_use() { return memory_stats().live_bytes; }

/// A weight [300, 203] and a function that multiplies by it, which has run once.
struct PackedProduct {
  PackedProduct() { static_cast<void>(run()); }
  [[nodiscard]] Tensor run() const { return product.run(Tensors{ones({2, 300})})[0]; }

  Variable weight{odd_weights({300, 203})};
  GraphFunction product{[this](TensorSpan x) { return Tensors{matmul(x[0], weight)}; }};
};

}  // namespace

TEST_CASE("a packed weight is held once, and reads back with the same bits", "[graph]") {
  struct Case {
    Shape weight;
    Shape input;
    Tensor (*use)(const Tensor& x, const Tensor& w);
  };
  const Case chosen = GENERATE(
      Case{{300, 203}, {2, 300}, [](const Tensor& x, const Tensor& w) { return matmul(x, w); }},
      Case{{203, 300}, {2, 300}, [](const Tensor& x, const Tensor& w) { return matmul(x, transpose(w)); }},
      Case{{5, 60, 203}, {2, 300}, [](const Tensor& x, const Tensor& w) { return matmul(x, reshape(w, {300, 203})); }},
      Case{{2, 2, 70, 203}, {1, 3, 3, 70}, [](const Tensor& x, const Tensor& w) { return conv2d(x, w); }},
      Case{{2, 2, 70, 202},
           {1, 3, 3, 140},
           [](const Tensor& x, const Tensor& w) { return conv2d(x, w, {.groups = 2}); }},
      Case{{203, 70, 2, 2}, {1, 3, 3, 70}, [](const Tensor& x, const Tensor& w) {
             return conv2d(x, transpose(w, {2, 3, 1, 0}));
           }});
  CAPTURE(chosen.weight);
  const Tensor x = ones(chosen.input);
  const Tensor expected = chosen.use(x, odd_weights(chosen.weight));
  const std::int64_t before = bytes_in_use();
  const Variable weight(odd_weights(chosen.weight));
  const std::int64_t one_copy = weight.spec().bytes() * 5 / 4;
  {
    const GraphFunction function([&](TensorSpan in) { return Tensors{chosen.use(in[0], weight)}; });
    CHECK_THAT(function.run(Tensors{x})[0], AllClose(expected));
    CHECK(bytes_in_use() - before < one_copy);
    CHECK(has_same_bits(weight.value(), odd_weights(chosen.weight)));
    CHECK(bytes_in_use() - before < one_copy);
    CHECK(weight.version() == 0);
  }
  CHECK(has_same_bits(weight.value(), odd_weights(chosen.weight)));
}

TEST_CASE("a weight of which only a part is packed keeps all its elements", "[graph]") {
  const Variable weight(odd_weights({300, 203}));
  const GraphFunction function([&](TensorSpan x) { return Tensors{matmul(x[0], slice(weight, 0, {0, 299}))}; });
  static_cast<void>(function.run(Tensors{ones({2, 299})}));
  CHECK(has_same_bits(weight.value(), odd_weights({300, 203})));
}

TEST_CASE("a packed weight can be assigned and trained", "[graph]") {
  const PackedProduct packed;
  const Tensor read = packed.weight.value();
  const GraphFunction step([&](TensorSpan /*none*/) {
    packed.weight.assign(packed.weight + 1);
    return Tensors();
  });
  for (int i = 0; i < 2; ++i) static_cast<void>(step.run({}));
  CHECK(has_same_bits(read, odd_weights({300, 203})));
  CHECK(has_same_bits(packed.weight.value(), read + 1 + 1));
  CHECK_THAT(packed.run(), AllClose(matmul(ones({2, 300}), read + 2)));

  const PackedProduct assigned;
  const std::int64_t before = bytes_in_use();
  assigned.weight.assign(full({300, 203}, 2.0F));
  CHECK_THAT(assigned.run(), AllClose(full({2, 203}, 600.0F)));
  CHECK(bytes_in_use() == before);
}

TEST_CASE("a packed weight that is read again and again is not unpacked each time", "[graph]") {
  const PackedProduct packed;
  for (int i = 0; i < 5; ++i) CHECK(has_same_bits(packed.weight.value(), odd_weights({300, 203})));
  const std::int64_t before = bytes_in_use();
  const Tensor read = packed.weight.value();
  CHECK(bytes_in_use() == before);
}

TEST_CASE("a value that is held stays its variable's when that is packed in another way", "[graph]") {
  const PackedProduct packed;
  const Tensor read = packed.weight.value();
  const GraphFunction backwards([&](TensorSpan x) { return Tensors{matmul(x[0], transpose(packed.weight))}; });
  static_cast<void>(backwards.run(Tensors{ones({2, 203})}));
  const Tensor in = Input({.shape = {300}});
  CHECK(Model(in, matmul(in, read)).weights().size() == 1);
}

TEST_CASE("a model that predicts in batches holds its weights once", "[graph]") {
  const Tensor x = ones({5, 300});
  const std::int64_t before = bytes_in_use();
  const Sequential model(Input({.shape = {300}}));
  for (int i = 0; i < 8; ++i) model.add(layers::Dense({.units = 300}));
  reset_peak_memory();
  static_cast<void>(model.predict(x, {.batch_size = 2}));
  CHECK(memory_stats().peak_bytes - before < 10 * 300 * 300 * 4);
}

TEST_CASE("threads read and assign a weight while others pack it", "[graph]") {
  const PackedProduct packed;
  packed.weight.assign(zeros({300, 203}));
  std::atomic<int> torn = 0;
  const auto check = [&](const Tensor& x) { torn += min(x).item<float>() == max(x).item<float>() ? 0 : 1; };
  {
    const std::jthread predicting([&] {
      for (int i = 0; i < 200; ++i) check(packed.run());
    });
    const std::jthread reading([&] {
      for (int i = 0; i < 200; ++i) check(packed.weight.value());
    });
    for (int i = 1; i <= 50; ++i) packed.weight.assign(full({300, 203}, static_cast<float>(i)));
  }
  CHECK(torn == 0);
  CHECK_THAT(packed.run(), AllClose(full({2, 203}, 15000.0F)));
}

}  // namespace tinyml
