// Generates text with a language model from an ONNX file, whose keys and values a Decoder keeps between tokens.
// The model was trained to recite one sentence, and its tokens are ASCII codes.
#include <string>
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) throw tinyml::ValueError("usage: onnx_decoder examples/data/reciter.onnx");
  constexpr std::int64_t capacity = 64;
  tinyml::Decoder decoder(tinyml::load_model(argv[1]), {.capacity = capacity});

  std::string text = "A cache";
  // The first step takes the whole prompt, and each later one the token that was just chosen.
  tinyml::Tensor tokens = tinyml::expand_dims(tinyml::tensor(std::vector<std::int64_t>(text.begin(), text.end())), 0);
  while (!text.ends_with('.') && std::ssize(text) < capacity) {
    const tinyml::Tensor logits = decoder.next(tokens);  // [1, tokens, 128]
    tokens = tinyml::argmax(tinyml::slice(logits, 1, {.start = -1}), -1);
    text += static_cast<char>(tokens.item<int>());
  }
  fmt::print("{}\n", text);
  return text == "A cache keeps the keys and values of the tokens so far." ? 0 : 1;
} catch (const tinyml::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
