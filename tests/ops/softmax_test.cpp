// Softmax, log-softmax and the cross-entropies on logits.
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "support/check_op.hpp"
#include "tinyml/graph/function.hpp"
#include "tinyml/ops/activations.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/losses.hpp"

namespace tinyml::testing {

TEST_CASE("softmax normalizes over the chosen axes", "[ops][softmax]") {
  const Tensor x = log(tensor({1.0f, 3.0f, 4.0f, 12.0f}, {2, 1, 2}));
  CHECK_THAT(softmax(x), AllClose({2, 1, 2}, {0.25, 0.75, 0.25, 0.75}));
  CHECK_THAT(softmax(x, 0), AllClose({2, 1, 2}, {0.2, 0.2, 0.8, 0.8}));
  CHECK_THAT(softmax(x, 1), AllClose({2, 1, 2}, {1, 1, 1, 1}));
  for (const Axes& axes : {Axes{-1, 0}, Axes{}}) {
    CHECK_THAT(softmax(x, axes), AllClose({2, 1, 2}, {0.05, 0.15, 0.2, 0.6}));
    CHECK_THAT(exp(log_softmax(x, axes)), AllClose({2, 1, 2}, {0.05, 0.15, 0.2, 0.6}));
  }
  check_op([](const Tensor& t) { return Tensors{softmax(t, 1), log_softmax(t, {0, 2}), softmax(t, {2, 1})}; },
           {normal_data({3, 4, 5})}, {.second_order = true});
}

TEST_CASE("softmax and cross-entropy kernels are right for short and long rows", "[ops][softmax]") {
  const auto op = [](const Tensor& logits, const Tensor& labels, const Tensor& classes) {
    return Tensors{softmax(logits), log_softmax(logits), softmax_cross_entropy(labels, logits),
                   sparse_softmax_cross_entropy(classes, logits), sigmoid_cross_entropy(labels, logits)};
  };
  for (const Shape& shape : std::vector<Shape>{
           {0, 3}, {1, 10}, {5, 1}, {17, 2}, {16, 15}, {3, 16}, {5, 17}, {2, 3, 33}, {2, 1000}, {530, 10}}) {
    CAPTURE(to_string(shape));
    const Tensor classes = integer_data(shape.slice(0, -1), 3, 0, shape.back());
    const bool small = shape.elements() < 300;
    check_op(op, {uniform_data(shape, 1, -5, 5), uniform_data(shape, 2, 0.1, 1), classes},
             {.second_order = small, .finite_differences = small});
  }
}

TEST_CASE("cross-entropies match values worked by hand", "[ops][softmax]") {
  const Tensor logits = log(tensor({1.0f, 3.0f, 2.0f, 2.0f}, {2, 2}));
  const double ln2 = std::log(2.0);
  CHECK_THAT(softmax_cross_entropy(tensor({1, 0, 2, 1}, {2, 2}), logits), AllClose({2}, {2 * ln2, 3 * ln2}));
  for (const Tensor& classes : {tensor({0, 1}), tensor({0.0f, 1.0f}), tensor<std::uint8_t>({0, 1})}) {
    CHECK_THAT(sparse_softmax_cross_entropy(classes, logits), AllClose({2}, {2 * ln2, ln2}));
  }
  CHECK_THAT(sigmoid_cross_entropy(tensor({1.0f, 0.0f}), logits[0]), AllClose({2}, {ln2, 2 * ln2}));
}

TEST_CASE("softmax and cross-entropies survive huge and masked logits, and pass NaN on", "[ops][softmax]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  // One row lies along the vector lanes, and five are turned.
  const std::int64_t rows = GENERATE(1, 5);
  const Tensor logits = tensor({1e30f, -infinity, 1e30f, -1e30f}) + zeros({rows, 1});
  const Tensor first = tensor({1.0f, 0.0f, 0.0f, 0.0f}) + zeros({rows, 1});
  CHECK_THAT(softmax(logits)[-1], AllClose({4}, {0.5, 0, 0.5, 0}));
  CHECK_THAT(softmax_cross_entropy(first, logits), AllClose(full({rows}, std::log(2.0))));
  CHECK_THAT(sparse_softmax_cross_entropy(full({rows}, 3), logits), AllClose(full({rows}, 2e30)));
  CHECK_THAT(softmax(log(-first)), AllClose(full({rows, 4}, std::nan(""))));
  CHECK_THAT(sigmoid_cross_entropy(tensor({0.0f, 1.0f, 1.0f}), tensor({1e30f, 1e30f, -500.0f})),
             AllClose({3}, {1e30, 0, 500}));
}

TEST_CASE("a label out of range is named, also from a graph", "[ops][softmax]") {
  const RuntimeGuard guard;
  set_kernels(GENERATE(Kernels::tuned, Kernels::reference));
  const auto loss = [](const Tensor& labels) { return sparse_softmax_cross_entropy(labels, zeros({2, 10})); };
  CHECK_ERROR(loss(tensor({3, 10})), IndexError, "label 10", "position 1", "[0, 10)");
  CHECK_ERROR(function(loss)(tensor({-1, 0})), IndexError, "label -1");
  CHECK_ERROR(loss(tensor({0.0f, std::nanf("")})), IndexError, "label nan");
}

TEST_CASE("softmax and cross-entropies reject shapes that do not fit", "[ops][softmax]") {
  CHECK_ERROR(softmax(scalar(1.0f)), ShapeError, "softmax", "scalar");
  CHECK_ERROR(log_softmax(zeros({2}), 1), ShapeError, "log_softmax");
  CHECK_ERROR(softmax_cross_entropy(zeros({4}), zeros({4, 3})), ShapeError, "[4, 3]", "[4]");
  CHECK_ERROR(sparse_softmax_cross_entropy(zeros({4, 3}), zeros({4, 3})), ShapeError, "labels of shape [4]");
  CHECK_ERROR(softmax_cross_entropy(zeros({4, 0}), zeros({4, 0})), ShapeError, "at least one class");
}

}  // namespace tinyml::testing
