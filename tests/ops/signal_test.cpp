// Spectrograms. Known values are PyTorch's, and ONNX Runtime's for the mel filters.
#include "tinyml/ops/signal.hpp"

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("the windows are PyTorch's", "[signal]") {
  CHECK_THAT(hann_window(5), AllClose({5}, {0, 0.345492, 0.904508, 0.904508, 0.345492}));
  CHECK_THAT(hamming_window(4, {.periodic = false}), AllClose({4}, {0.08, 0.77, 0.77, 0.08}));
  CHECK_THAT(blackman_window(5), AllClose({5}, {0, 0.20077, 0.84923, 0.84923, 0.20077}));
  CHECK_THAT(hann_window(1, {.dtype = DType::float64}), AllClose(ones({1}, DType::float64)));
  CHECK_ERROR(hann_window(-1), ValueError, "hann_window", "-1");
}

TEST_CASE("stft gives PyTorch's numbers, and has gradients for the signal and the window", "[signal]") {
  const Tensor x = tensor({1.0F, 2.0F, -1.0F, 0.5F, 3.0F, -2.0F});
  CHECK_THAT(stft(x, {.frame_length = 4, .frame_step = 3, .window = hann_window(4), .center = true}),
             AllClose({3, 3, 2}, {3, 0, -1, 0, -1, 0, 1.5, 0, -0.5, 2, -0.5, 0, 2.25, 0, -3, 1.25, 3.75, 0}));
  check_op([](const Tensor& signal, const Tensor& window) { return stft(signal, {6, 4, 8, window}); },
           {uniform_data({2, 3, 21}), uniform_data({6}, 2)}, {.second_order = true});
  check_in_runner([](const Tensor& signal) { return stft(signal, {6, 4, 8, hann_window(6)}); },
                  {uniform_data({2, 21})});

  CHECK_ERROR(stft(x, {7, 1}), ShapeError, "stft", "frame of 7", "[6]");
  CHECK_ERROR(stft(x, {4, 0}), ValueError, "stft", "frame_step");
  CHECK_ERROR(stft(x, {4, 1, 3}), ValueError, "stft", "fft_length");
  CHECK_ERROR(stft(x, {.frame_length = 4, .frame_step = 1, .window = ones({3})}), ShapeError, "stft", "window");
}

TEST_CASE("a model with stft takes signals of any length", "[signal]") {
  const Tensor samples = Input({.shape = {open_dim}});
  const Model model(samples, stft(samples, {8, 2}));
  const Tensor x = uniform_data({3, 15});
  CHECK_THAT(model.predict(x), AllClose(stft(x, {8, 2})));
  CHECK(model.is_batched());
}

TEST_CASE("the mel filters are ONNX Runtime's, and stay within the spectrum", "[signal]") {
  CHECK_THAT(mel_weight_matrix({2, 16, 8000, 0, 4000}),
             AllClose({9, 2}, {1, 0, 0.5, 0.5, 0, 1, 0, 0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}));
  CHECK_ERROR(mel_weight_matrix({20, 16, 8000, 0, 8000}), ValueError, "mel_weight_matrix", "half of the sample rate");
  CHECK_ERROR(mel_weight_matrix({2, 16, 8000, 300, 100}), ValueError, "rising");
  CHECK_ERROR(mel_weight_matrix({.num_mel_bins = 0}), ValueError, "positive");
}

}  // namespace tinyml::testing
