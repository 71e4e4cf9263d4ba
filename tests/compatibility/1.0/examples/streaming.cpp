// Streams a signal through a causal convolution and an LSTM block by block, as an audio callback would, and gets what
// the whole signal gives at once.
#include <algorithm>
#include <cmath>
#include <span>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;

int main() {
  constexpr std::size_t block = 64;
  constexpr std::size_t length = 100 * block;
  tl::set_seed(1);
  const tl::Sequential model(
      tl::Input({.shape = {tl::open_dim, 1}}),
      tl::layers::Conv1D({.filters = 8, .kernel_size = 5, .padding = tl::Padding::causal, .dilation_rate = 2}),
      tl::layers::LSTM({.units = 16, .return_sequences = true}), tl::layers::Dense({.units = 1}));

  std::vector<float> signal(length);
  for (std::size_t t = 0; t < length; ++t) signal[t] = std::sin(2e-5f * static_cast<float>(t * t));
  const std::vector<float> whole = model.predict(tl::tensor(signal, {1, length, 1})).to_vector<float>();

  // Made ahead, on any thread. From here on nothing allocates, locks or throws.
  tl::Runner runner(model, {1, block, 1}, {.streaming = true});
  for (std::size_t start = 0; start < length; start += block) {
    const std::span<float> samples = std::span(signal).subspan(start, block);
    if (runner.run(samples, samples) != tl::RunStatus::ok) {
      fmt::print(stderr, "{}\n", runner.error());
      return 1;
    }
  }

  float difference = 0;
  for (std::size_t t = 0; t < length; ++t) difference = std::max(difference, std::abs(signal[t] - whole[t]));
  fmt::print("{} blocks of {} samples differ from the whole signal by at most {:.1e}\n", length / block, block,
             difference);
  return difference < 1e-5f ? 0 : 1;
}
