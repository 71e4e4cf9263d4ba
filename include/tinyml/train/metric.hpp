// Metric: the base of all metrics, and the handle that `compile` takes. The built-in ones are in `metrics.hpp`.
#pragma once
#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tinyml/core/variable.hpp"
#include "tinyml/train/logs.hpp"
#include "tinyml/train/loss.hpp"

namespace tinyml {

/// Which way a logged number improves.
enum class Direction : std::uint8_t { automatic, min, max };

/// A number gathered over many batches. Derive from it, keep all that changes in `state`, and define `accumulate` and
/// `result`. Copies share their state.
class Metric {
 public:
  static constexpr std::string_view kind = "metric";

  virtual ~Metric() = default;

  /// Adds a batch; it can be traced. A mask that a layer put on `y_pred` leaves its steps out.
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) const;
  /// The value over all batches since the last reset. That of a built-in metric is float64.
  [[nodiscard]] virtual Tensor result() const = 0;
  /// Sets all state to zero.
  void reset_state() const;
  /// Writes the result under `key`, or one with several values under "key_0", "key_1", ...
  virtual void log(Logs& logs, std::string_view key) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The state so far: it is made on first use.
  [[nodiscard]] const Variables& variables() const { return *state_; }
  /// `automatic` if the metric does not say.
  [[nodiscard]] virtual Direction direction() const { return Direction::automatic; }

  /// The name under which files hold it. Empty if it cannot be saved.
  [[nodiscard]] virtual std::string_view class_name() const { return {}; }
  /// Its options, as Keras 3's `get_config` gives them.
  [[nodiscard]] virtual Config config() const;

 protected:
  explicit Metric(std::string name) : name_(std::move(name)) {}
  Metric(const Metric&) = default;
  Metric(Metric&&) = default;
  Metric& operator=(const Metric&) = default;
  Metric& operator=(Metric&&) = default;

  /// The variable of this name, which starts as zeros. Throws ShapeError if it was made with another shape or dtype.
  [[nodiscard]] Variable state(std::string_view name, const Shape& shape = {}, DType dtype = DType::float32) const;

 private:
  friend class MetricHandle;

  /// `sample_weight` includes the mask, and is undefined if there is neither.
  virtual void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const = 0;

  std::string name_;
  std::shared_ptr<Variables> state_ = std::make_shared<Variables>();
};

/// Any metric: an object of a derived class, a Keras name such as "accuracy" or "mae", or a loss, which is averaged.
class MetricHandle : public detail::Holder<const Metric> {
 public:
  MetricHandle() = default;
  template <std::derived_from<Metric> Derived>
  MetricHandle(Derived metric)
      : Holder(std::make_shared<const Derived>(std::move(metric))), copy_([](const Metric& original) {
          return std::shared_ptr<Metric>(std::make_shared<Derived>(static_cast<const Derived&>(original)));
        }) {}
  /// The logs use the name as it is spelled here. Throws ValueError, listing the known names.
  MetricHandle(const std::string& name);
  MetricHandle(const char* name) : MetricHandle(std::string(name)) {}
  MetricHandle(const LossHandle& loss);
  template <std::derived_from<Loss> Derived>
  MetricHandle(Derived loss) : MetricHandle(LossHandle(std::move(loss))) {}

  /// The same metric with a state of its own, which starts empty.
  [[nodiscard]] MetricHandle clone() const;

 private:
  using Copy = std::shared_ptr<Metric> (*)(const Metric&);
  MetricHandle(std::shared_ptr<const Metric> metric, Copy copy) : Holder(std::move(metric)), copy_(copy) {}

  Copy copy_ = nullptr;
};

namespace metrics {

struct MeanOptions {
  std::string name = "mean";
};

/// The weighted mean of any values. Sums are kept in float64, so counts stay exact. As a model's metric, it averages
/// the predictions.
class Mean : public Metric {
 public:
  explicit Mean(MeanOptions options = {}) : Metric(std::move(options.name)) {}

  /// `values` [batch, ...] are first averaged over the axes after the first; `sample_weight` has their leading axes, or
  /// is a scalar. `add(loss, scalar(batch_size))` tracks a loss as Keras does.
  void add(const Tensor& values, const Tensor& sample_weight = {}) const;
  /// `result()` as a number; 0 before any batch. It takes nothing from the heap.
  [[nodiscard]] virtual double value() const;

  [[nodiscard]] Tensor result() const override;
  void log(Logs& logs, std::string_view key) const override { logs.set(key, value()); }
  [[nodiscard]] std::string_view class_name() const override { return "Mean"; }

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;
};

/// Makes a metric from what a Keras file holds: a name, or `{"class_name": ..., "config": {...}}` of any Keras version.
/// Throws ValueError for an unknown class or option.
[[nodiscard]] MetricHandle deserialize(const Config& saved);
/// As Keras 3 writes it: a name, or `{"module", "class_name", "config", "registered_name"}`. Throws ValueError for a
/// metric with no `class_name`.
[[nodiscard]] Config serialize(const Metric& metric);

}  // namespace metrics

/// Lets names and files refer to your own metric. `make` gets the saved options, or an empty object.
void register_metric(const std::string& class_name, std::function<MetricHandle(const Config&)> make);

}  // namespace tinyml
