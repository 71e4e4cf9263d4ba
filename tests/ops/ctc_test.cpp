// CTC against sums over all paths. Keras's numbers are in io/keras/keras_scores_test.cpp.
#include <catch2/catch.hpp>
#include <cmath>
#include <map>

#include "support/check_op.hpp"
#include "tinyml/autograd/tape.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

using Spelling = std::vector<std::int32_t>;

/// The probability of each sequence of labels, for logits [1, steps, classes].
std::map<Spelling, double> spellings_of_all_paths(const Tensor& logits, std::int32_t blank) {
  const std::vector<double> chances = softmax(logits).to_vector<double>();
  const std::int64_t classes = logits.dim(2);
  std::map<Spelling, double> totals;
  for (std::int64_t path = 0; path < std::llround(std::pow(classes, logits.dim(1))); ++path) {
    Spelling labels;
    double chance = 1;
    std::int32_t previous = blank;
    for (std::int64_t step = 0, rest = path; step < logits.dim(1); ++step, rest /= classes) {
      const auto label = static_cast<std::int32_t>(rest % classes);
      chance *= chances[step * classes + label];
      if (label != blank && label != previous) labels.push_back(label);
      previous = label;
    }
    totals[labels] += chance;
  }
  return totals;
}

Tensor ctc_loss_of_one(const Spelling& labels, const Tensor& logits, const CtcLossOptions& options = {}) {
  return ctc_loss(expand_dims(tensor(labels), 0), logits, tensor({static_cast<int>(labels.size())}),
                  tensor({logits.dim(1)}), options);
}

Tensor ctc_gradient_of_one(const Spelling& labels, const Tensor& logits) {
  GradientTape tape;
  tape.watch(logits);
  return tape.gradient(sum(ctc_loss_of_one(labels, logits)), logits);
}

}  // namespace

TEST_CASE("ctc_loss and a full beam give every sequence the sum over its paths", "[ops]") {
  const std::int32_t blank = GENERATE(0, 1, 2);
  const std::int64_t steps = GENERATE(0, 1, 2, 6);
  const Tensor logits = 2 * normal_data({1, steps, 3}, 4, DType::float64);
  const std::map<Spelling, double> totals = spellings_of_all_paths(logits, blank);
  for (const auto& [labels, chance] : totals)
    CHECK_THAT(ctc_loss_of_one(labels, logits, {blank - 3}), AllClose({1}, {-std::log(chance)}, 1e-12));

  const auto paths = std::ssize(totals);
  const auto [decoded, scores] = ctc_decode(
      logits, tensor({steps}),
      {.strategy = CtcStrategy::beam_search, .beam_width = 200, .top_paths = paths + 1, .mask_index = blank});
  const std::vector<double> logs = scores.to_vector<double>();
  CHECK(std::ranges::is_sorted(logs, std::greater()));
  CHECK(logs.back() == -HUGE_VAL);
  for (std::int64_t rank = 0; rank < paths; ++rank) {
    Spelling labels = decoded[rank].to_vector<std::int32_t>();
    std::erase(labels, -1);
    CHECK(logs[rank] == Approx(std::log(totals.at(labels))).margin(1e-12));
  }
}

TEST_CASE("ctc_loss has a gradient, with repeats, no labels and lengths of their own", "[ops]") {
  const Tensor labels = tensor({1, 1, 2, 3, 9, -1, 9, 9, 2, 4, 2, 4, 4, 4, 4, 0}, {4, 4});
  const auto loss = [](const Tensor& target, const Tensor& output, const Tensor& widths, const Tensor& steps) {
    return ctc_loss(target, output, widths, steps);
  };
  check_op(loss, {labels, 2 * normal_data({4, 70, 5}), tensor({4, 0, 4, 3}), tensor({70, 9, 4, 5})});
}

TEST_CASE("labels that no path spells have an infinite loss and no gradient", "[ops]") {
  const Tensor logits = normal_data({1, 3, 4});
  for (const Spelling& labels : {Spelling{1, 1, 2}, Spelling{1, 2, 3, 1}, Spelling(9, 2)}) {
    CHECK(ctc_loss_of_one(labels, logits).item<double>() == HUGE_VAL);
    CHECK(ctc_loss_of_one(labels, logits, {.zero_infinity = true}).item<double>() == 0);
    CHECK_THAT(ctc_gradient_of_one(labels, logits), AllClose(zeros_like(logits), 0));
  }
  CHECK(ctc_loss_of_one({1}, zeros({1, 0, 4})).item<double>() == HUGE_VAL);
  const Tensor never_3 = where(arange(4) == 3, -HUGE_VAL, logits);
  CHECK(ctc_loss_of_one({3}, never_3).item<double>() == HUGE_VAL);
  CHECK_THAT(ctc_loss_of_one({1, 2}, never_3), AllClose(ctc_loss_of_one({1, 2}, slice(logits, -1, {0, 3}))));
  CHECK(all(isfinite(ctc_gradient_of_one({1, 2}, never_3))).item<bool>());
  for (std::int64_t step = 0; step < 3; ++step) {
    const Tensor spoiled = where(reshape(arange(3), {3, 1}) == step, NAN, logits);
    CHECK(std::isnan(ctc_loss_of_one({1, 2}, spoiled).item<double>()));
  }
}

TEST_CASE("ctc_loss stays accurate over thousands of steps", "[ops]") {
  const Tensor logits = 3 * normal_data({1, 3000, 6});
  const Spelling labels = integer_data({200}, 2, 1, 6).to_vector<std::int32_t>();
  const Tensor wide = cast(logits, DType::float64);
  CHECK_THAT(cast(ctc_loss_of_one(labels, logits), DType::float64), AllClose(ctc_loss_of_one(labels, wide), 1e-6));
  CHECK_THAT(cast(ctc_gradient_of_one(labels, logits), DType::float64),
             AllClose(ctc_gradient_of_one(labels, wide), 1e-4));
  // With even chances, one label has a path for each choice of its first and last step.
  CHECK_THAT(ctc_loss_of_one({1}, zeros({1, 3000, 2})),
             AllClose({1}, {3000 * std::log(2) - std::log(3000 * 3001 / 2)}));
}

TEST_CASE("greedy decoding merges repeats and removes blanks", "[ops]") {
  const Tensor logits = 2 * one_hot(tensor({1, 1, 0, 1, 2, 2, 2, 0, 0, 1, 1, 1}, {2, 6}), 3);
  const auto [decoded, scores] = ctc_decode(logits, tensor({6, 3}));
  CHECK_THAT(decoded, AllClose({1, 2, 6}, {1, 1, 2, -1, -1, -1, 2, -1, -1, -1, -1, -1}));
  CHECK_THAT(scores, AllClose({2, 1}, {-12, -6}));
  CHECK_THAT(ctc_decode(logits, tensor({6, 0}), {.merge_repeated = false, .mask_index = -1}).decoded,
             AllClose({1, 2, 6}, {1, 1, 0, 1, -1, -1, -1, -1, -1, -1, -1, -1}));
  const auto decode = [strategy = GENERATE(CtcStrategy::greedy, CtcStrategy::beam_search)](const Tensor& x,
                                                                                           const Tensor& n) {
    const CtcDecoded result = ctc_decode(x, n, {.strategy = strategy, .beam_width = 3, .top_paths = 2});
    return Tensors{result.decoded, result.scores};
  };
  check_op(decode, {3 * normal_data({3, 9, 7}), tensor({9, 4, 7})}, {.gradient = false});
}

TEST_CASE("CTC names what is wrong with its inputs", "[ops]") {
  const Tensor logits = zeros({1, 5, 3});
  const Tensor labels = ones({1, 2});
  const Tensor two = tensor({2});
  CHECK_ERROR(ctc_loss_of_one({1, 3}, logits), IndexError, "label 3 at position 1 of sample 0", "[0, 3)");
  CHECK_ERROR(ctc_loss_of_one({-1}, logits), IndexError, "label -1");
  CHECK_ERROR(ctc_loss_of_one({1, 0, 2}, logits), IndexError, "label 0", "blank");
  CHECK_ERROR(ctc_loss_of_one({1}, logits, {3}), IndexError, "mask_index 3");
  CHECK_ERROR(ctc_loss(labels, logits, tensor({3}), two), IndexError, "target_length", "[0, 2]");
  CHECK_ERROR(ctc_loss(labels, logits, two, tensor({6})), IndexError, "output_length", "[0, 5]");
  CHECK_ERROR(ctc_loss(labels, logits[0], two, two), ShapeError, "[batch, steps, classes]");
  CHECK_ERROR(ctc_loss(labels[0], logits, two, two), ShapeError, "[1, width]");
  CHECK_ERROR(ctc_loss(labels, logits, labels, two), ShapeError, "target_length");
  CHECK_ERROR(ctc_decode(logits, tensor({-1})), IndexError, "length", "[0, 5]");
  CHECK_ERROR(ctc_decode(logits, two, {CtcStrategy::beam_search, 2, 3}), ValueError, "top_paths 3");
  CHECK_ERROR(ctc_decode(logits / 0, two, {CtcStrategy::beam_search}), ValueError, "NaN");
}

}  // namespace tinyml::testing
