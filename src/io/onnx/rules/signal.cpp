// Fourier transforms, windows and mel filters. A signal's last axis holds one real part, or a real and an imaginary.

#include <limits>

#include "io/onnx/rules/rules.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

bool is_real_signal(const Shape& x) {
  if (x.rank() < 2 || (x.back() != 1 && x.back() != 2))
    throw ShapeError("expected a signal whose last axis has 1 or 2 parts, got {}", x);
  return x.back() == 1;
}

Tensor as_complex(const Tensor& x) {
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()));
  widths.back().after = 1;
  return x.dim(-1) == 1 ? pad(x, widths) : x;
}

bool is_onesided(const NodeCall& call, const Shape& signal, bool otherwise) {
  const bool onesided = call.flag("onesided", otherwise);
  if (!is_real_signal(signal) && onesided && !call.flag("inverse"))
    throw ValueError("a complex signal has no one-sided transform; set onesided to 0");
  return onesided;
}

Values lower_dft(const NodeCall& call) {
  const bool onesided = is_onesided(call, call.value().shape(), false);
  const int rank = call.value().rank();
  const int axis = normalize_axis(
      "DFT", call.has(2) ? call.integer(2) : call.integer("axis", call.node.version < 20 ? 1 : -2), rank);
  if (axis == rank - 1) throw ShapeError("the last axis holds the parts of each number, so it cannot be transformed");
  const std::optional<std::int64_t> length = call.has(1) ? std::optional(call.integer(1)) : std::nullopt;
  Axes swap = all_axes(rank);
  std::swap(swap[axis], swap[rank - 2]);
  const Tensor x = call.value().transposed(swap).tensor();
  if (call.flag("inverse"))
    return Value(onesided ? expand_dims(irfft(as_complex(x), length), -1) : ifft(as_complex(x), length), swap);
  return Value(onesided ? rfft(squeeze(x, -1), length) : fft(as_complex(x), length), swap);
}

Values lower_stft(const NodeCall& call) {
  // PyTorch's TorchScript exporter leaves out the last axis of a real signal.
  const Tensor x = call.value().rank() == 2 ? expand_dims(call.tensor(), 2) : call.tensor();
  const bool onesided = is_onesided(call, x.shape(), true);
  if (x.rank() != 3) throw ShapeError("expected a signal [batch, samples, 1 or 2], got {}", x.shape());
  const Tensor window = call.optional(2);
  const std::int64_t length = call.has(3) ? call.integer(3) : call.has(2) ? window.size() : x.dim(1);
  if (window.defined() && window.shape() != Shape{length})
    throw ShapeError("expected a window of the frame length {}, got {}", length, window.shape());
  if (onesided) return stft(squeeze(x, 2), {.frame_length = length, .frame_step = call.integer(1), .window = window});
  const Tensor frames = unflatten(unfold(x, {length, call.integer(1)}), 2, {length, x.dim(2)});
  return fft(as_complex(window.defined() ? frames * expand_dims(window, 1) : frames));
}

/// A periodic window is a symmetric one without its last entry, also where it has one entry only.
Values lower_cosine_window(const NodeCall& call) {
  const std::int64_t size = call.integer(0);
  if (size < 0 || size > std::numeric_limits<std::int32_t>::max())
    throw ValueError("expected a size of 0 or more and below 2^31, got {}", size);
  const std::int64_t length = size + (call.flag("periodic", true) ? 1 : 0);
  const WindowOptions options{.periodic = false, .dtype = DType::float64};
  const Tensor window = call.node.type == "HannWindow"      ? hann_window(length, options)
                        : call.node.type == "HammingWindow" ? hamming_window(length, options, 25.0 / 46)
                                                            : blackman_window(length, options);
  return cast(slice(window, 0, {0, size}), named_dtype(call, "output_datatype"));
}

Values lower_mel_weight_matrix(const NodeCall& call) {
  const Tensor matrix = mel_weight_matrix(
      {call.integer(0), call.integer(1), call.integer(2), call.reals(3).at(0), call.reals(4).at(0), DType::float64});
  return cast(matrix, named_dtype(call, "output_datatype"));
}

}  // namespace

OpRules signal_rules() {
  return {
      {"BlackmanWindow", lower_cosine_window, "output_datatype periodic", "v"},
      {"DFT", lower_dft, "axis inverse onesided", ".vv"},
      {"HammingWindow", lower_cosine_window, "output_datatype periodic", "v"},
      {"HannWindow", lower_cosine_window, "output_datatype periodic", "v"},
      {"MelWeightMatrix", lower_mel_weight_matrix, "output_datatype", "vvvvv"},
      {"STFT", lower_stft, "onesided", ".vfv"},
  };
}

}  // namespace tinyml::detail::onnx
