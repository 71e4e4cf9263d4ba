// Decoders with a cache, spelled as PyTorch's exporters do, and the patterns in them that become one op.
#include <cmath>

#include "support/matchers.hpp"
#include "support/onnx_nodes.hpp"
#include "tinyml/profiler/checks.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using testing::OnnxNodes;

struct Spelling {
  bool infinite_mask = false;  ///< And weights that are NaN become 0.
  bool flat_transpose = false;
  bool shows_weights = false;  ///< As an output, which keeps the attention from being fused.
};

/// Two key heads for four query heads of width 3.
class SpelledDecoder {
 public:
  explicit SpelledDecoder(const Spelling& spelling) : spelling_(spelling) {
    const std::string ids = g.input("input_ids", {open_dim, open_dim}, DType::int64);
    const std::string mask = g.input("attention_mask", {open_dim, open_dim}, DType::int64);
    const std::string positions = g.input("position_ids", {open_dim, open_dim}, DType::int64);
    const std::string x =
        normalized(g("Add", {g("Gather", {weights({30, 12}), ids}), g("Gather", {weights({60, 12}), positions})}));
    const std::string keys = cached("key", x);
    const std::string values = cached("value", x);
    const std::string all = g.range(g.integer(0), g.size(keys, 2));
    const std::string own = g.range(g.size("past_key_values.0.key", 2), g.size(keys, 2));
    const std::string seen = g("And", {g("LessOrEqual", {all, g.with_axes(own, {1})}),
                                       g.with_axes(g("Greater", {mask, g.integer(0)}), {1, 2})});
    const std::string scores = g("Mul", {g("MatMul", {heads(x, 4), swapped(repeated(keys))}), g.real(0.5)});
    const std::string bias = g("Where", {seen, g.real(0), g.real(spelling.infinite_mask ? -INFINITY : -3.4e38F)});
    const std::string raw = g("Softmax", {g("Add", {scores, bias})});
    const std::string shares =
        spelling.infinite_mask ? g("Where", {g("IsNaN", {raw}), g.real(0), raw}) : g.as_float(raw);
    const std::string mixed = g.transposed(g("MatMul", {shares, repeated(values)}), {0, 2, 1, 3});
    g.output("logits", g("MatMul", {g("Reshape", {mixed, g("Shape", {x})}), weights({12, 30})}));
    g.output("present.0.key", keys);
    g.output("present.0.value", values);
    if (spelling.shows_weights) g.output("weights", shares);
    if (spelling.shows_weights) g.output("unscaled", unscaled_);
  }

  OnnxNodes g;

 private:
  std::string weights(const Shape& shape) {
    return g.constant(random::normal(shape, {.stddev = 0.5, .seed = ++seed_}));
  }
  std::string normalized(const std::string& x) {
    const std::string squares = g("ReduceMean", {g("Pow", {x, g.real(2)}), g.integers({-1})});
    unscaled_ = g("Mul", {x, g("Reciprocal", {g("Sqrt", {g("Add", {squares, g.real(1e-2F)})})})});
    return g("Mul", {weights({12}), g.as_float(unscaled_)});
  }
  std::string heads(const std::string& x, std::int64_t count) {
    const std::string shape = g.joined({g.sizes(x, 0), g.sizes(x, 1), g.integers({-1, 3})});
    return g.transposed(g("Reshape", {g("MatMul", {x, weights({12, 3 * count})}), shape}), {0, 2, 1, 3});
  }
  std::string cached(const std::string& kind, const std::string& x) {
    return g.joined({g.input("past_key_values.0." + kind, {open_dim, 2, open_dim, 3}), heads(x, 2)}, -2);
  }
  std::string repeated(const std::string& x) {
    const std::string wide = g.joined({g.sizes(x, 0), g.integers({2, 2}), g.sizes(x, 2), g.integers({3})});
    return g("Reshape", {g("Expand", {g.with_axes(x, {2}), wide}), g.joined({g.sizes(x, 0), g.integers({4, -1, 3})})});
  }
  std::string swapped(const std::string& x) {
    if (!spelling_.flat_transpose) return g.transposed(x, {0, 1, 3, 2});
    const std::string flat = g("Reshape", {x, g.joined({g.integers({-1}), g.sizes(x, 2), g.integers({3})})});
    return g("Reshape", {g.transposed(flat, {0, 2, 1}), g.joined({g.sizes(x, 0), g.integers({4, 3}), g.sizes(x, 2)})});
  }

  Spelling spelling_;
  std::int64_t seed_ = 0;
  std::string unscaled_;
};

Tensor some_tokens(std::int64_t batch, std::int64_t count) {
  return cast(random::integers({batch, count}, 0, 30, {.seed = 1}), DType::int64);
}

/// For a whole sequence at once.
Tensors decoder_inputs(const Tensor& tokens, const Tensor& mask) {
  const Tensor nothing = zeros({tokens.dim(0), 2, 0, 3});
  return {tokens, mask, broadcast_to(arange(tokens.dim(1), DType::int64), tokens.shape()), nothing, nothing};
}

bool runs_op(const Model& model, const Tensors& inputs, std::string_view type) {
  const ProfileTree tree = testing::profile_of([&] { return model.predict_all(inputs); });
  return std::ranges::any_of(tree.find_all(".*"), [&](const ProfileNode* node) { return node->op_type == type; });
}

}  // namespace

TEST_CASE("attention with a mask and repeated keys becomes one op, also where a query sees no key", "[onnx]") {
  const bool infinite = GENERATE(false, true);
  const bool flat = GENERATE(false, true);
  CAPTURE(infinite, flat);
  const Model fused = SpelledDecoder({infinite, flat}).g.load();
  const Model spelled = SpelledDecoder({infinite, flat, true}).g.load();
  const Tensor padded_in_front = cast(arange(7) >= reshape(tensor({0, 3, 7}), {3, 1}), DType::int64);
  const Tensors inputs = decoder_inputs(some_tokens(3, 7), padded_in_front);
  CHECK_THAT(fused.predict_all(inputs)[0], testing::AllClose(spelled.predict_all(inputs)[0]));
  CHECK((runs_op(fused, inputs, "Attention") && !runs_op(fused, inputs, "Sqrt")));
  CHECK((!runs_op(spelled, inputs, "Attention") && runs_op(spelled, inputs, "Sqrt")));

  const auto gradient = [&](const Model& model) {
    GradientTape tape;
    const Tensor loss = sum(square(model.call_all(inputs)[0]));
    return tape.gradient(loss, model.weights().front());
  };
  CHECK_THAT(gradient(fused), testing::AllClose(gradient(spelled), 1e-3));
}

TEST_CASE("token by token, with the cache passed or kept, a decoder gives what the whole sequence gives", "[onnx]") {
  const std::int64_t batch = GENERATE(1, 2);
  const bool dynamo = GENERATE(false, true);
  CAPTURE(batch, dynamo);
  const Model model = SpelledDecoder({dynamo, dynamo}).g.load();
  const Tensor tokens = some_tokens(batch, 50);
  const Tensor whole =
      SpelledDecoder({dynamo, dynamo, true}).g.load().call_all(decoder_inputs(tokens, ones_like(tokens)))[0];

  Decoder decoder(model, {.capacity = 50, .batch = batch});
  CHECK(decoder.input_names() == std::vector<std::string>{"input_ids", "attention_mask", "position_ids"});
  CHECK(decoder.output_names() == std::vector<std::string>{"logits"});
  Tensors inputs = decoder_inputs(tokens, ones_like(tokens));
  const Tensor positions = inputs[2];
  for (std::int64_t first = 0, count = 0; first < 50; first += count) {
    CAPTURE(first);
    count = first == 0 || first == 20 ? 5 : 1;
    const Slice part{first, first + count};
    CHECK_THAT(decoder.next(slice(tokens, 1, part)), testing::AllClose(slice(whole, 1, part)));
    inputs = {slice(tokens, 1, part), ones({batch, first + count}, DType::int64), slice(positions, 1, part), inputs[3],
              inputs[4]};
    const Tensors outputs = model.predict_all(inputs);
    CHECK_THAT(outputs[0], testing::AllClose(slice(whole, 1, part)));
    std::copy(outputs.begin() + 1, outputs.end(), inputs.begin() + 3);
  }
  CHECK(decoder.length() == 50);
}

TEST_CASE("a Decoder that is full, or refuses a token, keeps its cache", "[onnx]") {
  const Model model = SpelledDecoder({}).g.load();
  const Tensor tokens = some_tokens(1, 10);
  const Tensor last = slice(model.predict_all(decoder_inputs(tokens, ones_like(tokens)))[0], 1, {9, 10});
  Decoder decoder(model, {.capacity = 10});
  for (std::int64_t i = 0; i < 9; ++i) static_cast<void>(decoder.next(slice(tokens, 1, {i, i + 1})));
  CHECK_THROWS_WITH(decoder.next(some_tokens(1, 2)), Catch::Contains("11 positions do not fit into a capacity of 10"));
  CHECK_THROWS_AS(decoder.next(full({1, 1}, 30, DType::int64)), IndexError);
  CHECK_THROWS_AS(decoder.next(some_tokens(2, 1)), ShapeError);
  CHECK(decoder.length() == 9);
  for (int round = 0; round < 2; ++round) {
    CHECK_THAT(decoder.next(slice(tokens, 1, {9, 10})), testing::AllClose(last));
    CHECK_THROWS_AS(decoder.next(some_tokens(1, 1)), IndexError);
    decoder.rewind(9);
  }
  CHECK_THROWS_AS(decoder.rewind(10), IndexError);
}

TEST_CASE("a Decoder refuses a cache to which the model does more than append", "[onnx]") {
  const auto decoder_of =
      [](const std::function<std::string(OnnxNodes&, const std::string&, const std::string&)>& update) {
        OnnxNodes g;
        const std::string x = g.input("x", {1, open_dim, 2});
        const std::string present = update(g, g.input("past", {1, open_dim, 2}), x);
        g.output("y", g("ReduceSum", {present}));
        g.output("present", present);
        return Decoder(g.load());
      };
  const Tensor x = ones({1, 2, 2});
  Decoder appending =
      decoder_of([](OnnxNodes& g, const auto& past, const auto& more) { return g.joined({past, more}, 1); });
  CHECK(appending.run(x)[0].item<float>() == 4);
  CHECK(appending.run(x)[0].item<float>() == 8);
  CHECK_THROWS_WITH(
      decoder_of([](OnnxNodes& g, const auto& past, const auto& more) { return g.joined({more, past}, 1); }).run(x),
      Catch::Contains("'present' is not the input 'past' with this step's positions appended"));
  CHECK_THROWS_AS(decoder_of([](OnnxNodes& g, const auto& past, const auto& more) {
                    return g.transposed(g.joined({past, more}, 1), {0, 2, 1});
                  }).run(x),
                  ValueError);
  CHECK_THROWS_AS(Decoder(Sequential(Input({.shape = {2}}), layers::Dense({.units = 1}))), ValueError);
}

}  // namespace tinyml
