// CTC, the overlap losses and the metrics of segmentation, regression and ranking against real Keras, whose numbers are
// in scores/numbers.json.
#include "support/data.hpp"
#include "support/heap_counter.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

const Config& keras_scores() {
  static const Config all = detail::parse_json(read_file(TINYML_SOURCE_DIR "/tests/fixtures/scores/numbers.json"));
  return all;
}

Tensor score_data(const Config& name) {
  const Config& entry = keras_scores().at("data").at(name.as_string());
  return tensor(OptionCodec<std::vector<float>>::read(entry.at("values")), entry.at("shape").as_shape());
}

AllClose keras_score(const Config& list) {
  const std::vector<double> values = OptionCodec<std::vector<double>>::read(list);
  return {{std::ssize(values)}, values, 2e-5};
}

/// Gives its input, through a weight that can be trained.
Model passing_model(const Tensor& y_pred) {
  const Tensor x = Input({.shape = y_pred.shape().slice(1)});
  const layers::Dense dense({.units = y_pred.dim(-1), .kernel_initializer = initializers::Zeros()});
  return {x, layers::Add()({x, dense(x)})};
}

}  // namespace

TEST_CASE("CTC and the overlap losses give Keras's values and gradients", "[train]") {
  for (const Config& each : keras_scores().at("losses").as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const LossHandle loss = losses::deserialize(each.at("saved"));
    CHECK(losses::serialize(*loss) == each.at("saved"));
    const Tensor y_true = score_data(each.at("y_true"));
    const Tensor y_pred = score_data(each.at("y_pred"));
    CHECK_THAT(flatten(loss(y_true, y_pred)), keras_score(each.at("plain")));
    const auto weighted = [&](const Tensor& targets, const Tensor& predictions) {
      GradientTape tape;
      tape.watch(predictions);
      const Tensor value = loss(targets, predictions, score_data("weights"));
      return Tensors{value, tape.gradient(value, predictions)};
    };
    for (const Tensors& results : {weighted(y_true, y_pred), function(weighted)(y_true, y_pred)}) {
      CHECK_THAT(flatten(results[0]), keras_score(each.at("weighted")));
      CHECK_THAT(flatten(results[1]), keras_score(each.at("gradient")));
    }
  }
}

TEST_CASE("ctc_decode gives Keras's labels and scores", "[ops]") {
  for (const Config& each : keras_scores().at("decodings").as_list()) {
    CAPTURE(each.at("beam_width").as_integer(), each.at("mask_index").as_integer());
    const auto [decoded, scores] =
        ctc_decode(score_data("frames"), score_data("frame_counts"),
                   {each.at("strategy") == "greedy" ? CtcStrategy::greedy : CtcStrategy::beam_search,
                    each.at("beam_width").as_integer(), each.at("top_paths").as_integer(),
                    each.at("merge_repeated").as_bool(), each.at("mask_index").as_integer()});
    CHECK_THAT(flatten(decoded), keras_score(each.at("decoded")));
    CHECK_THAT(flatten(scores), keras_score(each.at("scores")));
  }
}

TEST_CASE("the metrics of segmentation, regression and ranking give Keras's results", "[train]") {
  const std::string section = GENERATE("metrics", "keras2_metrics");
  const auto tail = [](const Tensor& x) { return slice(x, 0, {5, 12}); };
  for (const Config& each : keras_scores().at(section).as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const MetricHandle metric = metrics::deserialize(each.at("saved"));
    CHECK(metrics::serialize(*metric).at("config") == each.at("saved").at("config"));
    CHECK(metric->direction() == Direction::max);
    const Tensor y_true = score_data(each.at("y_true"));
    const Tensor y_pred = score_data(each.at("y_pred"));
    const auto update = function([&](const Tensor& targets, const Tensor& predictions) {
      metric->update_state(targets, predictions, tail(score_data("weights")));
      return metric->result();
    });
    for (int round = 0; round < 2; ++round) {
      CHECK(all(metric->result() == 0).item<bool>());
      metric->update_state(slice(y_true, 0, {0, 5}), slice(y_pred, 0, {0, 5}));
      CHECK_THAT(flatten(update(tail(y_true), tail(y_pred))), keras_score(each.at("result")));
      metric->reset_state();
    }
  }
}

TEST_CASE("those metrics give Keras's results from a file, on replicas, and without the heap", "[train]") {
  const Tensor weights = concatenate({ones({5}), slice(score_data("weights"), 0, {5, 12})});
  const TempDirectory folder;
  const bool keras2 = GENERATE(false, true);
  const std::string file = folder.file(keras2 ? "model.h5" : "model.keras");
  for (const Config& each : keras_scores().at(keras2 ? "keras2_metrics" : "metrics").as_list()) {
    CAPTURE(to_string(each.at("saved")));
    const Tensor y_true = score_data(each.at("y_true"));
    const Tensor y_pred = score_data(each.at("y_pred"));
    const Model original = passing_model(y_pred);
    original.compile({.loss = "mse", .weighted_metrics = {metrics::deserialize(each.at("saved"))}});
    save_model(original, file);
    const Model model = load_model(file);
    CompileOptions options = model.compile_options();
    options.loss = LossHandle([](const Tensor& /*y_true*/, const Tensor& x) { return mean(flatten(x, 1), 1); });
    model.compile(options);
    static_cast<void>(model.test_on_batch(y_pred, y_true, weights));
    static_cast<void>(model.test_on_batch(y_pred, y_true, weights));
    CHECK(heap_allocations_in([&] { static_cast<void>(model.test_on_batch(y_pred, y_true, weights)); }) == 0);
    model.set_strategy(Strategy("mirrored", 3));
    model.evaluate(y_pred, y_true, {.batch_size = 5, .verbose = 0, .sample_weight = weights});
    CHECK_THAT(flatten(options.weighted_metrics.at(0)->result()), keras_score(each.at("result")));
  }
}

TEST_CASE("replicas train on the overlap of the whole batch", "[train]") {
  const LossHandle loss = GENERATE(LossHandle("dice"), LossHandle(losses::Tversky({0.3, 0.8})),
                                   LossHandle(losses::Dice({.reduction = Reduction::sum, .axis = {0}})),
                                   LossHandle(losses::Dice({.axis = {1}})));
  const Tensor x = score_data("chances");
  const auto train = [&](const Strategy& strategy) {
    const Model model = passing_model(x);
    model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.3}),
                   .loss = loss,
                   .metrics = {"dice"},
                   .strategy = strategy});
    const History history = model.fit(x, score_data("binary"), {.batch_size = 5, .verbose = 0, .shuffle = false});
    return Tensors{model.predict(x), tensor(history.at("loss")), tensor(history.at("dice"))};
  };
  const Tensors alone = train({});
  const Tensors together = train(Strategy("mirrored", 3));
  for (std::size_t i = 0; i < alone.size(); ++i) CHECK_THAT(together[i], AllClose(alone[i]));
}

TEST_CASE("masked steps count neither for CTC nor for a metric", "[train]") {
  const Tensor logits = normal_data({1, 5, 3});
  const Tensor masked = with_mask(logits, reshape(tensor({false, true, false, true, true}), {1, 5}));
  const Tensor kept = take(logits, tensor({1, 3, 4}), 1);
  const Tensor labels = tensor({2, 2, 0}, {1, 3});
  CHECK_THAT(losses::CTC()(labels, masked), AllClose(losses::CTC()(labels, kept)));

  const Tensor targets = one_hot(tensor({0, 1, 1, 2, 0}, {1, 5}), 3);
  for (const MetricHandle& metric : Metrics{metrics::OneHotMeanIoU({3}), metrics::R2Score({.num_regressors = 2}),
                                            metrics::FBetaScore({.beta = 2}), metrics::PrecisionAtRecall({0.3})}) {
    const MetricHandle shorter = metric.clone();
    metric->update_state(targets, masked);
    shorter->update_state(take(targets, tensor({1, 3, 4}), 1), kept);
    CHECK_THAT(metric->result(), AllClose(shorter->result()));
  }
}

TEST_CASE("R2Score is right for targets far from zero, and for equal ones", "[train]") {
  const Tensor swing = 2 * cast(arange(1000) % 2, DType::float64) - 1;
  const metrics::R2Score dates;
  const metrics::R2Score equal;
  const metrics::R2Score exact;
  const Tensor tenths = full({1000}, 0.1, DType::float64);
  for (int batch = 0; batch < 200; ++batch) {
    dates.update_state(1.7e9 + 10.1 * swing, 1.7e9 + 5.05 * swing, tenths);
    equal.update_state(tenths, swing, tenths);
    exact.update_state(tenths, tenths);
  }
  CHECK_THAT(dates.result(), AllClose({}, {0.75}));
  CHECK(equal.result().item<double>() == 0);
  CHECK(exact.result().item<double>() == 1);
}

TEST_CASE("these losses and metrics name what is wrong", "[train]") {
  CHECK_ERROR(MetricHandle("MeanIoU"), ValueError, "MeanIoU", "num_classes");
  CHECK_ERROR(metrics::IoU({3}), ValueError, "target_class_ids");
  CHECK_ERROR(metrics::OneHotIoU({3, {3}}), ValueError, "target_class_ids", "[0, 2]");
  CHECK_ERROR(metrics::MeanIoU({3}).update_state(zeros({2, 4}), zeros({2, 4, 3})), ShapeError, "sparse_y_pred");
  CHECK_ERROR(metrics::RecallAtPrecision({1.5}), ValueError, "precision", "1.5");
  CHECK_ERROR(metrics::PrecisionAtRecall({0.5, 0}), ValueError, "num_thresholds");
  CHECK_ERROR(metrics::FBetaScore({.beta = 0}), ValueError, "beta");
  CHECK_ERROR(metrics::R2Score({.num_regressors = -1}), ValueError, "num_regressors");
  CHECK_ERROR(losses::CTC()(zeros({2}), zeros({2, 3})), ShapeError, "ctc", "[batch, width]");
  CHECK_THROWS_AS(losses::CategoricalGeneralizedCrossEntropy()(tensor({-1}), ones({1, 3})), IndexError);

  const TempDirectory folder;
  const Model model = passing_model(zeros({1, 3}));
  model.compile({.loss = "dice", .metrics = {"pearson_correlation"}});
  CHECK_ERROR(save_model(model, folder.file("model.h5")), ValueError, "Keras 2 has no Dice", "no PearsonCorrelation");
}

}  // namespace tinyml::testing
