// PyTorch's weights for recurrent layers and attention.
#include "io/torch_weights/torch_cases.hpp"

namespace tinyml::testing {
namespace {

using namespace layers;

std::vector<LayerHandle> torch_stack(bool reset_after = true) {
  const auto both_ways = [](const std::string& name) {
    return Bidirectional({.layer = LSTM({.units = 2, .return_sequences = true}), .name = name});
  };
  return {Embedding({.input_dim = 7, .output_dim = 4}),
          both_ways("lstm"),
          both_ways("upper"),
          GRU({.units = 4, .return_sequences = true, .reset_after = reset_after, .name = "first"}),
          GRU({.units = 4, .return_sequences = true, .name = "second"}),
          SimpleRNN({.units = 3, .use_bias = false, .return_sequences = true}),
          Flatten(),
          Dense({.units = 2})};
}

TEST_CASE("PyTorch's stacked and bidirectional recurrences load into one layer for each level", "[torch]") {
  const Tensor ids = Input({.shape = {5}, .dtype = DType::int64});
  check_torch_case(Sequential({.layers = torch_stack(), .input = ids}), "stacked");
  check_torch_case(Sequential({.layers = torch_stack(), .input = ids}), "stacked",
                   {.names = {{"first", "gru"}, {"second", "gru"}, {"upper", "lstm"}, {"lstm", "lstm"}}});
  Tensor y = ids;
  for (const LayerHandle& layer : torch_stack()) y = layer(y);
  check_torch_case(Model(ids, y), "stacked");

  CHECK_ERROR(load_torch_weights(Sequential({.layers = torch_stack(false), .input = ids}), torch_file("stacked")),
              FileError, "'first'", "reset_after = true");
}

TEST_CASE("PyTorch's cells load", "[torch]") {
  const StackedRNNCells cells({.cells = {LSTMCell({.units = 2}), GRUCell({.units = 3}), SimpleRNNCell({.units = 2})}});
  check_torch_case(Sequential(Input({.shape = {open_dim, 3}}), RNN({.cell = cells})), "cells");
}

Model torch_encoder_block() {
  const Tensor x = Input({.shape = {3, 4}});
  const Tensor attended = MultiHeadAttention({.num_heads = 2, .key_dim = 2})({x, x});
  const Tensor y = LayerNormalization({.epsilon = 1e-5, .name = "norm1"})(x + attended);
  const Tensor hidden = Dense({.units = 4, .activation = tinyml::Activation::relu, .name = "linear1"})(y);
  return {x, LayerNormalization({.epsilon = 1e-5, .name = "norm2"})(y + Dense({.units = 4})(hidden))};
}

class TorchEncoder final : public Network {
 public:
  struct Options {
    bool tied = true;
  };
  explicit TorchEncoder(Options options) : Network("encoder") {
    for (int i = 0; i < 2; ++i) blocks_.push_back(track_in_list("blocks", torch_encoder_block()));
    if (!options.tied) head_ = track("head", Dense({.units = 6, .use_bias = false}));
  }

 private:
  void build(const Shape& /*input*/) override { positions_ = add_weight("position_table", {3, 4}); }
  Tensor call(const Tensor& ids, const CallContext& /*context*/) const override {
    Tensor x = embed_(ids) + positions_;
    for (const Model& block : blocks_) x = block(x);
    return head_.defined() ? head_(norm_(x)) : matmul(norm_(x), transpose(embed_->embeddings()));
  }

  Embedding embed_ = track("embed", Embedding({.input_dim = 6, .output_dim = 4}));
  RMSNormalization norm_ = track("last_norm", RMSNormalization());
  std::vector<Model> blocks_;
  LayerHandle head_;
  Variable positions_;
};

TEST_CASE("PyTorch's TransformerEncoder loads, with a head that is tied to the embedding", "[torch]") {
  const Model model = make<TorchEncoder>({.tied = GENERATE(true, false)});
  model.build_all({{DType::int64, {1, 3}}});
  load_torch_weights(model, torch_file(GENERATE("encoder", "encoder_once")));
  check_torch_output(model, "encoder");
}

TEST_CASE("attention takes PyTorch's separate projections", "[torch]") {
  const Tensor x = Input({.shape = {open_dim, 4}});
  const Tensor crossed =
      MultiHeadAttention({.num_heads = 2, .key_dim = 2})({x, slice(x, 2, {0, 2}), slice(x, 2, {0, 3})});
  const Tensor y = MultiHeadAttention({.num_heads = 2, .key_dim = 2})({crossed, crossed});
  check_torch_case(Model(x, Dense({.units = 4})(y)), "attention");
}

}  // namespace
}  // namespace tinyml::testing
