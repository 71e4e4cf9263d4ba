#include "tinyml/data/dataset.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "support/matchers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/random.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {
namespace {

using Numbers = std::vector<std::int64_t>;

/// All values of the first input, and a check that a known cardinality is right.
Numbers inputs_of(const Dataset& dataset, std::int64_t pass = 0) {
  Numbers result;
  std::int64_t count = 0;
  for (const Example& example : dataset.pass(pass)) {
    for (const std::int64_t value : example.input().to_vector<std::int64_t>()) result.push_back(value);
    ++count;
  }
  if (dataset.cardinality() != Dataset::unknown) CHECK(dataset.cardinality() == count);
  return result;
}

Dataset uncounted(const Dataset& dataset) {
  return dataset.filter([](const Example& /*example*/) { return true; });
}

}  // namespace

TEST_CASE("transformations pick the right elements and know their count", "[data]") {
  const Dataset seven =
      GENERATE(Dataset::range(7), Dataset::from_tensor_slices(arange(7)), uncounted(Dataset::range(7)));
  CHECK(inputs_of(seven.take(3)) == Numbers{0, 1, 2});
  CHECK(inputs_of(seven.take(99).skip(5)) == Numbers{5, 6});
  CHECK(inputs_of(seven.skip(9)).empty());
  CHECK(inputs_of(seven.shard(3, 0)) == Numbers{0, 3, 6});
  CHECK(inputs_of(seven.shard(3, 2)) == Numbers{2, 5});
  CHECK(inputs_of(seven.take(2).repeat(2)) == Numbers{0, 1, 0, 1});
  CHECK(inputs_of(seven.repeat().skip(5).take(4)) == Numbers{5, 6, 0, 1});
  CHECK(inputs_of(seven.batch(3).skip(2)) == Numbers{6});
  CHECK(inputs_of(seven.batch(3, {.drop_remainder = true}).unbatch().skip(4)) == Numbers{4, 5});
  CHECK(inputs_of(seven.batch(2).batch(3).take(1)) == Numbers{0, 1, 2, 3, 4, 5});
  CHECK(inputs_of(seven.filter([](const Example& e) { return e.input().item<int>() > 4; })) == Numbers{5, 6});
  CHECK(inputs_of(seven.take(3).map([](const Example& e) { return Example{{e.input() * 10}}; })) == Numbers{0, 10, 20});
  CHECK(inputs_of(seven.prefetch(2)) == Numbers{0, 1, 2, 3, 4, 5, 6});
  Example unused;
  CHECK_FALSE(seven.skip(7).repeat().pass(0).next(unused));
}

TEST_CASE("a shuffle depends only on its seed and its pass, however it is read", "[data]") {
  const std::int64_t buffer = GENERATE(5, 40, 1000);
  const Dataset tensors = Dataset::from_tensor_slices(arange(40)).shuffle(buffer, {.seed = 3});
  const Numbers order = inputs_of(tensors, 2);
  const Numbers sorted = inputs_of(Dataset::range(40));
  CHECK(std::is_permutation(order.begin(), order.end(), sorted.begin(), sorted.end()));
  CHECK(order != sorted);
  for (std::size_t i = 0; i < order.size(); ++i) CHECK(order[i] < static_cast<std::int64_t>(i) + buffer);

  CHECK(inputs_of(tensors.batch(7), 2) == order);
  CHECK(inputs_of(Dataset::range(40).shuffle(buffer, {.seed = 3}).batch(7).prefetch(), 2) == order);
  CHECK(inputs_of(tensors, 1) != order);
  CHECK(inputs_of(Dataset::range(40).shuffle(buffer, {.seed = 4}), 2) != order);
  CHECK(inputs_of(tensors.repeat(2).skip(40)) != inputs_of(tensors.repeat(2).take(40)));
  const Dataset fixed = Dataset::range(40).shuffle(buffer, {.seed = 3, .reshuffle_each_iteration = false});
  CHECK(inputs_of(fixed, 5) == inputs_of(fixed, 6));
}

TEST_CASE("a shuffle is fair, follows the global seed, and changes with each loop", "[data]") {
  const auto shuffled = [] {
    set_seed(11);
    return Dataset::from_tensor_slices(arange(3)).shuffle(3).batch(3);
  };
  const Dataset dataset = shuffled();
  std::map<Numbers, int> counts;
  for (int loop = 0; loop < 600; ++loop) {
    for (const Example& batch : dataset) ++counts[batch.input().to_vector<std::int64_t>()];
  }
  CHECK(counts.size() == 6);
  for (const auto& [order, count] : counts) CHECK(std::abs(count - 100) < 40);  // Over four standard deviations.
  for (std::int64_t pass = 0; pass < 8; ++pass) CHECK(inputs_of(shuffled(), pass) == inputs_of(dataset, pass));
}

TEST_CASE("inputs, targets and weights stay together, from strided tensors too", "[data]") {
  const Tensor ids = arange(10);
  const Tensor x = transpose(stack({ids, ids + 100}));
  const Dataset joined = Dataset::from_tensor_slices(x, ids * 2, {Tensor(), ids * 3});
  const Dataset zipped = Dataset::zip({.inputs = {Dataset::from_tensor_slices(x)},
                                       .targets = {Dataset::from_tensor_slices(ids * 2)},
                                       .sample_weights = {Dataset::from_tensor_slices({Tensor(), ids * 3})}});
  for (const Dataset& dataset : {joined, joined.shuffle(10), zipped.shuffle(4)}) {
    std::int64_t rows = 0;
    for (const Example& batch : dataset.batch(4)) {
      const Tensors columns = unstack(batch.input(), 1);
      CHECK_THAT(columns[1], AllClose(columns[0] + 100));
      CHECK_THAT(batch.target(), AllClose(columns[0] * 2));
      CHECK_FALSE(batch.sample_weights.at(0).defined());
      CHECK_THAT(batch.sample_weights.at(1), AllClose(columns[0] * 3));
      rows += batch.input().dim(0);
    }
    CHECK(rows == 10);
  }
}

TEST_CASE("shuffled batches that are large enough to share among threads hold the right rows", "[data]") {
  const std::int64_t width = GENERATE(0, 1, 37, 700);
  const Tensor ids = arange(1001);
  const auto rows_for = [&](const Tensor& some) { return expand_dims(some, 1) * 1000 + arange(width); };
  const Dataset shuffled = Dataset::from_tensor_slices(ids, rows_for(ids)).shuffle(1001, {.seed = 3});
  for (const Dataset& batches : {shuffled.batch(499), shuffled.batch(499).prefetch(2)}) {
    CHECK(inputs_of(batches) == inputs_of(shuffled));
    for (const Example& batch : batches.pass(0)) {
      const bool same = batch.target().to_vector<std::int64_t>() == rows_for(batch.input()).to_vector<std::int64_t>();
      CHECK(same);
    }
  }
}

TEST_CASE("batches in order are views, which outlive their dataset", "[data]") {
  const Tensor x = arange(6);
  const Example second = *Dataset::from_tensor_slices(x).batch(2).skip(1).begin();
  CHECK(second.input().values<std::int32_t>().data() == x.values<std::int32_t>().data() + 2);
  const Example kept = *Dataset::from_tensor_slices(arange(6)).batch(2).skip(2).begin();
  const Tensor reuses_freed_memory = zeros({6}, DType::int32);
  CHECK_THAT(kept.input(), AllClose({2}, {4, 5}));
}

TEST_CASE("zip refuses datasets of different lengths, unless it is told otherwise", "[data]") {
  const Dataset three = Dataset::range(3);
  CHECK_ERROR(Dataset::zip(three, Dataset::range(4)), ValueError, "3 and 4");
  CHECK_ERROR(inputs_of(Dataset::zip(three, uncounted(Dataset::range(4)))), ValueError, "after 3");
  CHECK(inputs_of(Dataset::zip({.inputs = {Dataset::range(4), three}, .shortest = true})) == Numbers{0, 1, 2});
  CHECK(inputs_of(Dataset::zip(Dataset::range(2).repeat(), three)) == Numbers{0, 1, 0});
}

TEST_CASE("prefetch passes errors on in their turn, and stops when it is left", "[data]") {
  const Dataset failing = Dataset::from_function(9, [](std::int64_t index) {
    if (index == 2) throw FileError("no third");
    return Example{{scalar(index)}};
  });
  const Dataset::Pass pass = failing.prefetch(8).pass(0);
  Example example;
  CHECK(pass.next(example));
  CHECK(pass.next(example));
  CHECK_ERROR(pass.next(example), FileError, "no third");

  std::atomic<int> made{0};
  const Dataset endless = Dataset::from_generator([&](std::int64_t number) {
    return [&made, number](Example& next) {
      next.inputs = {scalar(number + made++)};
      return true;
    };
  });
  CHECK(inputs_of(endless.prefetch(2).take(3), 10) == Numbers{10, 11, 12});
  CHECK(made <= 5);
}

TEST_CASE("bad datasets are errors that name the cause", "[data]") {
  CHECK_ERROR(Dataset::from_tensor_slices(zeros({3, 2}), zeros({4})), ShapeError, "[3, 2]", "[4]");
  CHECK_ERROR(Dataset::from_tensor_slices(scalar(1)), ShapeError, "scalar");
  CHECK_ERROR(Dataset().batch(2), StateError, "undefined");
  CHECK_ERROR(Dataset::range(3).batch(0), ValueError, "batch size");
  CHECK_ERROR(Dataset::range(3).shuffle(0), ValueError, "buffer size");
  CHECK_ERROR(Dataset::range(3).shard(2, 2), ValueError, "2 of 2");
  const Dataset ragged = Dataset::from_function(2, [](std::int64_t index) { return Example{{zeros({index + 1})}}; });
  CHECK_ERROR(inputs_of(ragged.batch(2)), ShapeError, "float32[1]", "float32[2]");
  CHECK(inputs_of(Dataset::from_tensor_slices(zeros({0, 2})).shuffle(4).batch(2)).empty());
}

}  // namespace tinyml::testing
