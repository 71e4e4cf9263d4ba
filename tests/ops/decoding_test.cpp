// What a decoder needs: attention at an offset, a cache of keys and values, and the draw of the next token.
#include <array>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/check_op.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

TEST_CASE("queries at an offset get what they get in the whole sequence", "[ops]") {
  const std::int64_t count = GENERATE(1, 3, 20);
  const std::int64_t width = GENERATE(5, 72);
  const int form = GENERATE(0, 1, 2, 3, 4);
  const Tensor query = normal_data({2, 40, 4, width}, 1);
  const Tensor key = normal_data({2, 40, 2, width}, 2);
  const Tensor value = normal_data({2, 40, 2, 2 * width + 1}, 3);
  DotProductAttentionOptions options{.is_causal = form != 2};
  if (form == 1 || form == 2 || form == 4) options.sliding_window = 6;
  if (form >= 3) options.mask = uniform_data({2, 4, 1, 40}, 4, 0, 1) < 0.5;
  const Tensor whole = dot_product_attention(query, key, value, options);
  for (const std::int64_t offset : {std::int64_t{0}, std::int64_t{11}, 40 - count}) {
    const Tensor some = slice(query, 1, {offset, offset + count});
    const Tensor expected = slice(whole, 1, {offset, offset + count});
    options.query_offset = scalar(offset);
    CHECK_THAT(dot_product_attention(some, key, value, options), AllClose(expected, 2e-5));
    CHECK_THAT(attend(attention_weights(some, key, options), value), AllClose(expected, 2e-5));
    if (offset != 11) continue;
    check_op([&](const Tensor& q, const Tensor& k, const Tensor& v) { return dot_product_attention(q, k, v, options); },
             {some, key, value}, {.finite_differences = width == 5 && count == 1});
  }
}

TEST_CASE("an offset is checked, and keys beyond it are not read", "[ops]") {
  const Tensor query = ones({1, GENERATE(1, 2), 1, 1});
  const Tensor key = tensor({0.0f, 0.0f, 0.0f, std::nanf("")}, {1, 4, 1, 1});
  const auto at = [&](int offset) {
    return dot_product_attention(query, key, key + 2, {.is_causal = true, .query_offset = scalar(offset)});
  };
  CHECK_THAT(at(1), AllClose(query * 2));
  CHECK_ERROR(at(-1), IndexError, "attention", "from -1 on");
  CHECK_ERROR(at(4), IndexError, "attention", "from 4 on");
  CHECK_ERROR(dot_product_attention(query, key, key, {.query_offset = scalar(0)}), ValueError, "is_causal");
}

TEST_CASE("a single query has the gradient of several, however large the scores", "[ops]") {
  const Tensor query = normal_data({1, 1, 2, 64}, 1) * 3000;
  const Tensor key = normal_data({1, 9, 2, 64}, 2) * 3000;
  const Tensor value = normal_data({1, 9, 2, 4}, 3);
  GradientTape tape;
  tape.watch(value);
  const Tensor gradient = tape.gradient(sum(dot_product_attention(query, key, value)), value);
  CHECK_THAT(sum(gradient, 1), AllClose(ones({1, 2, 4})));
}

TEST_CASE("what is left in a cache from before a reset reaches no output", "[ops]") {
  const KeyValueCache cache({.capacity = 4, .key_heads = 1, .width = 1});
  const Tensor spoiled = tensor({1.0f, 2.0f, HUGE_VALF}, {1, 3, 1, 1});
  static_cast<void>(cache.attend(spoiled, spoiled, spoiled));
  cache.reset();
  const Tensor one = ones({1, 1, 1, 1});
  CHECK_THAT(cache.attend(one, one, one, {.bias = GENERATE(Tensor(), zeros({4}))}), AllClose(one));
}

/// x [1, length, 2, 8] attends to itself through a cache, and `ids` can make the call fail afterwards.
class CachedLayer final : public Layer {
 public:
  CachedLayer() : Layer("cached") {}

 private:
  Tensors call_all(TensorSpan inputs, const CallContext& /*context*/) const override {
    const Tensor& x = inputs[0];
    return {take(cache_.attend(x, x * 0.5, x + 1), inputs[1], 0)};
  }

  KeyValueCache cache_{{.capacity = 6, .key_heads = 2, .width = 8}};
};

Tensor whole_attention(const Tensor& x) { return dot_product_attention(x, x * 0.5, x + 1, {.is_causal = true}); }

TEST_CASE("a cache gives the whole sequence's attention, and stays as it was when it is full", "[ops]") {
  const Tensor x = normal_data({1, 6, 2, 8}, 1);
  const KeyValueCache cache({.capacity = 6, .key_heads = 2, .width = 8});
  const auto body = [&](const Tensor& part) { return cache.attend(part, part * 0.5, part + 1); };
  const auto compiled = function(body);
  const bool eager = GENERATE(false, true);
  const auto attend_to = [&](const Tensor& part) { return eager ? body(part) : compiled(part); };
  for (int round = 0; round < 2; ++round) {
    cache.reset();
    Tensors parts{attend_to(slice(x, 1, {0, 3})), attend_to(slice(x, 1, {3, 4}))};
    CHECK_ERROR(attend_to(slice(x, 1, {0, 3})), IndexError, "KeyValueCache", "3 entries from 4 on");
    CHECK(cache.length().item<int>() == 4);
    for (const std::int64_t at : {4, 5}) parts.push_back(attend_to(slice(x, 1, {at, at + 1})));
    CHECK_THAT(concatenate(parts, 1), AllClose(whole_attention(x), 1e-5));
  }
  CHECK(compiled.trace_count() == (eager ? 0 : 2));
  CHECK_ERROR(body(ones({2, 1, 2, 8})), ShapeError, "KeyValueCache", "expected the key");
  CHECK_ERROR(KeyValueCache({.capacity = 4}), ValueError, "positive");
}

TEST_CASE("a Runner has a cache of its own, which a failed run leaves as it was", "[ops]") {
  const Tensor x = normal_data({1, 6, 2, 8}, 1);
  const Tensor input = Input({.shape = {1, 2, 8}, .batch_size = 1});
  const Tensor ids = Input({.shape = {}, .batch_size = 1, .dtype = DType::int32});
  Runner runner(Model({input, ids}, make<CachedLayer>()({input, ids})), {input.spec(), ids.spec()});
  const std::vector<std::byte> fresh(runner.state().begin(), runner.state().end());
  CHECK(std::ranges::count(fresh, std::byte{0}) == std::ssize(fresh));
  std::vector<float> y(16);
  for (std::int64_t at = 0; at < 7; ++at) {
    const std::vector<float> token = take(x, at % 6, 1).to_vector<float>();
    const std::vector<std::byte> before(runner.state().begin(), runner.state().end());
    CHECK(runner.run_all({token, std::array{at == 6 ? 0 : 1}}, {y}) == RunStatus::rejected_value);
    CHECK(std::ranges::equal(runner.state(), before));
    if (at == 6) break;
    REQUIRE(runner.run_all({token, std::array{0}}, {y}) == RunStatus::ok);
    CHECK_THAT(tensor(y, {1, 2, 8}), AllClose(take(whole_attention(x), at, 1), 1e-5));
  }
}

TEST_CASE("a Runner feeds outputs to inputs", "[ops]") {
  const Tensor x = Input({.shape = {2}, .name = "x"});
  const Tensor total = Input({.shape = {2}, .name = "total"});
  const Tensor next = layers::Add({.name = "next"})({x, total});
  const Model model({total, x}, {next, layers::Rescaling({.scale = 2, .name = "twice"})(next)});
  const TensorSpecs specs(2, {.shape = {1, 2}});
  Runner runner(model, specs, {.feedback = {{.output = "next", .input = "total", .initial = ones({1, 2})}}});
  CHECK(runner.input_specs().size() == 1);
  std::array<float, 2> y{};
  for (int run = 0; run < 3; ++run) REQUIRE(runner.run(std::array{1.0f, 2.0f}, y) == RunStatus::ok);
  CHECK(y == std::array{8.0f, 14.0f});
  runner.reset_state();
  REQUIRE(runner.run(std::array{1.0f, 2.0f}, y) == RunStatus::ok);
  CHECK(y == std::array{4.0f, 6.0f});
  CHECK_ERROR(Runner(model, specs, {.feedback = {{"nxt", "total"}}}), ValueError, "no output 'nxt'", "next, twice");
  CHECK_ERROR(Runner(model, specs, {.feedback = {{"next", "total"}, {"twice", "total"}}}), ValueError, "two outputs");
  CHECK_ERROR(Runner(model, specs, {.feedback = {{"next", "total", ones({2})}}}), ShapeError, "initial 'total'");
}

TEST_CASE("samples follow the probabilities that the options leave", "[ops]") {
  constexpr std::int64_t draws = 20'000;
  const Tensor logits = broadcast_to(log(tensor({0.1f, 0.4f, 0.0f, 0.2f, 0.3f})) + 50, {draws, 5});
  const auto check = [&](random::SampleOptions options, const std::vector<float>& weights) {
    options.seed = 7;
    const Tensor shares = mean(one_hot(random::sample(logits, options), 5), 0);
    CHECK_THAT(shares, AllClose(tensor(weights) / sum(tensor(weights)), 0.03));
    CHECK(all((shares == 0) == (tensor(weights) == 0)).item<bool>());
  };
  check({}, {1, 4, 0, 2, 3});
  check({.temperature = 0.5}, {1, 16, 0, 4, 9});
  check({.temperature = 0}, {0, 1, 0, 0, 0});
  check({.top_k = 3}, {0, 4, 0, 2, 3});
  check({.top_k = 99}, {1, 4, 0, 2, 3});
  check({.top_p = 0.65}, {0, 4, 0, 0, 3});
  check({.top_p = 1e-9}, {0, 1, 0, 0, 0});
  check({.top_k = 2, .top_p = 0.55}, {0, 1, 0, 0, 0});
  CHECK(random::sample(zeros({3}, DType::float64), {.top_k = 1}).item<int>() == 0);
  check_op([](const Tensor& x) { return random::sample(x, {.top_p = 0.8, .seed = 3}); }, {normal_data({3, 2, 40}, 1)},
           {.gradient = false});

  for (const float bad : {std::nanf(""), HUGE_VALF})
    CHECK_ERROR(random::sample(tensor({0.0f, bad})), ValueError, "NaN");
  CHECK_ERROR(random::sample(full({2}, -HUGE_VAL)), ValueError, "no finite");
  CHECK_ERROR(random::sample(logits, {.temperature = -1}), ValueError, "temperature");
  CHECK_ERROR(random::sample(logits, {.top_k = 0}), ValueError, "top_k");
  CHECK_ERROR(random::sample(logits, {.top_p = 0}), ValueError, "top_p");
}

}  // namespace
}  // namespace tinyml::testing
