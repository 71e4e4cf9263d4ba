// A panel of queries meets the keys one block at a time. Softmax is rescaled as larger scores turn up (Milakov and
// Gimelshein, 2018), and the gradient computes the scores again (Dao et al., 2022).
#include "backends/cpu/kernels/attention/attention.hpp"

#include <limits>
#include <numbers>

#include "backends/cpu/kernels/arrays/energies.hpp"
#include "backends/cpu/kernels/attention/attention_plan.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/kernels/attention/attention.cpp"
#include "backends/cpu/kernels/simd/foreach_target.hpp"

#include "backends/cpu/kernels/attention/attention_blocks.hpp"

HWY_BEFORE_NAMESPACE();
namespace tinyml::kernels::HWY_NAMESPACE {
namespace attention_blocks {

static_assert(pitch <= AttentionMemory::widest_panel);

/// One head of keys and values of one example, and the queries that share it.
class KeyHead {
 public:
  KeyHead(const AttentionProblem& problem, const AttentionMemory& memory, std::int64_t index)
      : problem_(problem),
        sizes_(problem.sizes),
        memory_(memory),
        example_(index / sizes_.key_heads),
        key_head_(index % sizes_.key_heads),
        key_pitch_(round_up(sizes_.key_width, lanes)),
        value_pitch_(round_up(sizes_.value_width, lanes)) {
    // Keys that a mask hides from all the queries, such as padding, are left out.
    const AttentionMask& mask = problem.mask;
    const bool by_key =
        mask.data != nullptr && mask.query_stride == 0 && (mask.head_stride == 0 || sizes_.group() == 1);
    const std::uint8_t* const wanted = by_key ? mask_of(key_head_) : nullptr;
    masks_scores_ = mask.data != nullptr && !by_key;
    const IndexRange reach = problem.keys_in_reach();
    for (std::int64_t j = reach.begin; j < reach.end; ++j) {
      if (!by_key || wanted[j] != 0) memory_.positions[count_++] = j;
    }
  }

  void forward(const AttentionResults& results, int part, int parts) {
    pack_keys();
    // A hidden key has a weight of 0, which does not hide NaN or infinity. Those go apart from the product.
    not_finite_ = hides_packed_keys() && !surely_finite(memory_.values, count_ * value_pitch_);
    if (not_finite_)
      std::transform(memory_.values, memory_.values + count_ * value_pitch_, memory_.values, finite_or_zero);
    for_panels(part, parts, [&] { forward_panel(results); });
  }

  /// Leaves the gradients of the keys and values in the shard's memory.
  void backward(const AttentionGradients& gradients, int part, int parts) {
    pack_keys();
    not_finite_ = hides_packed_keys() && !(surely_finite(memory_.keys, count_ * key_pitch_) &&
                                           surely_finite(memory_.values, count_ * value_pitch_));
    std::fill_n(memory_.key_gradients, count_ * key_pitch_, 0.0f);
    std::fill_n(memory_.value_gradients, count_ * value_pitch_, 0.0f);
    for_panels(part, parts, [&] { backward_panel(gradients); });
  }

  void add_key_gradients(const AttentionMemory& other) const {
    const auto add = [](const float* from, float* to, std::int64_t count) HWY_ATTR {
      for (std::int64_t i = 0; i < count; i += lanes) store(hn::Add(load(from + i), load(to + i)), to + i);
    };
    add(other.key_gradients, memory_.key_gradients, count_ * key_pitch_);
    add(other.value_gradients, memory_.value_gradients, count_ * value_pitch_);
  }

  void store_key_gradients(const AttentionGradients& gradients) const {
    for (std::int64_t j = 0, packed = 0; j < sizes_.keys; ++j) {
      float* const of_key = gradients.of_key + key_row(j) * sizes_.key_width;
      float* const of_value = gradients.of_value + key_row(j) * sizes_.value_width;
      if (packed < count_ && memory_.positions[packed] == j) {
        copy_unpadded(memory_.key_gradients + packed * key_pitch_, sizes_.key_width, problem_.scale, of_key);
        copy_unpadded(memory_.value_gradients + packed * value_pitch_, sizes_.value_width, 1, of_value);
        ++packed;
      } else {
        std::fill_n(of_key, sizes_.key_width, 0.0f);
        std::fill_n(of_value, sizes_.value_width, 0.0f);
      }
    }
  }

 private:
  [[nodiscard]] bool drops() const { return problem_.dropout.rate > 0; }
  /// No panel is wider than `pitch`. Stating it here lets the compiler see that a panel's arrays are large enough.
  [[nodiscard]] std::int64_t panel_queries() const { return std::min(queries_.size(), pitch); }
  [[nodiscard]] std::int64_t key_row(std::int64_t j) const {
    return (example_ * sizes_.keys + j) * sizes_.key_heads + key_head_;
  }
  [[nodiscard]] std::int64_t query_row() const {
    return (example_ * sizes_.queries + queries_.begin) * sizes_.heads + head_;
  }
  [[nodiscard]] std::int64_t statistics_offset() const {
    return (example_ * sizes_.heads + head_) * sizes_.queries + queries_.begin;
  }
  [[nodiscard]] const std::uint8_t* mask_of(std::int64_t head) const {
    return problem_.mask.data + example_ * problem_.mask.batch_stride + head * problem_.mask.head_stride;
  }

  [[nodiscard]] bool hides_packed_keys() const {
    return masks_scores_ || problem_.before < sizes_.queries - 1 || problem_.after < sizes_.keys - 1;
  }

  /// Calls `visit(i)` for each query of the panel that sees a packed key.
  template <typename Visitor>
  void for_viewers(std::int64_t key, const Visitor& visit) const {
    const std::int64_t position = memory_.positions[key];
    const std::int64_t end = std::min(position + problem_.before + 1, queries_.end);
    for (std::int64_t query = std::max(position - problem_.after, queries_.begin); query < end; ++query) {
      if (!masks_scores_ || mask_of(head_)[query * problem_.mask.query_stride + position] != 0)
        visit(query - queries_.begin);
    }
  }

  void pack_keys() const {
    for (std::int64_t j = 0; j < count_; ++j) {
      const std::int64_t row = key_row(memory_.positions[j]);
      copy_padded(problem_.key + row * sizes_.key_width, sizes_.key_width, 1, memory_.keys + j * key_pitch_);
      copy_padded(problem_.value + row * sizes_.value_width, sizes_.value_width, 1, memory_.values + j * value_pitch_);
    }
  }

  /// Visits every `parts`-th panel, which shares causal attention out evenly.
  template <typename Visitor>
  void for_panels(int part, int parts, const Visitor& visit) {
    const Panels panels(sizes_.queries, {lanes, most_vectors});
    std::int64_t turn = 0;
    for (head_ = key_head_ * sizes_.group(); head_ < (key_head_ + 1) * sizes_.group(); ++head_) {
      const RandomWords seeds = drops() ? problem_.dropout.seeds(example_ * sizes_.heads + head_) : RandomWords{};
      for (std::int64_t j = 0; drops() && j < count_; ++j) {
        memory_.key_words[j] = AttentionDropout::word(seeds[1], memory_.positions[j]);
      }
      for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
        if (turn++ % parts != part) continue;
        queries_ = {panels.start(panel), panels.start(panel) + panels.width(panel)};
        columns_ = panels.padded_width(panel);
        for (std::int64_t i = 0; drops() && i < columns_; ++i) {
          query_words_[i] = AttentionDropout::word(seeds[0], queries_.begin + i);
        }
        visit();
      }
    }
  }

  /// Visits the packed keys that some query of the panel is near enough to see.
  template <typename Visitor>
  void for_blocks(std::int64_t block_keys, const Visitor& visit) const {
    const auto first_from = [&](std::int64_t position) {
      return std::lower_bound(memory_.positions, memory_.positions + count_, position) - memory_.positions;
    };
    const std::int64_t end = first_from(queries_.end + problem_.after);
    for (std::int64_t j = first_from(queries_.begin - problem_.before); j < end; j += block_keys) {
      visit(IndexRange{j, std::min(j + block_keys, end)});
    }
  }

  /// The panel's rows of a tensor [batch, queries, heads, width], as columns.
  Block load_columns(const float* tensor, std::int64_t width, float* memory) const {
    const Block block{memory, width, columns_};
    for (std::int64_t c = 0; queries_.size() < columns_ && c < width; ++c)
      store(splat(0), block.row(c) + columns_ - lanes);
    transpose(tensor + query_row() * width, sizes_.heads * width, queries_.size(), width, memory, pitch);
    return block;
  }

  void store_columns(const Block& block, float* tensor) const {
    transpose(block.data, pitch, block.rows, queries_.size(), tensor + query_row() * block.rows,
              sizes_.heads * block.rows);
  }

  Block zeroed(float* memory, std::int64_t rows) const {
    std::fill_n(memory, rows * pitch, 0.0f);
    return {memory, rows, columns_};
  }

  void load_queries() const {
    const Block queries = load_columns(problem_.query, sizes_.key_width, memory_.query_columns);
    const Floats scale = splat(problem_.scale * std::numbers::log2e_v<float>);
    for (std::int64_t column = 0; column < columns_; column += lanes) scale_column(queries, column, scale);
  }

  /// Over ln 2, and minus infinity where a key is hidden.
  [[nodiscard]] Block scores(IndexRange keys) const {
    const Block block{memory_.weights, keys.size(), columns_};
    multiply({.rows = keys.size(),
              .columns = columns_,
              .depth = sizes_.key_width,
              .a = memory_.keys + keys.begin * key_pitch_,
              .a_pitch = key_pitch_,
              .b = memory_.query_columns,
              .c = block.data});
    if (masks_scores_) {
      const std::int64_t stride = problem_.mask.query_stride;
      // With such a mask, the packed keys follow one another.
      hide_masked(block, mask_of(head_) + queries_.begin * stride + memory_.positions[keys.begin], stride,
                  queries_.size());
    }
    const auto first_column = [&](std::int64_t j) { return memory_.positions[j] - queries_.begin - problem_.after; };
    const auto last_column = [&](std::int64_t j) { return memory_.positions[j] - queries_.begin + problem_.before; };
    for (std::int64_t j = keys.begin; j < keys.end && last_column(j) < queries_.size() - 1; ++j) {
      hide_outside(block.row(j - keys.begin), columns_, first_column(j), last_column(j));
    }
    for (std::int64_t j = keys.end - 1; j >= keys.begin && first_column(j) > 0; --j) {
      hide_outside(block.row(j - keys.begin), columns_, first_column(j), last_column(j));
    }
    return block;
  }

  /// sums[c, i] += the sum over j of rows[j, c] * block[j, i].
  static void add_weighted_rows(const float* rows, std::int64_t row_pitch, const Block& block, const Block& sums) {
    multiply({.rows = sums.rows,
              .columns = sums.columns,
              .depth = block.rows,
              .a = rows,
              .a_pitch = 1,
              .a_step = row_pitch,
              .b = block.data,
              .c = sums.data,
              .start = sums.data,
              .start_pitch = pitch});
  }

  /// sums[j, c] += the sum over i of block[j, i] * rows[i, c].
  void add_over_queries(const Block& block, const float* rows, std::int64_t width, float* sums) const {
    multiply({.rows = block.rows,
              .columns = width,
              .depth = queries_.size(),
              .a = block.data,
              .a_pitch = pitch,
              .b = rows,
              .b_pitch = width,
              .c = sums,
              .c_pitch = width,
              .start = sums,
              .start_pitch = width});
  }

  void add_not_finite_values(IndexRange keys, const Block& weights, const Block& sums) const {
    for (std::int64_t j = keys.begin; j < keys.end; ++j) {
      const float* const value = problem_.value + key_row(memory_.positions[j]) * sizes_.value_width;
      for (std::int64_t c = 0; c < sizes_.value_width; ++c) {
        if (std::isfinite(value[c])) continue;
        for_viewers(j, [&](std::int64_t i) { sums.row(c)[i] += value[c] * weights.row(j - keys.begin)[i]; });
      }
    }
  }

  void forward_panel(const AttentionResults& results) const {
    load_queries();
    const Block sums = zeroed(memory_.sums, sizes_.value_width);
    HWY_ALIGN float peaks[pitch];
    HWY_ALIGN float totals[pitch] = {};
    std::fill_n(peaks, pitch, std::numeric_limits<float>::lowest());
    const std::uint32_t threshold = problem_.dropout.threshold();

    for_blocks(AttentionMemory::block_keys, [&](IndexRange keys) HWY_ATTR {
      const Block weights = scores(keys);
      for (std::int64_t column = 0; column < columns_; column += lanes) {
        const Floats peak = column_peak(weights, column, load(peaks + column));
        const Floats shrink = exp2_of_negative(hn::Sub(load(peaks + column), peak));
        store(peak, peaks + column);
        store(hn::MulAdd(load(totals + column), shrink, exponentiate_column(weights, column, peak)), totals + column);
        scale_column(sums, column, shrink);
        if (!drops()) continue;
        for (std::int64_t j = 0; j < weights.rows; ++j) {
          float* const weight = weights.row(j) + column;
          store(hn::IfThenElseZero(kept(query_words_ + column, memory_.key_words[keys.begin + j], threshold),
                                   load(weight)),
                weight);
        }
      }
      add_weighted_rows(memory_.values + keys.begin * value_pitch_, value_pitch_, weights, sums);
      if (not_finite_) add_not_finite_values(keys, weights, sums);
    });

    for (std::int64_t column = 0; column < columns_; column += lanes) {
      const Floats total = load(totals + column);
      const Floats normalizer = hn::IfThenZeroElse(hn::Eq(total, splat(0)), hn::Div(splat(1), total));
      store(normalizer, totals + column);
      scale_column(sums, column, hn::Mul(normalizer, splat(static_cast<float>(problem_.dropout.scale()))));
    }
    store_columns(sums, results.output);
    copy_unpadded(peaks, panel_queries(), 1, results.peaks + statistics_offset());
    copy_unpadded(totals, panel_queries(), 1, results.normalizers + statistics_offset());
  }

  /// Lays out the output's gradient in rows and in columns, times the normalizers so that the weights need none, and
  /// writes each query's -sum(weight * its gradient) to `offsets`.
  void load_output_gradients(const AttentionGradients& gradients, float* offsets) const {
    const float* const normalizers = gradients.normalizers + statistics_offset();
    const auto dropout_scale = static_cast<float>(problem_.dropout.scale());
    for (std::int64_t i = 0; i < queries_.size(); ++i) {
      const std::int64_t row = query_row() + i * sizes_.heads;
      copy_padded(problem_.query + row * sizes_.key_width, sizes_.key_width, 1, memory_.query_rows + i * key_pitch_);
      copy_padded(gradients.of_output + row * sizes_.value_width, sizes_.value_width, normalizers[i] * dropout_scale,
                  memory_.gradient_rows + i * value_pitch_);
    }
    const Block of_output = load_columns(gradients.of_output, sizes_.value_width, memory_.gradient_columns);
    const Block output = load_columns(gradients.output, sizes_.value_width, memory_.sums);
    copy_padded(normalizers, panel_queries(), 1, offsets);
    for (std::int64_t column = 0; column < columns_; column += lanes) {
      Floats sum = splat(0);
      for (std::int64_t c = 0; c < output.rows; ++c) {
        sum = hn::NegMulAdd(load(output.row(c) + column), load(of_output.row(c) + column), sum);
      }
      const Floats normalizer = load(offsets + column);
      store(hn::Mul(sum, normalizer), offsets + column);
      scale_column(of_output, column, hn::Mul(normalizer, splat(dropout_scale)));
    }
  }

  /// The gradient of the scores. With dropout, it also drops the weights.
  Block score_gradients(IndexRange keys, const Block& weights, const float* offsets) const {
    const Block block{memory_.score_gradients, keys.size(), columns_};
    multiply({.rows = keys.size(),
              .columns = columns_,
              .depth = sizes_.value_width,
              .a = memory_.values + keys.begin * value_pitch_,
              .a_pitch = value_pitch_,
              .b = memory_.gradient_columns,
              .c = block.data,
              .start = offsets,
              .factor = weights.data});
    const std::uint32_t threshold = problem_.dropout.threshold();
    for (std::int64_t column = 0; drops() && column < columns_; column += lanes) {
      for (std::int64_t j = 0; j < block.rows; ++j) {
        const auto keep = kept(query_words_ + column, memory_.key_words[keys.begin + j], threshold);
        const Floats weight = load(weights.row(j) + column);
        float* const gradient = block.row(j) + column;
        store(hn::IfThenElse(keep, load(gradient), hn::Mul(weight, load(offsets + column))), gradient);
        store(hn::IfThenElseZero(keep, weight), weights.row(j) + column);
      }
    }
    return block;
  }

  /// The three products of the gradient, without the pairs in which the key is hidden.
  void add_visible_pairs(IndexRange keys, const Block& weights, const Block& of_scores, const Block& of_query) const {
    for (std::int64_t j = keys.begin; j < keys.end; ++j) {
      for_viewers(j, [&](std::int64_t i) {
        const float weight = weights.row(j - keys.begin)[i];
        const float of_score = of_scores.row(j - keys.begin)[i];
        for (std::int64_t c = 0; c < sizes_.value_width; ++c)
          memory_.value_gradients[j * value_pitch_ + c] += weight * memory_.gradient_rows[i * value_pitch_ + c];
        for (std::int64_t c = 0; c < sizes_.key_width; ++c) {
          memory_.key_gradients[j * key_pitch_ + c] += of_score * memory_.query_rows[i * key_pitch_ + c];
          of_query.row(c)[i] += of_score * memory_.keys[j * key_pitch_ + c];
        }
      });
    }
  }

  void backward_panel(const AttentionGradients& gradients) const {
    HWY_ALIGN float peaks[pitch];
    HWY_ALIGN float offsets[pitch];
    copy_padded(gradients.peaks + statistics_offset(), panel_queries(), 1, peaks);
    load_queries();
    load_output_gradients(gradients, offsets);
    const Block of_query = zeroed(memory_.sums, sizes_.key_width);
    const bool by_pairs =
        not_finite_ || (hides_packed_keys() && !(surely_finite(memory_.query_rows, queries_.size() * key_pitch_) &&
                                                 surely_finite(memory_.gradient_rows, queries_.size() * value_pitch_)));

    for_blocks(AttentionMemory::block_keys / 2, [&](IndexRange keys) HWY_ATTR {
      const Block weights = scores(keys);
      for (std::int64_t column = 0; column < columns_; column += lanes)
        exponentiate_column(weights, column, load(peaks + column));
      const Block of_scores = score_gradients(keys, weights, offsets);
      if (by_pairs) return add_visible_pairs(keys, weights, of_scores, of_query);
      add_over_queries(weights, memory_.gradient_rows, value_pitch_,
                       memory_.value_gradients + keys.begin * value_pitch_);
      add_over_queries(of_scores, memory_.query_rows, key_pitch_, memory_.key_gradients + keys.begin * key_pitch_);
      add_weighted_rows(memory_.keys + keys.begin * key_pitch_, key_pitch_, of_scores, of_query);
    });

    for (std::int64_t column = 0; column < columns_; column += lanes)
      scale_column(of_query, column, splat(problem_.scale));
    store_columns(of_query, gradients.of_query);
  }

  const AttentionProblem& problem_;
  AttentionSizes sizes_;
  AttentionMemory memory_;
  std::int64_t example_;
  std::int64_t key_head_;
  std::int64_t key_pitch_;
  std::int64_t value_pitch_;
  std::int64_t count_ = 0;  // Of the packed keys.
  bool masks_scores_ = false;
  bool not_finite_ = false;  // A packed key or value may be NaN or infinite, and hidden from some queries.

  // The current panel.
  std::int64_t head_ = 0;
  IndexRange queries_;
  std::int64_t columns_ = 0;
  std::uint32_t query_words_[pitch] = {};
};

}  // namespace attention_blocks

void attention_shards(const AttentionProblem& problem, const AttentionResults& results, float* scratch,
                      Workers workers) {
  const AttentionPlan plan(problem.sizes, false, scratch, workers);
  workers.run(plan.shards(), [&](int shard) {
    for (std::int64_t head = plan.key_heads(shard).begin; head < plan.key_heads(shard).end; ++head) {
      attention_blocks::KeyHead(problem, plan.memory(shard), head).forward(results, shard % plan.parts(), plan.parts());
    }
  });
}

void attention_gradient_shards(const AttentionProblem& problem, const AttentionGradients& gradients, float* scratch,
                               Workers workers) {
  const AttentionPlan plan(problem.sizes, true, scratch, workers);
  const int parts = plan.parts();
  workers.run(plan.shards(), [&](int shard) {
    for (std::int64_t head = plan.key_heads(shard).begin; head < plan.key_heads(shard).end; ++head) {
      attention_blocks::KeyHead key_head(problem, plan.memory(shard), head);
      key_head.backward(gradients, shard % parts, parts);
      if (parts == 1) key_head.store_key_gradients(gradients);
    }
  });
  if (parts == 1) return;
  workers.run(plan.shards() / parts, [&](int head) {
    const attention_blocks::KeyHead key_head(problem, plan.memory(head * parts), head);
    for (int part = 1; part < parts; ++part) key_head.add_key_gradients(plan.memory(head * parts + part));
    key_head.store_key_gradients(gradients);
  });
}

}  // namespace tinyml::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tinyml::kernels {

HWY_EXPORT(attention_shards);
HWY_EXPORT(attention_gradient_shards);

std::int64_t attention_scratch_floats(const AttentionSizes& sizes, bool gradient, Workers workers) {
  return AttentionPlan(sizes, gradient, nullptr, workers).scratch_floats();
}

void attention(const AttentionProblem& problem, const AttentionResults& results, float* scratch, Workers workers) {
  TINYML_DISPATCH(attention_shards)(problem, results, scratch, workers);
}

void attention_gradient(const AttentionProblem& problem, const AttentionGradients& gradients, float* scratch,
                        Workers workers) {
  TINYML_DISPATCH(attention_gradient_shards)(problem, gradients, scratch, workers);
}

}  // namespace tinyml::kernels
#endif
