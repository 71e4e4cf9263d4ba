// Learns to predict the next character of a text file, then writes text one character at a time.
// Usage: char_language_model FILE.txt
#include <fstream>
#include <string>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;
namespace layers = tinyml::layers;

namespace {

constexpr std::int64_t window = 48;

/// Scores for the character after each one of the input. A stateful model takes a single sequence, piece by piece.
tl::Model language_model(std::int64_t vocabulary, bool stateful) {
  const tl::Tensor input =
      tl::Input({.shape = {tl::open_dim}, .batch_size = stateful ? 1 : tl::open_dim, .dtype = tl::DType::int32});
  return tl::Sequential(input, layers::Embedding({.input_dim = vocabulary, .output_dim = 24}),
                        layers::LSTM({.units = 128, .return_sequences = true, .stateful = stateful}),
                        layers::Dense({.units = vocabulary}));
}

/// The file, with each run of white space as one space.
std::string read_text(const char* path) {
  std::ifstream file(path);
  std::string text;
  for (std::string word; file >> word;) text += word + ' ';
  if (std::ssize(text) <= window) throw tl::FileError("'{}': expected a text of more than {} characters", path, window);
  return text;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw tl::ValueError("usage: char_language_model FILE.txt");
  tl::set_seed(1);
  const std::string text = read_text(argv[1]);
  std::string alphabet;
  std::vector<std::int32_t> ids;
  for (const char c : text) {
    if (alphabet.find(c) == std::string::npos) alphabet += c;
    ids.push_back(static_cast<std::int32_t>(alphabet.find(c)));
  }

  // The targets are the inputs, one character later.
  const std::int64_t length = (std::ssize(ids) - 1) / window * window;
  const tl::Tensor all = tl::tensor(ids);
  const tl::Tensor x = tl::reshape(tl::slice(all, 0, {0, length}), {-1, window});
  const tl::Tensor y = tl::reshape(tl::slice(all, 0, {1, length + 1}), {-1, window});
  const tl::Model model = language_model(std::ssize(alphabet), false);
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = 0.01}),
                 .loss = tl::losses::SparseCategoricalCrossentropy({.from_logits = true})});
  const std::vector<double> losses = model.fit(x, y, {.batch_size = 16, .epochs = 20, .verbose = 0}).at("loss");
  fmt::print("The loss went from {:.2f} to {:.2f} nats a character\n", losses.front(), losses.back());

  // The writer reads the prompt at once, and from then on only what it wrote last: its state holds the rest.
  const tl::Model writer = language_model(std::ssize(alphabet), true);
  writer.set_weights(model.get_weights());
  std::vector<std::int32_t> written(ids.begin(), ids.begin() + window / 2);
  tl::Tensor scores = writer.predict_on_batch(tl::expand_dims(tl::tensor(written), 0))[0][-1];
  for (int count = 0; count < 300; ++count) {
    constexpr double temperature = 0.5;
    const tl::Tensor gumbel = -tl::log(-tl::log(tl::random::uniform(scores.shape())));
    written.push_back(tl::argmax(scores / temperature + gumbel).item<std::int32_t>());
    scores = writer.predict_on_batch(tl::tensor({written.back()}, {1, 1}))[0][-1];
  }
  for (const std::int32_t id : written) fmt::print("{}", alphabet[static_cast<std::size_t>(id)]);
  fmt::print("\n");

  // Step by step, the writer ends where the first model does on the whole text.
  const tl::Tensor at_once = model.predict_on_batch(tl::expand_dims(tl::tensor(written), 0))[0][-1];
  const bool agree = tl::max(tl::abs(scores - at_once)).item<double>() < 1e-2;
  return agree && losses.back() < losses.front() / 2 ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
