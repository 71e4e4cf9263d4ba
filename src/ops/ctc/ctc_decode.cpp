// Greedy decoding and prefix beam search for CTC.
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "ops/axis_rules.hpp"
#include "ops/ctc/ctc_inputs.hpp"
#include "ops/elementwise/promotion.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/ctc.hpp"

namespace tinyml {
namespace detail::ctc {
namespace {

/// The most likely label sequences of one sample so far.
class Beam {
 public:
  Beam(std::int64_t width, std::int64_t classes, std::int64_t blank)
      : width_(static_cast<std::size_t>(width)), blank_(blank), labels_(static_cast<std::size_t>(classes)) {
    std::iota(labels_.begin(), labels_.end(), 0);
    labels_.erase(labels_.begin() + blank);
  }

  /// Takes the log-probabilities of one step.
  template <typename T>
  void advance(const T* logs) {
    next_.clear();
    for (const Entry& entry : entries_) {
      const Prefix& prefix = prefixes_[entry.prefix];
      Entry kept{entry.prefix, no_label, entry.total + logs[blank_]};
      if (prefix.label != no_label) {
        const std::size_t parent = prefixes_[prefix.parent].place;
        const double entering = parent == absent ? impossible : before_label(entries_[parent], prefix.label);
        kept.after_label = log_sum<double>(entry.after_label, entering) + logs[prefix.label];
      }
      kept.total = log_sum<double>(kept.after_blank, kept.after_label);
      offer(kept);
    }
    // A label that is further down loses to a full beam of its siblings. One more allows for a repeat among them.
    const auto hopeful = labels_.begin() + static_cast<std::ptrdiff_t>(std::min(labels_.size(), width_ + 1));
    std::partial_sort(labels_.begin(), hopeful, labels_.end(), [&](std::int64_t a, std::int64_t b) {
      return logs[a] > logs[b] || (logs[a] == logs[b] && a < b);
    });
    for (const Entry& entry : entries_) {
      for (auto label = labels_.begin(); label != hopeful && entry.total + logs[*label] > least(); ++label) {
        const auto known = longer_.find({entry.prefix, *label});
        if (known != longer_.end() && prefixes_[known->second].place != absent) continue;
        const double score = before_label(entry, *label) + logs[*label];
        offer({entry.prefix, *label, impossible, score, score});
      }
    }
    settle();
  }

  /// Writes the labels of the sequence of this rank, and returns the log of its probability.
  double write(std::size_t rank, std::int32_t* labels) const {
    if (rank >= entries_.size()) return impossible;
    std::int32_t* end = labels;
    for (std::size_t at = entries_[rank].prefix; at != 0; at = prefixes_[at].parent)
      *end++ = static_cast<std::int32_t>(prefixes_[at].label);
    std::reverse(labels, end);
    return entries_[rank].total;
  }

 private:
  static constexpr std::int64_t no_label = -1;
  static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();

  /// A sequence that has been in the beam. The first is the empty one.
  struct Prefix {
    std::size_t parent = 0;
    std::int64_t label = no_label;
    std::size_t place = 0;  ///< Among the entries.
  };
  /// The logs of the probabilities of a sequence's paths, by how they end.
  struct Entry {
    std::size_t prefix = 0;
    std::int64_t added = no_label;  ///< A label after the prefix, until `settle` makes a prefix of both.
    double after_blank = 0;
    double after_label = impossible;
    double total = 0;
  };

  static bool is_better(const Entry& a, const Entry& b) {
    return a.total > b.total || (a.total == b.total && std::pair(a.prefix, a.added) < std::pair(b.prefix, b.added));
  }
  /// The paths that `label` would make longer: a repeat needs a blank ahead of it.
  [[nodiscard]] double before_label(const Entry& entry, std::int64_t label) const {
    return prefixes_[entry.prefix].label == label ? entry.after_blank : entry.total;
  }
  /// What a sequence must exceed to get in.
  [[nodiscard]] double least() const { return next_.size() < width_ ? impossible : next_.front().total; }

  void offer(const Entry& entry) {
    if (entry.total <= least()) return;
    if (next_.size() == width_) {
      std::ranges::pop_heap(next_, is_better);
      next_.pop_back();
    }
    next_.push_back(entry);
    std::ranges::push_heap(next_, is_better);
  }

  void settle() {
    for (const Entry& entry : entries_) prefixes_[entry.prefix].place = absent;
    std::ranges::sort_heap(next_, is_better);
    std::swap(entries_, next_);
    for (std::size_t place = 0; place < entries_.size(); ++place) {
      Entry& entry = entries_[place];
      if (entry.added != no_label) {
        const auto [known, is_new] = longer_.try_emplace({entry.prefix, entry.added}, prefixes_.size());
        if (is_new) prefixes_.push_back({entry.prefix, entry.added});
        entry.prefix = known->second;
      }
      prefixes_[entry.prefix].place = place;
    }
  }

  std::size_t width_;
  std::int64_t blank_;
  std::vector<std::int64_t> labels_;
  std::vector<Prefix> prefixes_{1};
  std::map<std::pair<std::size_t, std::int64_t>, std::size_t> longer_;  // A prefix and a label -> their prefix.
  std::vector<Entry> entries_{1};                                       // The best first.
  std::vector<Entry> next_;                                             // A heap with the worst on top.
};

/// (logits, lengths) -> (labels, scores). A beam search takes log-probabilities.
struct CtcDecode {
  CtcDecodeOptions options;

  static constexpr std::string_view name = "CTCDecode";
  static constexpr OpTraits traits{.checks_values = true, .no_gradient = true};

  [[nodiscard]] bool greedy() const { return options.strategy == CtcStrategy::greedy; }
  [[nodiscard]] Config attributes() const {
    return Config::object({{"strategy", greedy() ? "greedy" : "beam_search"},
                           {"beam_width", options.beam_width},
                           {"top_paths", options.top_paths},
                           {"merge_repeated", options.merge_repeated},
                           {"mask_index", options.mask_index}});
  }
  [[nodiscard]] SpecList infer(SpecSpan inputs) const {
    const Shape& logits = inputs[0].shape;
    blank_of("ctc_decode", logits, options.mask_index);
    require_lengths("ctc_decode", "sequence_lengths", inputs[1].shape, logits);
    const std::int64_t paths = greedy() ? 1 : options.top_paths;
    return {TensorSpec{DType::int32, {paths, logits[0], logits[1]}}, TensorSpec{inputs[0].dtype, {logits[0], paths}}};
  }
  [[nodiscard]] static AxisRules axis_rules(SpecSpan /*inputs*/) {
    return {AxisRule{.input_axes = {0, 0}, .output_axes = {1, 0}}};
  }
  [[nodiscard]] static Cost cost(SpecSpan inputs, SpecSpan /*outputs*/) { return {inputs[0].size()}; }

  /// A beam search allocates.
  [[nodiscard]] bool has_kernel(SpecSpan /*inputs*/) const { return greedy(); }
  void run(const KernelCall& call) const { reference(call); }
  void reference(const KernelCall& call) const {
    if (call.input().dtype() == DType::float32) return decode<float>(call);
    decode<double>(call);
  }

 private:
  template <typename T>
  void decode(const KernelCall& call) const {
    const Shape& shape = call.input().shape();
    const std::int64_t blank = blank_of("ctc_decode", shape, options.mask_index);
    std::fill_n(call.output(0).data<std::int32_t>(), call.output(0).size(), -1);
    for (std::int64_t sample = 0; sample < shape[0]; ++sample) {
      const std::int64_t steps = length_at("ctc_decode", "the length", call.input(1), sample, shape[1]);
      const T* const logits = call.input().data<T>() + sample * shape[1] * shape[2];
      std::int32_t* const labels = call.output(0).data<std::int32_t>() + sample * shape[1];
      if (greedy()) {
        call.output(1).data<T>()[sample] = static_cast<T>(follow_best(logits, steps, shape[2], blank, labels));
        continue;
      }
      if (std::any_of(logits, logits + steps * shape[2], [](T value) { return std::isnan(value); }))
        throw ValueError("ctc_decode: the probabilities of sample {} have a NaN", sample);
      Beam beam(options.beam_width, shape[2], blank);
      for (std::int64_t step = 0; step < steps; ++step) beam.advance(logits + step * shape[2]);
      for (std::int64_t rank = 0; rank < options.top_paths; ++rank) {
        call.output(1).data<T>()[sample * options.top_paths + rank] =
            static_cast<T>(beam.write(static_cast<std::size_t>(rank), labels + rank * shape[0] * shape[1]));
      }
    }
  }

  template <typename T>
  double follow_best(const T* logits, std::int64_t steps, std::int64_t classes, std::int64_t blank,
                     std::int32_t* labels) const {
    double score = 0;
    std::int64_t previous = blank;
    for (const T* row = logits; row != logits + steps * classes; row += classes) {
      const T* const best = std::max_element(row, row + classes, [](T a, T b) { return a < b || std::isnan(b); });
      const std::int64_t label = best - row;
      if (label != blank && !(options.merge_repeated && label == previous))
        *labels++ = static_cast<std::int32_t>(label);
      previous = label;
      score -= static_cast<double>(*best);
    }
    return score;
  }
};

}  // namespace
}  // namespace detail::ctc

CtcDecoded ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths, const CtcDecodeOptions& options,
                      const CallSite& site) {
  const bool searches = options.strategy == CtcStrategy::beam_search;
  if (searches && (options.top_paths < 1 || options.top_paths > options.beam_width)) {
    throw ValueError("ctc_decode: expected 1 <= top_paths <= beam_width, got top_paths {} and beam_width {}",
                     options.top_paths, options.beam_width);
  }
  const Tensor scores =
      searches && inputs.rank() == 3 ? log_softmax(inputs, -1, site.unnamed()) : detail::as_real(inputs, site);
  const Tensors results = apply(detail::ctc::CtcDecode{options}, {scores, sequence_lengths}, site);
  return {results[0], results[1]};
}

}  // namespace tinyml
