// Attention and its gradient from their definitions, one query at a time. A key that a query does not see takes no
// part, so not even its NaN reaches that query.
#include <limits>
#include <numbers>

#include "ops/nn/attention_op.hpp"
#include "ops/reference_matrix.hpp"

namespace tinyml::detail {
namespace {

/// One query of one head.
struct AttentionRow {
  RowNumbers query;
  RowNumbers keys{};          ///< Those that it sees.
  ReferenceMatrix weights{};  ///< [1, keys]
  ReferenceMatrix dropout{};  ///< What dropout multiplies them by.
  double peak = std::numeric_limits<float>::lowest();
  double total = 0;
};

/// Each matrix has a row for each position of each head.
struct ReferenceAttention {
  ReferenceAttention(const AttentionAttributes& op, const KernelCall& call)
      : problem(op.problem(call)),
        query(op.scale * load_rows(call.input(0))),
        key(load_rows(call.input(1))),
        value(load_rows(call.input(2))) {}

  [[nodiscard]] AttentionRow row(std::int64_t b, std::int64_t h, std::int64_t i) const {
    const AttentionSizes& sizes = problem.sizes;
    const AttentionMask& mask = problem.mask;
    const RandomWords seeds = problem.dropout.seeds(b * sizes.heads + h);
    AttentionRow row{{(b * sizes.queries + i) * sizes.heads + h}};
    std::vector<double> factors;
    for (std::int64_t j = 0; j < sizes.keys; ++j) {
      if (j < i - problem.before || j > i + problem.after) continue;
      if (mask.data != nullptr &&
          mask.data[b * mask.batch_stride + h * mask.head_stride + i * mask.query_stride + j] == 0)
        continue;
      row.keys.push_back((b * sizes.keys + j) * sizes.key_heads + h / sizes.group());
      factors.push_back(problem.dropout.keeps_pair(seeds, i, j) ? problem.dropout.scale() : 0);
    }
    row.dropout = filled_matrix(1, std::ssize(factors));
    std::ranges::copy(factors, row.dropout.data());
    const ReferenceMatrix scores =
        reference_product(rows_of(query, row.query), rows_of(key, row.keys), Transposed::second);
    if (!row.keys.empty()) row.peak = std::ranges::max(scores.storage());
    const ReferenceMatrix powers = xt::exp(scores - row.peak);
    row.total = sums_along(powers, 1)(0, 0);
    row.weights = powers / row.total;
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
  ReferenceMatrix query;  ///< Scaled.
  ReferenceMatrix key;
  ReferenceMatrix value;
};

}  // namespace

void Attention::reference(const KernelCall& call) const {
  const ReferenceAttention attention(*this, call);
  ReferenceMatrix output({attention.query.shape(0), attention.value.shape(1)}, 0.0);
  std::vector<double> peaks;
  std::vector<double> normalizers;
  attention.for_rows([&](const AttentionRow& row) {
    set_rows(output, row.query, reference_product(row.weights * row.dropout, rows_of(attention.value, row.keys)));
    peaks.push_back(row.keys.empty() ? row.peak : row.peak * std::numbers::log2e);
    normalizers.push_back(row.keys.empty() ? 0 : 1 / row.total);
  });
  store(call.output(0), output);
  store_elements(call.output(1), peaks.data());
  store_elements(call.output(2), normalizers.data());
}

void AttentionGrad::reference(const KernelCall& call) const {
  const ReferenceAttention attention(*this, call);
  const ReferenceMatrix of_outputs = load_rows(call.inputs.back());
  ReferenceMatrix of_query(attention.query.shape(), 0.0);
  ReferenceMatrix of_key(attention.key.shape(), 0.0);
  ReferenceMatrix of_value(attention.value.shape(), 0.0);
  attention.for_rows([&](const AttentionRow& row) {
    const ReferenceMatrix of_output = rows_of(of_outputs, row.query);
    const ReferenceMatrix of_dropped =
        reference_product(of_output, rows_of(attention.value, row.keys), Transposed::second);
    const ReferenceMatrix of_weights = of_dropped * row.dropout;
    const ReferenceMatrix of_scores = row.weights * (of_weights - sums_along(row.weights * of_weights, 1)(0, 0));
    add_to_rows(of_value, row.keys, reference_product(row.weights * row.dropout, of_output, Transposed::first));
    add_to_rows(of_key, row.keys, reference_product(of_scores, rows_of(attention.query, row.query), Transposed::first));
    set_rows(of_query, row.query, scale * reference_product(of_scores, rows_of(attention.key, row.keys)));
  });
  store(call.output(0), of_query);
  store(call.output(1), of_key);
  store(call.output(2), of_value);
}

}  // namespace tinyml::detail
