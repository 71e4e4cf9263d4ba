// Trains a small GPT on the characters of a rhyme, and then writes the rhyme on from its first words. Each new
// character costs one position's work, since the keys and values of the earlier ones stay in a cache.
#include <cstdint>
#include <string>
#include <string_view>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;
namespace layers = tinyml::layers;

namespace {

constexpr std::string_view rhyme = "the rain in the lane ran down to the drain, and then it began all over again. ";
constexpr std::int64_t characters = 128;
constexpr std::int64_t context = 64;
constexpr std::int64_t heads = 4;
constexpr std::int64_t head_width = 12;
constexpr std::int64_t width = heads * head_width;

/// Without a cache it takes whole sequences, and with one the positions that follow those in the cache.
struct Block {
  [[nodiscard]] tl::Tensor operator()(const tl::Tensor& x, const tl::KeyValueCache* cache) const {
    const tl::Tensor parts = tl::unflatten(project(first_norm(x)), 2, {3, heads, head_width});
    const tl::Tensor query = tl::take(parts, 0, 2);
    const tl::Tensor key = tl::take(parts, 1, 2);
    const tl::Tensor value = tl::take(parts, 2, 2);
    const tl::Tensor seen = cache == nullptr ? tl::dot_product_attention(query, key, value, {.is_causal = true})
                                             : cache->attend(query, key, value);
    const tl::Tensor mixed = x + merge(tl::flatten(seen, 2));
    return mixed + narrow(widen(second_norm(mixed)));
  }

  layers::LayerNormalization first_norm{};
  layers::LayerNormalization second_norm{};
  layers::Dense project{{.units = 3 * width}};
  layers::Dense merge{{.units = width}};
  layers::Dense widen{{.units = 2 * width, .activation = tl::Activation::gelu}};
  layers::Dense narrow{{.units = width}};
};

struct Gpt {
  /// [batch, length] each -> logits [batch, length, characters].
  [[nodiscard]] tl::Tensor operator()(const tl::Tensor& ids, const tl::Tensor& places,
                                      const std::vector<tl::KeyValueCache>& caches = {}) const {
    tl::Tensor x = tokens(ids) + positions(places);
    for (std::size_t i = 0; i < blocks.size(); ++i) x = blocks[i](x, caches.empty() ? nullptr : &caches[i]);
    return scores(x);
  }

  layers::Embedding tokens{{.input_dim = characters, .output_dim = width}};
  layers::Embedding positions{{.input_dim = context, .output_dim = width}};
  std::vector<Block> blocks = std::vector<Block>(2);
  layers::Dense scores{{.units = characters}};
};

/// `rows` stretches of the endless rhyme, of which the first begins at `start` and each next one a character later.
tl::Tensor stretches(std::size_t start, std::int64_t rows, std::int64_t length) {
  std::vector<std::int32_t> ids;
  for (std::int64_t i = 0; i < rows * length; ++i)
    ids.push_back(rhyme[(start + static_cast<std::size_t>(i / length + i % length)) % rhyme.size()]);
  return tl::tensor(ids, {rows, length});
}

}  // namespace

int main() try {
  tl::set_seed(1);
  const Gpt gpt;
  const tl::Tensor ids = tl::Input({.shape = {context}, .dtype = tl::DType::int32});
  const tl::Tensor places = tl::Input({.shape = {context}, .dtype = tl::DType::int32});
  const tl::Model model({ids, places}, gpt(ids, places));
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = 0.005}),
                 .loss = tl::losses::SparseCategoricalCrossentropy({.from_logits = true})});
  constexpr auto rows = static_cast<std::int64_t>(rhyme.size());
  model.fit({stretches(0, rows, context), tl::broadcast_to(tl::arange(context), {rows, context})},
            stretches(1, rows, context), {.batch_size = 13, .epochs = 60, .verbose = 0});

  std::vector<tl::KeyValueCache> caches;
  caches.reserve(gpt.blocks.size());
  for (std::size_t i = 0; i < gpt.blocks.size(); ++i)
    caches.emplace_back(tl::KeyValueCacheOptions{.capacity = context, .key_heads = heads, .width = head_width});
  const auto next_after = tl::function([&](const tl::Tensor& latest) {
    const tl::Tensor logits = gpt(latest, tl::expand_dims(caches[0].length() + tl::arange(latest.dim(1)), 0), caches);
    return tl::random::sample(tl::slice(logits, 1, {-1}), {.temperature = 0.5, .top_p = 0.9});
  });

  constexpr std::int64_t prompt = 12;
  std::string text(rhyme.substr(0, prompt));
  for (tl::Tensor latest = stretches(0, 1, prompt); std::ssize(text) < context;) {
    latest = next_after(latest);
    text += static_cast<char>(latest.item<std::int32_t>());
  }
  fmt::print("{}\n{} traces: one for the prompt, and one for all characters after it\n", text,
             next_after.trace_count());
  return rhyme.starts_with(text) && next_after.trace_count() == 2 ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
