// A small transformer that reads padded sequences of tokens, and says whether token 1 comes before token 2.
// A bag of words cannot do better than chance at that: it takes positions and attention.
#include <algorithm>
#include <numeric>
#include <random>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;
namespace layers = tinyml::layers;

namespace {

constexpr std::int64_t vocabulary = 10;
constexpr std::int64_t longest = 8;
constexpr std::int64_t width = 16;

/// ids [batch, length] -> [batch, length, width]. Id 0 is padding, which the output's mask hides from later layers.
class TokensAndPositions final : public tl::Layer {
 public:
  TokensAndPositions() : Layer("tokens_and_positions") {}

 private:
  tl::Tensor call(const tl::Tensor& ids, const tl::CallContext& /*context*/) const override {
    return tl::with_mask(tokens_(ids) + positions_(tl::arange(ids.dim(1))), ids != 0);
  }

  layers::Embedding tokens_ = track("tokens", layers::Embedding({.input_dim = vocabulary, .output_dim = width}));
  layers::Embedding positions_ = track("positions", layers::Embedding({.input_dim = longest, .output_dim = width}));
};

tl::Tensor encoder_block(const tl::Tensor& x) {
  const layers::MultiHeadAttention attention({.num_heads = 2, .key_dim = width / 2, .dropout = 0.1});
  const tl::Tensor mixed = layers::LayerNormalization()(layers::Add()({x, attention({x, x})}));
  const tl::Tensor hidden = layers::Dense({.units = 2 * width, .activation = tl::Activation::relu})(mixed);
  return layers::LayerNormalization()(layers::Add()({mixed, layers::Dense({.units = width})(hidden)}));
}

struct Samples {
  tl::Tensor ids;
  tl::Tensor labels;
};

Samples make_samples(std::int64_t count, std::mt19937& generator) {
  std::vector<std::int32_t> ids;
  std::vector<float> labels;
  for (std::int64_t i = 0; i < count; ++i) {
    std::vector<std::int32_t> row(4 + generator() % (longest - 3));
    std::iota(row.begin(), row.end(), 1);
    std::shuffle(row.begin(), row.end(), generator);
    labels.push_back(std::find(row.begin(), row.end(), 1) < std::find(row.begin(), row.end(), 2) ? 1 : 0);
    row.resize(longest);
    ids.insert(ids.end(), row.begin(), row.end());
  }
  return {tl::tensor(ids, {count, longest}), tl::tensor(labels, {count, 1})};
}

}  // namespace

int main() try {
  tl::set_seed(1);
  std::mt19937 generator(1);
  const Samples train = make_samples(2000, generator);
  const Samples test = make_samples(500, generator);

  const tl::Tensor ids = tl::Input({.shape = {tl::open_dim}, .dtype = tl::DType::int32});
  const tl::Tensor pooled = layers::GlobalAveragePooling1D()(encoder_block(tl::make<TokensAndPositions>()(ids)));
  const tl::Model model(ids, layers::Dense({.units = 1, .activation = tl::Activation::sigmoid})(pooled));
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = 0.003}),
                 .loss = "binary_crossentropy",
                 .metrics = {"accuracy"}});
  model.fit(train.ids, train.labels, {.epochs = 15, .verbose = 0});

  const tl::Logs logs = model.evaluate(test.ids, test.labels, {.verbose = 0});
  fmt::print("On {} unseen sequences: {}\n", test.ids.dim(0), logs);

  // Padding changes nothing.
  const auto predict = [&](const std::vector<std::int32_t>& row) {
    return model.predict(tl::expand_dims(tl::tensor(row), 0)).item<float>();
  };
  const float plain = predict({3, 1, 4, 2});
  const float padded = predict({3, 1, 4, 2, 0, 0, 0});
  fmt::print("3 1 4 2 gives {:.4f}, and {:.4f} with padding\n", plain, padded);
  return logs.at("accuracy") > 0.95 && std::abs(plain - padded) < 1e-5 ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
