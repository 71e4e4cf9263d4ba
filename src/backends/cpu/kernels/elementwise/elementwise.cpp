// The interpreter of elementwise programs. Each instruction is one vector loop over a block of elements, so the cost of
// interpreting is shared by hundreds of them. Contiguous float32 arrays are read and written where they are; the others
// go through a buffer.
#include "backends/cpu/kernels/elementwise/elementwise.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/elementwise/elementwise.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/elementwise/elementwise_loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace simd {

using ByteTag = hn::Rebind<std::uint8_t, FloatTag>;

// All slots together fit the L1 cache. Each ends with a spare vector, so that loops may write past their count.
constexpr std::int64_t program_floats = 6144;
constexpr std::int64_t longest_block = 1024;
constexpr std::int64_t slot_padding = 16;
static_assert(lanes <= slot_padding);

/// An input as the outputs see it: broadcast, and with axes merged where it can be. The innermost axis comes first.
/// It has no initializers, since a call that is short has no time to clear `max_program_slots` of them.
struct BlockSource {
  const void* data;
  DType dtype;
  int rank;
  std::int64_t sizes[max_rank];
  std::int64_t strides[max_rank];
  std::int64_t period;  ///< If not 0, the input repeats after so many elements, and its slot holds that pattern.
};

void describe_source(const TensorView& input, const Shape& shape, BlockSource& source) {
  source.data = input.pointer;
  source.dtype = input.dtype();
  source.period = 0;
  source.sizes[0] = 1;
  source.strides[0] = 1;
  int rank = 0;
  for (int axis = shape.rank() - 1, own = input.shape().rank() - 1; axis >= 0; --axis, --own) {
    if (shape[axis] == 1) continue;
    const std::int64_t stride = own < 0 || input.shape()[own] == 1 ? 0 : input.strides[own];
    if (rank > 0 && stride == source.strides[rank - 1] * source.sizes[rank - 1]) {
      source.sizes[rank - 1] *= shape[axis];
    } else {
      source.sizes[rank] = shape[axis];
      source.strides[rank++] = stride;
    }
  }
  source.rank = std::max(rank, 1);
}

template <typename T>
HWY_INLINE void copy_run(const T* from, std::int64_t stride, std::int64_t count, float* to) {
  std::int64_t i = 0;
  if (stride == 0) {
    const Floats value = splat(static_cast<float>(*from));
    for (; i < count; i += lanes) store(value, to + i);
    return;
  }
  if (stride == 1) {
    for (; i + lanes <= count; i += lanes) {
      if constexpr (std::is_same_v<T, float>) {
        store(load(from + i), to + i);
      } else if constexpr (std::is_same_v<T, std::uint8_t>) {
        store(hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), hn::LoadU(ByteTag(), from + i))), to + i);
      } else if constexpr (std::is_same_v<T, std::int32_t>) {
        store(hn::ConvertTo(FloatTag(), hn::LoadU(IntTag(), from + i)), to + i);
      } else {
        break;
      }
    }
    if constexpr (std::is_same_v<T, float> && !HWY_MEM_OPS_MIGHT_FAULT) {
      if (i < count) store(load_first(from + i, count - i), to + i);
      return;
    }
  }
  for (; i < count; ++i) to[i] = static_cast<float>(from[i * stride]);
}

template <typename T>
void gather_as(const BlockSource& source, std::int64_t first, std::int64_t count, float* to) {
  const T* data = static_cast<const T*>(source.data);
  const std::int64_t length = source.sizes[0];
  const std::int64_t stride = source.strides[0];
  if (source.rank == 1) return copy_run(data + first * stride, stride, count, to);
  std::int64_t index[max_rank];
  std::int64_t column = first % length;
  std::int64_t row_offset = 0;
  first /= length;
  for (int axis = 1; axis < source.rank; ++axis) {
    index[axis] = first % source.sizes[axis];
    first /= source.sizes[axis];
    row_offset += index[axis] * source.strides[axis];
  }
  while (count > 0) {
    const std::int64_t run = std::min(count, length - column);
    copy_run(data + row_offset + column * stride, stride, run, to);
    to += run;
    count -= run;
    column = 0;
    for (int axis = 1; axis < source.rank; ++axis) {
      row_offset += source.strides[axis];
      if (++index[axis] < source.sizes[axis]) break;
      index[axis] = 0;
      row_offset -= source.strides[axis] * source.sizes[axis];
    }
  }
}

/// Copies the elements [first, first + count), as floats, and may write up to one vector more.
void gather_block(const BlockSource& source, std::int64_t first, std::int64_t count, float* to) {
  switch (source.dtype) {
    case DType::boolean:
    case DType::uint8: return gather_as<std::uint8_t>(source, first, count, to);
    case DType::int32: return gather_as<std::int32_t>(source, first, count, to);
    case DType::int64: return gather_as<std::int64_t>(source, first, count, to);
    case DType::float32: return gather_as<float>(source, first, count, to);
    case DType::float64: return gather_as<double>(source, first, count, to);
  }
}

/// Where the floats of the elements [first, first + count) are, in whole vectors.
HWY_INLINE const float* read_block(const BlockSource& source, std::int64_t first, std::int64_t count, float* slot) {
  if (source.period != 0) return source.period == 1 ? slot : slot + first % source.period;
  if (count % lanes == 0) {
    if (source.strides[0] == 1 && source.dtype == DType::float32) {
      const auto* const data = static_cast<const float*>(source.data);
      if (source.rank == 1) return data + first;
      if (source.rank == 2 && count <= source.sizes[0] && first % source.sizes[0] + count <= source.sizes[0])
        return data + first / source.sizes[0] * source.strides[1] + first % source.sizes[0];
    }
  } else {
    store(splat(0), slot + count / lanes * lanes);
  }
  gather_block(source, first, count, slot);
  return slot;
}

void write_block(const float* values, const OutputView& output, std::int64_t first, std::int64_t count) {
  if (output.dtype() == DType::float32) {
    std::memcpy(output.data<float>() + first, values, static_cast<std::size_t>(count) * sizeof(float));
    return;
  }
  std::uint8_t* to = output.data<std::uint8_t>() + first;
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    hn::StoreU(hn::DemoteTo(ByteTag(), hn::ConvertTo(IntTag(), load(values + i))), ByteTag(), to + i);
  }
  for (; i < count; ++i) to[i] = values[i] == 0 ? 0 : 1;
}

/// A bit for each output that its instruction can write at once: no later instruction may find an input overwritten.
std::uint32_t outputs_written_directly(std::span<const Instruction> program, std::span<const TensorView> inputs,
                                       std::span<const OutputView> outputs) {
  std::uint32_t bits = 0;
  for (const Instruction& instruction : program) {
    if (instruction.output < 0) continue;
    const OutputView& output = outputs[static_cast<std::size_t>(instruction.output)];
    bool overwrites = false;
    for (const TensorView& input : inputs) overwrites = overwrites || input.pointer == output.pointer;
    if (output.dtype() == DType::float32 && (!overwrites || &instruction == &program.back())) {
      bits |= 1U << instruction.output;
    }
  }
  return bits;
}

void interpret(std::span<const Instruction> program, std::span<const TensorView> inputs,
               std::span<const OutputView> outputs, IndexRange range) {
  std::int64_t slots = 0;
  for (const Instruction& instruction : program) slots = std::max<std::int64_t>(slots, instruction.result + 1);
  assert(slots <= max_program_slots);
  const std::int64_t capacity = std::min(longest_block, program_floats / slots / slot_padding * slot_padding);
  const std::int64_t slot_floats = capacity + slot_padding;
  alignas(64) float memory[program_floats + max_program_slots * slot_padding];

  // A scalar, or a short vector that is broadcast over the leading axes, is laid out once for all blocks.
  BlockSource sources[max_program_slots];
  std::int64_t block = capacity;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    BlockSource& source = sources[i];
    describe_source(inputs[i], outputs[0].shape(), source);
    if (range.size() <= capacity || source.strides[source.rank - 1] != 0) continue;
    std::int64_t period = 1;
    for (int axis = 0; axis + 1 < source.rank; ++axis) period *= source.sizes[axis];
    if (period > capacity / 2) continue;
    gather_block(source, 0, capacity, memory + static_cast<std::int64_t>(i) * slot_floats);
    source.period = period;
    block = std::min(block, (capacity - period + 1) / slot_padding * slot_padding);
  }

  const std::uint32_t direct_if_whole = outputs_written_directly(program, inputs, outputs);
  const float* values[max_program_slots];
  for (std::int64_t first = range.begin, count = 0; first < range.end; first += count) {
    // A ragged end is a short block of its own, wholly in buffers.
    count = std::min(block, range.end - first);
    if (count > 4 * lanes) count -= count % lanes;
    const std::int64_t padded = (count + lanes - 1) / lanes * lanes;
    const std::uint32_t direct = count == padded ? direct_if_whole : 0;

    for (std::size_t i = 0; i < inputs.size(); ++i) {
      values[i] = read_block(sources[i], first, count, memory + static_cast<std::int64_t>(i) * slot_floats);
    }
    for (const auto& [function, arguments, result, output] : program) {
      float* to = output >= 0 && (direct >> output & 1U) != 0
                      ? outputs[static_cast<std::size_t>(output)].data<float>() + first
                      : memory + result * slot_floats;
      block_loops[static_cast<std::size_t>(function)](values[arguments[0]], values[arguments[1]], values[arguments[2]],
                                                      to, padded);
      values[result] = to;
    }
    for (const auto& [function, arguments, result, output] : program) {
      if (output < 0 || (direct >> output & 1U) != 0) continue;
      write_block(values[result], outputs[static_cast<std::size_t>(output)], first, count);
    }
  }
}

}  // namespace simd

void interpret_range(std::span<const Instruction> program, std::span<const TensorView> inputs,
                     std::span<const OutputView> outputs, IndexRange range) {
  simd::interpret(program, inputs, outputs, range);
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(interpret_range);

void run_program(std::span<const Instruction> program, std::span<const TensorView> inputs,
                 std::span<const OutputView> outputs, Workers workers) {
  double nanoseconds = 0.05 * static_cast<double>(inputs.size() + outputs.size());
  for (const Instruction& instruction : program) nanoseconds += nanoseconds_per_element(instruction.function);
  workers.for_ranges(
      outputs[0].size(), nanoseconds,
      [&](IndexRange range) { TINYML_DISPATCH(interpret_range)(program, inputs, outputs, range); }, 64);
}

}  // namespace tinyml::kernels
#endif
