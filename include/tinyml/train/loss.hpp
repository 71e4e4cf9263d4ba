// Loss: the base of all losses, and the handle that `compile` takes. The built-in ones are in `losses.hpp`.
#pragma once
#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tinyml/core/config.hpp"
#include "tinyml/core/tensor.hpp"
#include "tinyml/train/detail/holder.hpp"

namespace tinyml {

/// How the weighted losses of a batch become one number.
enum class Reduction : std::uint8_t {
  sum_over_batch_size,      ///< Their sum over their count. Masked ones are not counted.
  sum,                      ///< Their sum.
  none,                     ///< They are returned as they are.
  mean_with_sample_weight,  ///< Their sum over the sum of the weights.
};

/// Derive from it and define `call`. A loss has no state, so a copy is as good as the original.
class Loss {
 public:
  static constexpr std::string_view kind = "loss";

  virtual ~Loss() = default;

  /// The reduced loss. `sample_weight` has the leading axes of the unreduced loss: usually [batch] or [batch, steps].
  /// A mask that a layer put on `y_pred` leaves its steps out. Throws ShapeError, and IndexError for a bad label.
  [[nodiscard]] Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) const;
  /// The loss of each sample, with no weights and no reduction.
  [[nodiscard]] Tensor per_sample(const Tensor& y_true, const Tensor& y_pred) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Reduction reduction() const { return reduction_; }

  /// The name under which files hold it. Empty if it cannot be saved.
  [[nodiscard]] virtual std::string_view class_name() const { return {}; }
  /// Its options, as Keras 3's `get_config` gives them.
  [[nodiscard]] virtual Config config() const;

 protected:
  explicit Loss(std::string name, Reduction reduction = Reduction::sum_over_batch_size)
      : name_(std::move(name)), reduction_(reduction) {}
  Loss(const Loss&) = default;
  Loss(Loss&&) = default;
  Loss& operator=(const Loss&) = default;
  Loss& operator=(Loss&&) = default;

  /// Whether `y_true` holds class numbers, and so reaches `call` as it came.
  [[nodiscard]] virtual bool takes_labels() const { return false; }

 private:
  /// The loss of each sample: [batch, ..., features] -> [batch, ...]. Unless `takes_labels`, `y_true` has been cast to
  /// the dtype of `y_pred`, and a last axis of size 1 has been added or removed if only one of them had it.
  [[nodiscard]] virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;

  std::string name_;
  Reduction reduction_;
};

/// A function of `y_true` and `y_pred` that gives a value for each sample.
using SampleFunction = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

/// Any loss: an object of a derived class, a Keras name such as "mse", or a function that gives each sample's loss.
class LossHandle : public detail::Holder<const Loss> {
 public:
  LossHandle() = default;
  template <std::derived_from<Loss> Derived>
  LossHandle(Derived loss) : Holder(std::make_shared<const Derived>(std::move(loss))) {}
  /// Throws ValueError, listing the known names.
  LossHandle(const std::string& name);
  LossHandle(const char* name) : LossHandle(std::string(name)) {}
  template <typename Callable>
    requires(!std::derived_from<Callable, Loss> && !std::same_as<Callable, LossHandle> &&
             std::is_invocable_r_v<Tensor, const Callable&, const Tensor&, const Tensor&>)
  LossHandle(Callable callable) : LossHandle(wrap(std::move(callable))) {}

  [[nodiscard]] Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) const {
    return (**this)(y_true, y_pred, sample_weight);
  }

 private:
  [[nodiscard]] static LossHandle wrap(SampleFunction function);
};

namespace losses {

/// Makes a loss from what a Keras file holds: a name, or `{"class_name": ..., "config": {...}}` of any Keras version.
/// Throws ValueError for an unknown class or option.
[[nodiscard]] LossHandle deserialize(const Config& saved);
/// `{"module", "class_name", "config", "registered_name"}`, as Keras 3 writes it. Throws ValueError for a loss with no
/// `class_name`.
[[nodiscard]] Config serialize(const Loss& loss);

}  // namespace losses

/// Lets names and files refer to your own loss. `make` gets the saved options, or an empty object.
void register_loss(const std::string& class_name, std::function<LossHandle(const Config&)> make);

}  // namespace tinyml
