// Connectionist temporal classification: the loss and the decoders for a model that gives, at each step, the logits of
// the labels and of a blank. A path of classes spells the labels that remain once repeats are merged and blanks
// removed.
//
// Labels and lengths may have any dtype, and lose their fraction.
#pragma once
#include <cstdint>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

struct CtcLossOptions {
  std::int64_t mask_index = 0;  ///< The class of the blank. A negative one counts from the end.
  bool zero_infinity = false;   ///< As in PyTorch: labels that no path spells have the loss 0.
};

/// Minus the log of the probability of all paths that spell the labels: labels `target` [batch, width], logits `output`
/// [batch, steps, classes], and the lengths of both, [batch] -> [batch]. Entries beyond the lengths do not count.
///
/// Labels need a step each, and one more for each that repeats the one before. With fewer, the loss is infinite and its
/// gradient is zero. There is no second derivative. Throws IndexError, when it runs, for a length beyond its axis, and
/// for a label that is the blank or no class.
[[nodiscard]] Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                              const Tensor& output_length, const CtcLossOptions& options = {},
                              const CallSite& site = {});

enum class CtcStrategy : std::uint8_t {
  greedy,       ///< The labels of the most likely path.
  beam_search,  ///< The most likely labels, each with the sum over its paths.
};

struct CtcDecodeOptions {
  CtcStrategy strategy = CtcStrategy::greedy;
  std::int64_t beam_width = 100;  ///< How many label sequences a beam search keeps after each step.
  std::int64_t top_paths = 1;     ///< How many of them it returns.
  bool merge_repeated = true;     ///< If false, greedy decoding only removes blanks. A beam search ignores it.
  std::int64_t mask_index = 0;    ///< The class of the blank. A negative one counts from the end.
};

struct CtcDecoded {
  /// int32 [paths, batch, steps], the best first, padded with -1. Greedy decoding has one path.
  Tensor decoded{};
  /// [batch, paths]. Greedy: minus the sum of the path's logits. Beam search: the log of the labels' probability, which
  /// is minus infinity where fewer sequences are possible than were asked for.
  Tensor scores{};
};

/// Decodes logits [batch, steps, classes] with their lengths [batch]. Throws ValueError for bad options and for a beam
/// search that meets a NaN, and IndexError for a length beyond the steps.
[[nodiscard]] CtcDecoded ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths,
                                    const CtcDecodeOptions& options = {}, const CallSite& site = {});

}  // namespace tinyml
