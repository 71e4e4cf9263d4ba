// A user's own initializers, regularizers, constraints, optimizers, schedules and metrics, through a model file.
#include "support/data.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::own_classes_test {

using testing::AllClose;

struct Filled {
  double value = 0;
  Tensor operator()(const Shape& shape, DType dtype) const { return full(shape, value, dtype); }
  void describe(OptionVisitor& option) { option("value", value); }
};

struct Quartic {
  double factor = 0;
  Tensor operator()(const Tensor& x) const { return factor * sum(square(square(x))); }
  void describe(OptionVisitor& option) { option("factor", factor); }
};

struct AtMost {
  double limit = 0;
  Tensor operator()(const Tensor& weight) const { return minimum(weight, limit); }
  void describe(OptionVisitor& option) { option("limit", limit); }
};

class Harmonic final : public Schedule {
 public:
  explicit Harmonic(double first) : first_(first) {}
  [[nodiscard]] std::string_view class_name() const override { return "Harmonic"; }
  [[nodiscard]] Config config() const override { return Config::object({{"first", first_}}); }

 private:
  [[nodiscard]] Tensor call(const Tensor& step) const override { return first_ / (step + 1); }

  double first_;
};

/// Steps by the sum of all gradients so far.
class Summing final : public Optimizer {
 public:
  explicit Summing(const LearningRate& rate) : Optimizer({.learning_rate = rate, .name = "summing"}) {
    add_slots({"sum"});
  }
  [[nodiscard]] std::string_view class_name() const override { return "Summing"; }

 private:
  void update(const Update& update) const override {
    const Tensor total = update.slots[0] + update.gradient;
    update.slots[0].assign(total);
    update.weight.assign(update.weight - update.learning_rate * total);
  }
};

class TotalMiss final : public Metric {
 public:
  TotalMiss() : Metric("total_miss") {}
  [[nodiscard]] std::string_view class_name() const override { return "TotalMiss"; }
  [[nodiscard]] Tensor result() const override { return state("total").value(); }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& /*sample_weight*/) const override {
    state("total").assign(state("total") + sum(abs(y_true - y_pred)));
  }
};

TEST_CASE("a model with registered classes of one's own trains on from its file as it would have", "[io]") {
  register_initializer<Filled>("Filled");
  register_regularizer<Quartic>("Quartic");
  register_constraint<AtMost>("AtMost");
  register_schedule("Harmonic", [](const Config& options) { return Harmonic(options.at("first").as_real()); });
  register_optimizer(
      "Summing", [](const Config& options) { return Summing(schedules::deserialize(options.at("learning_rate"))); });
  register_metric("TotalMiss", [](const Config& /*options*/) { return TotalMiss(); });
  CHECK_ERROR(register_initializer<Filled>(""), ValueError, "register_initializer", "empty");
  CHECK_ERROR(register_metric("Nothing", {}), ValueError, "register_metric", "empty");

  const Sequential model(Input({.shape = {3}}), layers::Dense({.units = 2,
                                                               .kernel_initializer = Filled{0.25},
                                                               .kernel_regularizer = Quartic{0.5},
                                                               .kernel_constraint = AtMost{0.3}}));
  model.compile({.optimizer = Summing(Harmonic(0.1)), .loss = "mse", .metrics = {TotalMiss(), metrics::Mean()}});
  const Tensor x = testing::uniform_data({4, 3}, 1, 0, 1);
  const Tensor y = full({4, 2}, 5);
  model.train_on_batch(x, y);

  const testing::TempDirectory folder;
  save_model(model, folder.file("own.keras"));
  const Model loaded = load_model(folder.file("own.keras"));
  CHECK(loaded.layers().back()->config() == model.layers().back()->config());
  const History expected = model.fit(x, y, {.epochs = 2, .verbose = 0, .shuffle = false});
  const History history = loaded.fit(x, y, {.epochs = 2, .verbose = 0, .shuffle = false});
  for (const char* name : {"loss", "total_miss", "mean"}) {
    REQUIRE(history.contains(name));
    CHECK(history.at(name) == expected.at(name));
  }
  CHECK_THAT(loaded.get_weights()[0], AllClose(full({3, 2}, 0.3)));
  CHECK_THAT(loaded.get_weights()[1], AllClose(model.get_weights()[1], 0));
  CHECK(loaded.optimizer().learning_rate() == Approx(0.1 / 4));
}

}  // namespace tinyml::own_classes_test
