// Attention and its gradient from their definitions, one query at a time.
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "ops/nn/attention_op.hpp"
#include "ops/reference.hpp"

namespace tinyml::detail {
namespace {

using AttentionArray = xt::xtensor<double, 4>;

AttentionArray load_attention_array(const TensorView& view) {
  const Shape& shape = view.shape();
  return load<double>(view, shape[0], shape[1], shape[2], shape[3]);
}

AttentionArray zeros_as(const AttentionArray& array) { return AttentionArray(array.shape(), 0.0); }

/// One query of one head, and the keys that it sees.
struct AttentionRow {
  struct SeenKey {
    std::int64_t position;
    double weight;
    double dropout;  ///< What dropout multiplies the weight by.
  };

  std::int64_t example, head, key_head, position;
  std::vector<SeenKey> keys{};
  double peak = std::numeric_limits<float>::lowest();
  double total = 0;
};

struct ReferenceAttention {
  ReferenceAttention(const AttentionAttributes& op, const KernelCall& call)
      : problem(op.problem(call)),
        scale(op.scale),
        query(load_attention_array(call.input(0))),
        key(load_attention_array(call.input(1))),
        value(load_attention_array(call.input(2))) {}

  [[nodiscard]] AttentionRow row(std::int64_t b, std::int64_t h, std::int64_t i) const {
    AttentionRow row{b, h, h / problem.sizes.group(), i};
    const AttentionMask& mask = problem.mask;
    const RandomWords seeds = problem.dropout.seeds(b * problem.sizes.heads + h);
    for (std::int64_t j = 0; j < problem.sizes.keys; ++j) {
      if (j < i - problem.before || j > i + problem.after) continue;
      if (mask.data != nullptr &&
          mask.data[b * mask.batch_stride + h * mask.head_stride + i * mask.query_stride + j] == 0)
        continue;
      double score = 0;
      for (std::int64_t c = 0; c < problem.sizes.key_width; ++c)
        score += scale * query(b, i, h, c) * key(b, j, row.key_head, c);
      row.peak = row.keys.empty() ? score : std::max(row.peak, score);
      row.keys.push_back({j, score, problem.dropout.keeps_pair(seeds, i, j) ? problem.dropout.scale() : 0});
    }
    for (AttentionRow::SeenKey& seen : row.keys) {
      seen.weight = std::exp(seen.weight - row.peak);
      row.total += seen.weight;
    }
    for (AttentionRow::SeenKey& seen : row.keys) seen.weight /= row.total;
    return row;
  }

  void for_rows(FunctionRef<void(const AttentionRow&)> visit) const {
    for (std::int64_t b = 0; b < problem.sizes.batch; ++b) {
      for (std::int64_t h = 0; h < problem.sizes.heads; ++h) {
        for (std::int64_t i = 0; i < problem.sizes.queries; ++i) visit(row(b, h, i));
      }
    }
  }

  AttentionProblem problem;
  double scale;
  AttentionArray query;
  AttentionArray key;
  AttentionArray value;
};

}  // namespace

void Attention::reference(const KernelCall& call) const {
  const ReferenceAttention attention(*this, call);
  AttentionArray output(
      {attention.query.shape(0), attention.query.shape(1), attention.query.shape(2), attention.value.shape(3)}, 0.0);
  std::vector<double> peaks;
  std::vector<double> normalizers;
  attention.for_rows([&](const AttentionRow& row) {
    for (const AttentionRow::SeenKey& seen : row.keys) {
      for (std::int64_t c = 0; c < attention.problem.sizes.value_width; ++c) {
        output(row.example, row.position, row.head, c) +=
            seen.weight * seen.dropout * attention.value(row.example, seen.position, row.key_head, c);
      }
    }
    peaks.push_back(row.keys.empty() ? row.peak : row.peak * std::numbers::log2e);
    normalizers.push_back(row.keys.empty() ? 0 : 1 / row.total);
  });
  store(call.output(0), output);
  store_elements(call.output(1), peaks.data());
  store_elements(call.output(2), normalizers.data());
}

void AttentionGrad::reference(const KernelCall& call) const {
  const ReferenceAttention attention(*this, call);
  const AttentionArray of_output = load_attention_array(call.inputs.back());
  AttentionArray of_query = zeros_as(attention.query);
  AttentionArray of_key = zeros_as(attention.key);
  AttentionArray of_value = zeros_as(attention.value);
  attention.for_rows([&](const AttentionRow& row) {
    const std::int64_t b = row.example;
    std::vector<double> of_weights;
    double mean = 0;
    for (const AttentionRow::SeenKey& seen : row.keys) {
      double of_weight = 0;
      for (std::int64_t c = 0; c < attention.problem.sizes.value_width; ++c) {
        const double gradient = seen.dropout * of_output(b, row.position, row.head, c);
        of_value(b, seen.position, row.key_head, c) += seen.weight * gradient;
        of_weight += attention.value(b, seen.position, row.key_head, c) * gradient;
      }
      of_weights.push_back(of_weight);
      mean += seen.weight * of_weight;
    }
    for (std::size_t n = 0; n < row.keys.size(); ++n) {
      const std::int64_t j = row.keys[n].position;
      const double of_product = scale * row.keys[n].weight * (of_weights[n] - mean);
      for (std::int64_t c = 0; c < attention.problem.sizes.key_width; ++c) {
        of_query(b, row.position, row.head, c) += of_product * attention.key(b, j, row.key_head, c);
        of_key(b, j, row.key_head, c) += of_product * attention.query(b, row.position, row.head, c);
      }
    }
  });
  store(call.output(0), of_query);
  store(call.output(1), of_key);
  store(call.output(2), of_value);
}

}  // namespace tinyml::detail
