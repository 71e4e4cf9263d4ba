// Streams through self-attention: with a cache that fills up, or for ever with a window.
#include "support/check_stream.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/ops/attention.hpp"

namespace tinyml::testing {
namespace {

/// [batch, steps, 8] -> [batch, steps, 2, 4]
Tensor two_heads(const Tensor& x) { return unflatten(x, 2, {2, 4}); }

Tensor attended(const Tensor& x, const DotProductAttentionOptions& options) {
  return dot_product_attention(two_heads(x), two_heads(sin(x * 3)), two_heads(x + 1), options);
}

/// Looks 2 steps ahead.
Tensor blurred(const Tensor& x) { return average_pool1d(x, {5, 1, Padding::same}); }

/// [steps, steps]
Tensor causal_band(std::int64_t steps, std::optional<std::int64_t> window) {
  const Tensor causal = tril(ones({steps, steps}, DType::boolean));
  return window ? triu(causal, 1 - *window) : causal;
}

}  // namespace

TEST_CASE("attention streams with a cache or a window, a mask of keys, and a delay", "[embedding]") {
  const auto [causal, window] =
      GENERATE(table<bool, std::optional<std::int64_t>>({{true, {}}, {true, 1}, {true, 5}, {false, 3}}));
  const bool masks = GENERATE(false, true);
  const bool is_late = GENERATE(false, true);
  CAPTURE(causal, window.value_or(0), masks, is_late);
  DotProductAttentionOptions options{.is_causal = causal, .sliding_window = window, .unseeing = UnseeingQuery::zeros};
  const Model model = stream_model([&](const Tensor& x) {
    if (masks) options.mask = expand_dims(take(x, 0, 2) > -0.3, {1, 2});
    return attended(is_late ? blurred(x) : x, options);
  });
  for (const std::int64_t block : {1, 8})
    CHECK(check_stream(model, uniform_data({2, 32, 8}), block) == (causal ? 0 : 2) + (is_late ? 2 : 0));
}

TEST_CASE("a causal attention layer streams with the default options", "[embedding]") {
  const Tensor in = Input({.shape = {open_dim, 8}});
  const layers::AttentionCall causal{.use_causal_mask = true};
  for (const Tensor& out : {layers::MultiHeadAttention({.num_heads = 2, .key_dim = 4})({in, in}, causal),
                            layers::Attention()({in, in}, causal)}) {
    for (const std::int64_t block : {1, 8}) CHECK(check_stream(Model(in, out), uniform_data({2, 32, 8}), block) == 0);
  }
}

TEST_CASE("a full cache fails the run, and leaves the state as it was", "[embedding]") {
  const bool is_late = GENERATE(false, true);
  const Model model =
      stream_model([&](const Tensor& x) { return attended(cumsum(is_late ? blurred(x) : x, 1), {.is_causal = true}); });
  Runner runner(model, {1, 4, 8}, {.streaming = true, .stream = {.attention_capacity = 9}});
  const Tensor x = uniform_data({1, 8, 8});
  const Tensor first = run_in_blocks(runner, x);
  const std::vector<std::byte> state(runner.state().begin(), runner.state().end());
  std::vector<float> y(32, 7);
  CHECK(runner.run(std::vector<float>(32, 1), y) == RunStatus::rejected_value);
  CHECK_THAT(std::string(runner.error()), Catch::Contains("/Attention") && Catch::Contains("attention_capacity"));
  CHECK(y == std::vector<float>(32, 7));
  CHECK(std::ranges::equal(runner.state(), state));
  runner.reset_state();
  CHECK_THAT(run_in_blocks(runner, x), AllClose(first, 0));
}

TEST_CASE("with a window, a stream goes on past the capacity", "[embedding]") {
  const Tensor x = uniform_data({1, 40, 8});
  const Model windowed =
      stream_model([](const Tensor& y) { return attended(y, {.is_causal = true, .sliding_window = 6}); });
  CHECK(check_stream(windowed, x, 4, {.attention_capacity = 4, .attention_window = 2}) == 0);
  const Model plain = stream_model([](const Tensor& y) { return attended(y, {.is_causal = true}); });
  Runner runner(plain, {1, 4, 8}, {.streaming = true, .stream = {.attention_capacity = 4, .attention_window = 6}});
  CHECK_THAT(run_in_blocks(runner, x), AllClose(windowed(x)));
}

TEST_CASE("attention streams if a constant mask makes it causal, fused or spelled out", "[embedding]") {
  const std::optional<std::int64_t> window = GENERATE(std::optional<std::int64_t>(), std::optional<std::int64_t>(5));
  const auto spelled_out = [&](const Tensor& x, bool adds) {
    const Tensor heads = adds ? swapaxes(two_heads(x), 1, 2) : x;
    const Tensor scores = matmul(heads, swapaxes(sin(heads), -1, -2)) / 2;
    const Tensor seen = causal_band(x.dim(1), window);
    const Tensor y = matmul(softmax(adds ? scores + where(seen, 0.0F, -HUGE_VALF) : where(!seen, -1e9, scores)), heads);
    return adds ? swapaxes(y, 1, 2) : y;
  };
  const std::vector<StreamBody> bodies{
      [&](const Tensor& x) {
        return attended(x, {.mask = causal_band(x.dim(1), window), .unseeing = UnseeingQuery::zeros});
      },
      [&](const Tensor& x) { return spelled_out(x, true); }, [&](const Tensor& x) { return spelled_out(x, false); }};
  for (const StreamBody& body : bodies) {
    for (const std::int64_t block : {1, 8})
      CHECK(check_stream(stream_model(body), uniform_data({2, 32, 8}), block,
                         {.attention_capacity = window ? 8 : 32}) == 0);
  }
}

TEST_CASE("a mask's window shows even if it is longer than the usual trace", "[embedding]") {
  const Model model = stream_model([](const Tensor& x) {
    return attended(x, {.mask = causal_band(x.dim(1), 1100), .unseeing = UnseeingQuery::zeros});
  });
  CHECK(check_stream(model, uniform_data({1, 1280, 8}), 128, {.attention_capacity = 1200}) == 0);
}

TEST_CASE("a stream refuses attention that it cannot keep", "[embedding]") {
  const auto streamed = [](const StreamBody& body, const StreamOptions& options = {}) {
    return Runner(stream_model(body), {1, 8, 8}, {.streaming = true, .stream = options});
  };
  const auto causal = [](const Tensor& x) { return attended(x, {.is_causal = true}); };
  CHECK_ERROR(streamed(causal, {.attention_capacity = 7}), ValueError, "/Attention", "attention_capacity of 7");
  CHECK_ERROR(streamed(causal, {.attention_capacity = 0}), ValueError, "attention_capacity of at least 1");
  CHECK_ERROR(streamed(causal, {.attention_window = 0}), ValueError, "attention_window of at least 1");
  CHECK_ERROR(streamed([](const Tensor& x) { return attended(x, {}); }, {.attention_window = 4}), ValueError, "mixes");
  const auto also_first_key = [](const Tensor& x) {
    return attended(x, {.mask = causal_band(x.dim(1), 3) || arange(x.dim(1)) == 0, .unseeing = UnseeingQuery::zeros});
  };
  CHECK_ERROR(streamed(also_first_key), ValueError, "/Attention", "mixes");
  // A query that sees no key takes the mean of all values, later ones included.
  const auto with_means = [](const Tensor& x) {
    return attended(
        x, {.mask = expand_dims(take(x, 0, 2) > 0, {1, 2}), .is_causal = true, .unseeing = UnseeingQuery::mean});
  };
  CHECK_ERROR(streamed(with_means), ValueError, "/Mean", "mixes");
}

}  // namespace tinyml::testing
