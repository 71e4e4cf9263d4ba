// A copied patch has the groups one after another, and each is laid out as a column of its filter.
#include "backends/cpu/kernels/conv/conv_gathered.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/cpu/kernels/conv/conv_patches.hpp"
#include "backends/cpu/kernels/conv/convolution.hpp"
#include "backends/cpu/kernels/gemm/pack.hpp"
#include "backends/cpu/kernels/gemm/row_sweeps.hpp"

namespace tinyml::kernels {
namespace {

using Pixels = std::span<const std::int64_t>;

std::int64_t patch_floats(const ConvShape& shape) { return shape.taps() * shape.channels; }

/// Calls `visit(offset in the patches, offset in the input)` for a group's channels at each tap that is not padding.
template <typename Visitor>
void for_present_taps(const ConvShape& shape, Pixels pixels, const Visitor& visit) {
  const auto& [depth, height, width] = shape.axes;
  std::int64_t patch = 0;
  for (std::int64_t rest : pixels) {
    std::array<std::int64_t, 3> origin{};
    std::array<IndexRange, 3> taps{};
    for (std::size_t i = 3; i-- > 0;) {
      const ConvAxis& axis = shape.axes[i];
      origin[i] = rest % axis.output * axis.stride - axis.pad_before;
      taps[i] = steps_inside(origin[i], axis.dilation, axis.window, axis.input);
      rest /= axis.output;
    }
    for (std::int64_t z = taps[0].begin; z < taps[0].end; ++z) {
      const std::int64_t plane = rest * depth.input + origin[0] + z * depth.dilation;
      for (std::int64_t y = taps[1].begin; y < taps[1].end; ++y) {
        const std::int64_t line = plane * height.input + origin[1] + y * height.dilation;
        for (std::int64_t x = taps[2].begin; x < taps[2].end; ++x) {
          const std::int64_t tap = (z * height.window + y) * width.window + x;
          const std::int64_t input = (line * width.input + origin[2] + x * width.dilation) * shape.channels;
          for (std::int64_t group = 0; group < shape.groups; ++group) {
            visit(patch + (group * shape.taps() + tap) * shape.group_channels(),
                  input + group * shape.group_channels());
          }
        }
      }
    }
    patch += patch_floats(shape);
  }
}

void gather_patches(const ConvShape& shape, const float* x, Pixels pixels, float* patches) {
  const std::int64_t channels = shape.group_channels();
  std::fill_n(patches, std::ssize(pixels) * patch_floats(shape), 0.0f);
  for_present_taps(shape, pixels,
                   [&](std::int64_t to, std::int64_t from) { std::copy_n(x + from, channels, patches + to); });
}

template <typename Visitor>
void for_pixel_runs(IndexRange pixels, const Visitor& visit) {
  std::array<std::int64_t, gathered_pixels> run{};
  for (std::int64_t first = pixels.begin; first < pixels.end; first += gathered_pixels) {
    std::iota(run.begin(), run.end(), first);
    visit(Pixels(run).first(static_cast<std::size_t>(std::min(gathered_pixels, pixels.end - first))));
  }
}

/// The scratch memory: a packed filter, and for each shard its patches and a packed panel of the output's gradient.
class GatheredMemory {
 public:
  GatheredMemory(const ConvShape& shape, std::byte* scratch, Workers workers)
      : patch_floats_(gathered_floats(shape)),
        shard_floats_(patch_floats_ + gathered_pixels * round_up(shape.group_filters(), 16)),
        cursor_(scratch),
        filter_(cursor_.take<float>(shape.groups * std::max(shape.patch_size() * round_up(shape.group_filters(), 16),
                                                            round_up(shape.patch_size(), 16) * shape.group_filters()))),
        shards_(cursor_.take<float>(workers.count() * shard_floats_)) {}

  [[nodiscard]] std::int64_t bytes() const { return cursor_.bytes(); }
  [[nodiscard]] float* filter() const { return filter_; }
  [[nodiscard]] float* patches(int shard) const { return shards_ + shard * shard_floats_; }
  [[nodiscard]] float* gradients(int shard) const { return patches(shard) + patch_floats_; }

 private:
  std::int64_t patch_floats_;
  std::int64_t shard_floats_;
  ScratchCursor cursor_;
  float* filter_;
  float* shards_;
};

Matrix group_columns(const ConvShape& shape, const float* matrix, std::int64_t group) {
  return Matrix{matrix, shape.filters}.from(0, group * shape.group_filters());
}

}  // namespace

void convolve_pixels(const ConvShape& shape, const float* x, Pixels pixels, const float* packed_filter, float* y,
                     const Epilogue& epilogue, float* patches) {
  gather_patches(shape, x, pixels, patches);
  std::array<std::int64_t, gathered_pixels> offsets{};
  std::ranges::transform(pixels, offsets.begin(), [&](std::int64_t pixel) { return pixel * shape.filters; });
  const Panels panels(shape.group_filters(), tile_shape());
  for (std::int64_t group = 0; group < shape.groups; ++group) {
    for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
      const std::int64_t column = group * shape.group_filters() + panels.start(panel);
      multiply_panel({.rows = std::ssize(pixels),
                      .columns = panels.width(panel),
                      .depth = shape.patch_size(),
                      .a = patches + group * shape.patch_size(),
                      .a_rows = {.stride = patch_floats(shape)},
                      .b = packed_filter + (group * panels.padded_columns() + panels.start(panel)) * shape.patch_size(),
                      .b_step = panels.padded_width(panel),
                      .c = y + column,
                      .c_rows = {offsets.data()},
                      .epilogue = epilogue.from(column, column)});
    }
  }
}

bool has_scattered_patches(const ConvShape& shape) {
  // For about as many outputs as share one padded copy.
  constexpr std::int64_t most_outputs = 1024;
  std::int64_t outputs = 1;
  double copied = 1;
  for (auto axis = shape.axes.rbegin(); axis != shape.axes.rend(); ++axis) {
    const std::int64_t along = std::min(most_outputs / outputs, axis->output);
    outputs *= along;
    copied *= static_cast<double>(axis->reach(along));
  }
  return shape.is_padded() && copied > 8 * static_cast<double>(outputs * shape.taps());
}

std::int64_t gathered_scratch_bytes(const ConvShape& shape, Workers workers) {
  return GatheredMemory(shape, nullptr, workers).bytes();
}

void convolve_gathered(const ConvShape& shape, const float* x, const float* filter, float* y, const Epilogue& epilogue,
                       std::byte* scratch, Workers workers) {
  const GatheredMemory memory(shape, scratch, workers);
  const Panels panels(shape.group_filters(), tile_shape());
  for (std::int64_t group = 0; group < shape.groups; ++group) {
    pack_matrix(group_columns(shape, filter, group), shape.patch_size(), panels,
                memory.filter() + group * shape.patch_size() * panels.padded_columns(), workers);
  }
  const std::int64_t pixels = shape.batch * shape.output_pixels();
  const int shards = workers.shards_for(conv_nanoseconds(shape), pixels);
  workers.run(shards, [&](int shard) {
    for_pixel_runs(detail::shard_range(pixels, shard, shards), [&](Pixels run) {
      convolve_pixels(shape, x, run, memory.filter(), y, epilogue, memory.patches(shard));
    });
  });
}

void gathered_input_gradient(const ConvShape& shape, const float* dy, const float* filter, const float* gate, float* dx,
                             std::byte* scratch, Workers workers) {
  const GatheredMemory memory(shape, scratch, workers);
  const Panels panels(shape.patch_size(), tile_shape());
  const auto packed = [&](std::int64_t group, std::int64_t panel) {
    return memory.filter() + (group * panels.padded_columns() + panels.start(panel)) * shape.group_filters();
  };
  for (std::int64_t group = 0; group < shape.groups; ++group) {
    pack_matrix(group_columns(shape, filter, group).transposed(), shape.group_filters(), panels, packed(group, 0),
                workers);
  }
  const auto add_run = [&](Pixels run, float* patches) {
    for (std::int64_t group = 0; group < shape.groups; ++group) {
      for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
        multiply_panel({.rows = std::ssize(run),
                        .columns = panels.width(panel),
                        .depth = shape.group_filters(),
                        .a = group_columns(shape, dy, group).from(run.front(), 0).data,
                        .a_rows = {.stride = shape.filters},
                        .b = packed(group, panel),
                        .b_step = panels.padded_width(panel),
                        .c = patches + group * shape.patch_size() + panels.start(panel),
                        .c_rows = {.stride = patch_floats(shape)}});
      }
    }
    for_present_taps(shape, run, [&](std::int64_t from, std::int64_t to) {
      add_row(patches + from, dx + to, shape.group_channels());
    });
  };
  // Patches overlap, so a shard takes whole images.
  const int shards = workers.shards_for(conv_nanoseconds(shape), shape.batch);
  workers.run(shards, [&](int shard) {
    const IndexRange images = detail::shard_range(shape.batch, shard, shards);
    const std::int64_t first = images.begin * shape.input_pixels() * shape.channels;
    const std::int64_t count = images.size() * shape.input_pixels() * shape.channels;
    std::fill_n(dx + first, count, 0.0f);
    for_pixel_runs({images.begin * shape.output_pixels(), images.end * shape.output_pixels()},
                   [&](Pixels run) { add_run(run, memory.patches(shard)); });
    if (gate != nullptr) copy_gated(dx + first, gate + first, dx + first, count);
  });
}

void gathered_filter_gradient(const ConvShape& shape, const float* x, const float* dy, float* dfilter,
                              std::byte* scratch, Workers workers) {
  const GatheredMemory memory(shape, scratch, workers);
  const Panels panels(shape.group_filters(), tile_shape());
  // A shard takes some of the filter's rows, over all pixels.
  const int shards = workers.shards_for(conv_nanoseconds(shape), shape.patch_size());
  workers.run(shards, [&](int shard) {
    const IndexRange rows = detail::shard_range(shape.patch_size(), shard, shards);
    for_pixel_runs({0, shape.batch * shape.output_pixels()}, [&](Pixels run) {
      gather_patches(shape, x, run, memory.patches(shard));
      for (std::int64_t group = 0; group < shape.groups; ++group) {
        for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
          pack_panels(group_columns(shape, dy, group).from(run.front(), 0), std::ssize(run), panels, {panel, panel + 1},
                      memory.gradients(shard));
          float* const sums =
              dfilter + rows.begin * shape.filters + group * shape.group_filters() + panels.start(panel);
          multiply_panel({.rows = rows.size(),
                          .columns = panels.width(panel),
                          .depth = std::ssize(run),
                          .a = memory.patches(shard) + group * shape.patch_size() + rows.begin,
                          .a_rows = {.stride = 1},
                          .a_step = patch_floats(shape),
                          .b = memory.gradients(shard),
                          .b_step = panels.padded_width(panel),
                          .c = sums,
                          .c_rows = {.stride = shape.filters},
                          .epilogue = {.addend = run.front() == 0 ? nullptr : sums}});
        }
      }
    });
  });
}

}  // namespace tinyml::kernels
