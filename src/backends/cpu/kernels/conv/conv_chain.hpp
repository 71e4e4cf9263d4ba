// A depthwise convolution together with the convolution before it, the pointwise one after it, or both, as in an
// inverted-residual block. It takes a few lines at a time through all of them, so that the wide images between them are
// never written out. No size of a shape is 0.
#pragma once
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "backends/cpu/kernels/conv/conv_shape.hpp"
#include "backends/cpu/kernels/gemm/epilogue.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::kernels {

class ConvChain {
 public:
  static constexpr std::size_t most_stages = 3;

  struct Operands {
    const float* filter = nullptr;  ///< From `pack_filter`, unless the stage is the depthwise one.
    Epilogue epilogue{};
  };

  [[nodiscard]] static bool can_centre(const ConvShape& depthwise);
  [[nodiscard]] static bool can_lead(const ConvShape& shape);
  [[nodiscard]] static bool can_follow(const ConvShape& shape) { return shape.is_pointwise(); }

  /// The shapes' batch size does not matter. The lines in flight take about `cache_bytes`, or more if one line does.
  ConvChain(const std::optional<ConvShape>& leader, const ConvShape& depthwise,
            const std::optional<ConvShape>& follower, std::int64_t cache_bytes);

  [[nodiscard]] std::int64_t scratch_bytes(Workers workers) const { return workers.count() * shard_bytes_; }
  /// What a stage other than the last takes of one worker's scratch.
  [[nodiscard]] std::int64_t output_bytes(std::size_t stage) const;

  /// Unless `times` is empty, adds to it the ticks that the first worker spends in each stage but the last.
  void run(std::int64_t batch, const float* x, std::span<const Operands> stages, float* y, std::byte* scratch,
           Workers workers, std::span<std::uint64_t> times) const;

 private:
  class Shard;

  [[nodiscard]] std::int64_t input_line_floats() const { return depthwise_.axes[2].input * depthwise_.channels; }
  [[nodiscard]] std::int64_t output_line_floats() const { return depthwise_.axes[2].output * depthwise_.channels; }

  std::optional<ConvShape> leader_;
  ConvShape depthwise_;
  std::optional<ConvShape> follower_;
  std::int64_t band_lines_ = 1;  ///< Of the depthwise output.
  std::int64_t ring_lines_ = 0;  ///< Of its input.
  std::int64_t ring_bytes_ = 0;
  std::int64_t band_bytes_ = 0;
  std::int64_t shard_bytes_ = 0;
};

}  // namespace tinyml::kernels
