#include "backends/cpu/kernels/conv/conv_chain.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/conv/depthwise_lines.hpp"
#include "backends/cpu/kernels/gemm/gemm.hpp"
#include "platform/clock.hpp"

namespace tinyml::kernels {
namespace {

constexpr std::int64_t tallest_window = 8;

std::int64_t whole_line_bytes(std::int64_t floats) { return round_up(floats, 16) * std::int64_t{sizeof(float)}; }

bool is_flat(const ConvShape& shape) { return shape.axes[0].input == 1 && shape.axes[0].is_pointwise(); }

/// The part of one image's convolution that gives some lines of its output, and the first input line that it reads.
std::pair<ConvShape, std::int64_t> band_of(ConvShape shape, IndexRange lines) {
  ConvAxis& height = shape.axes[1];
  const std::int64_t top = lines.begin * height.stride - height.pad_before;
  const std::int64_t first = std::max<std::int64_t>(top, 0);
  shape.batch = 1;
  height.input = std::min(height.input, top + height.reach(lines.size())) - first;
  height.output = lines.size();
  height.pad_before = first - top;
  return {shape, first};
}

}  // namespace

/// One worker's lines. The leader writes into a ring, where the lines that the next band shares stay in place.
class ConvChain::Shard {
 public:
  Shard(const ConvChain& chain, std::span<const Operands> stages, std::byte* memory, std::span<std::uint64_t> times)
      : chain_(chain),
        height_(chain.depthwise_.axes[1]),
        stages_(stages),
        ring_(reinterpret_cast<float*>(memory)),
        band_(reinterpret_cast<float*>(memory + chain.ring_bytes_)),
        leader_scratch_(memory + chain.ring_bytes_ + chain.band_bytes_),
        times_(times) {}

  void run(std::int64_t image, IndexRange lines, const float* x, float* y) const {
    const std::size_t centre = chain_.leader_ ? 1 : 0;
    const std::int64_t bands = divide_up(lines.size(), chain_.band_lines_);
    std::int64_t made = 0;
    for (std::int64_t index = 0; index < bands; ++index) {
      const IndexRange band{lines.begin + lines.size() * index / bands,
                            lines.begin + lines.size() * (index + 1) / bands};
      const std::int64_t first_line = image * height_.output + band.begin;
      if (chain_.leader_) {
        const std::int64_t top = band.begin * height_.stride - height_.pad_before;
        const IndexRange needed{std::max(made, top), std::min(top + height_.reach(band.size()), height_.input)};
        timed(0, [&] { lead(image, needed, x); });
        made = std::max(made, needed.end);
      }
      timed(centre, [&] {
        filter_lines(band, chain_.leader_ ? ring_ : x + image * height_.input * chain_.input_line_floats(),
                     stages_[centre], chain_.follower_ ? band_ : y + first_line * chain_.output_line_floats());
      });
      if (chain_.follower_) follow(first_line, band.size(), y);
    }
  }

 private:
  template <typename Work>
  void timed(std::size_t stage, const Work& work) const {
    if (stage >= times_.size()) return work();
    const std::uint64_t start = detail::read_ticks();
    work();
    times_[stage] += detail::read_ticks() - start;
  }

  void lead(std::int64_t image, IndexRange lines, const float* x) const {
    const ConvShape& whole = *chain_.leader_;
    const std::int64_t line_floats = chain_.input_line_floats();
    while (lines.size() > 0) {
      const std::int64_t slot = lines.begin % chain_.ring_lines_;
      const std::int64_t count = std::min(lines.size(), chain_.ring_lines_ - slot);
      const auto [shape, first] = band_of(whole, {lines.begin, lines.begin + count});
      convolve(shape, x + (image * whole.axes[1].input + first) * whole.axes[2].input * whole.channels,
               stages_.front().filter, true, ring_ + slot * line_floats,
               stages_.front().epilogue.from((image * height_.input + lines.begin) * line_floats, 0), leader_scratch_,
               Workers());
      lines.begin += count;
    }
  }

  void filter_lines(IndexRange lines, const float* source, const Operands& operands, float* target) const {
    const ConvShape& shape = chain_.depthwise_;
    std::array<WindowRow, tallest_window> rows{};
    for (std::int64_t line = lines.begin; line < lines.end; ++line, target += chain_.output_line_floats()) {
      const std::int64_t top = line * height_.stride - height_.pad_before;
      const IndexRange taps = steps_inside(top, height_.dilation, height_.window, height_.input);
      std::size_t count = 0;
      for (std::int64_t tap = taps.begin; tap < taps.end; ++tap) {
        const std::int64_t slot = (top + tap * height_.dilation) % chain_.ring_lines_;
        rows[count++] = {slot * chain_.input_line_floats(), tap * shape.axes[2].window * shape.channels};
      }
      depthwise_line({shape.axes[2], shape.channels, {rows.data(), count}}, source, operands.filter, target,
                     operands.epilogue);
    }
  }

  void follow(std::int64_t first_line, std::int64_t lines, float* y) const {
    const ConvShape& shape = *chain_.follower_;
    const std::int64_t offset = first_line * shape.axes[2].output * shape.filters;
    gemm({{lines * shape.axes[2].output, shape.channels, shape.filters},
          {band_, shape.channels},
          {stages_.back().filter},
          true,
          y + offset,
          stages_.back().epilogue.from(offset, 0)},
         nullptr, Workers());
  }

  const ConvChain& chain_;
  const ConvAxis& height_;
  std::span<const Operands> stages_;
  float* ring_;
  float* band_;
  std::byte* leader_scratch_;
  std::span<std::uint64_t> times_;
};

bool ConvChain::can_centre(const ConvShape& depthwise) {
  return is_flat(depthwise) && depthwise.axes[1].window <= tallest_window;
}

bool ConvChain::can_lead(const ConvShape& shape) {
  // Every band must read some input, and must want its filter packed as the whole does.
  const ConvAxis& height = shape.axes[1];
  const std::int64_t pad_after = height.reach(height.output) - height.pad_before - height.input;
  return shape.is_pointwise() ||
         (is_flat(shape) && height.window > 1 && std::max(height.pad_before, pad_after) < height.reach(1));
}

ConvChain::ConvChain(const std::optional<ConvShape>& leader, const ConvShape& depthwise,
                     const std::optional<ConvShape>& follower, std::int64_t cache_bytes)
    : leader_(leader), depthwise_(depthwise), follower_(follower) {
  const ConvAxis& height = depthwise.axes[1];
  const auto bytes_for = [&](std::int64_t lines) {
    return whole_line_bytes(height.reach(lines) * input_line_floats() + lines * output_line_floats());
  };
  while (band_lines_ < height.output && bytes_for(band_lines_ + 1) <= cache_bytes) ++band_lines_;
  // Without a leader the input is read where it lies, as a ring that never wraps.
  ring_lines_ = leader ? std::min(height.reach(band_lines_), height.input) : height.input;
  ring_bytes_ = leader ? whole_line_bytes(ring_lines_ * input_line_floats()) : 0;
  band_bytes_ = follower ? whole_line_bytes(band_lines_ * output_line_floats()) : 0;
  std::int64_t leader_bytes = 0;
  for (std::int64_t lines = 1; leader && !leader->is_pointwise() && lines <= ring_lines_; ++lines) {
    // A band in the middle of the image may have no padding, and one at its edge may have some.
    ConvShape band = band_of(*leader, {0, lines}).first;
    band.axes[1].input = band.axes[1].reach(lines);
    for (const std::int64_t pad : {0, 1}) {
      band.axes[1].pad_before = pad;
      leader_bytes = std::max(leader_bytes, convolve_scratch_bytes(band, true, Workers()));
    }
  }
  shard_bytes_ = ring_bytes_ + band_bytes_ + leader_bytes;
}

std::int64_t ConvChain::output_bytes(std::size_t stage) const {
  return leader_ && stage == 0 ? shard_bytes_ - band_bytes_ : band_bytes_;
}

void ConvChain::run(std::int64_t batch, const float* x, std::span<const Operands> stages, float* y, std::byte* scratch,
                    Workers workers, std::span<std::uint64_t> times) const {
  const std::int64_t image_lines = depthwise_.axes[1].output;
  const auto shards = static_cast<int>(std::min<std::int64_t>(workers.count(), batch * image_lines));
  workers.run(shards, [&](int index) {
    const Shard shard(*this, stages, scratch + index * shard_bytes_, times.first(index == 0 ? times.size() : 0));
    const IndexRange share = detail::shard_range(batch * image_lines, index, shards);
    for (std::int64_t image = share.begin / image_lines; image * image_lines < share.end; ++image) {
      const std::int64_t start = image * image_lines;
      shard.run(image, {std::max(share.begin, start) - start, std::min(share.end - start, image_lines)}, x, y);
    }
  });
}

}  // namespace tinyml::kernels
