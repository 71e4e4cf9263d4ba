// What initializers, regularizers and constraints share: a copyable value that holds any fitting callable.
#pragma once
#include <memory>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "tinyml/layers/options.hpp"

namespace tinyml::detail {

enum class WeightRole : std::uint8_t { initializer, regularizer, constraint };

/// The callable itself. Initializers read `spec`, and the others `tensor`.
class WeightCallable {
 public:
  WeightCallable() = default;
  WeightCallable(const WeightCallable&) = delete;
  WeightCallable& operator=(const WeightCallable&) = delete;
  virtual ~WeightCallable() = default;

  [[nodiscard]] virtual Tensor call(const TensorSpec& spec, const Tensor& tensor) const = 0;
  [[nodiscard]] virtual const std::type_info& type() const = 0;
  [[nodiscard]] virtual const void* target() const = 0;
};

template <WeightRole Role, typename T>
class WeightCallableOf final : public WeightCallable {
 public:
  explicit WeightCallableOf(T callable) : callable_(std::move(callable)) {}

  Tensor call([[maybe_unused]] const TensorSpec& spec, [[maybe_unused]] const Tensor& tensor) const override {
    if constexpr (Role == WeightRole::initializer) {
      return callable_(spec.shape, spec.dtype);
    } else {
      return callable_(tensor);
    }
  }
  const std::type_info& type() const override { return typeid(T); }
  const void* target() const override { return &callable_; }

 private:
  T callable_;
};

using WeightCallablePointer = std::shared_ptr<const WeightCallable>;

/// How one class is written and read.
struct WeightClass {
  const std::type_info* type = nullptr;
  Config (*write)(const void* target) = nullptr;
  WeightCallablePointer (*read)(std::string_view class_name, const Config& config) = nullptr;
};

[[nodiscard]] WeightCallablePointer adopt_weight_callable(const WeightCallable* callable);
void register_weight_class(WeightRole role, std::string_view class_name, const WeightClass& weight_class);
[[nodiscard]] Config write_weight_callable(WeightRole role, const WeightCallable* callable);
[[nodiscard]] WeightCallablePointer read_weight_callable(WeightRole role, const Config& config);
[[nodiscard]] const WeightCallable& require_weight_callable(WeightRole role, const WeightCallable* callable);

template <WeightRole Role, Described T>
[[nodiscard]] WeightClass weight_class_of() {
  return {.type = &typeid(T),
          .write = [](const void* target) { return write_options(*static_cast<const T*>(target)); },
          .read =
              [](std::string_view class_name, const Config& config) {
                return adopt_weight_callable(new WeightCallableOf<Role, T>(read_options<T>(class_name, config)));
              }};
}

template <WeightRole Role>
class WeightFunction {
 public:
  static constexpr WeightRole role = Role;

  /// None.
  WeightFunction() = default;
  template <typename T>
    requires(!std::is_base_of_v<WeightFunction, T> &&
             (Role == WeightRole::initializer ? std::is_invocable_r_v<Tensor, const T&, const Shape&, DType>
                                              : std::is_invocable_r_v<Tensor, const T&, const Tensor&>))
  WeightFunction(T callable) : callable_(adopt_weight_callable(new WeightCallableOf<Role, T>(std::move(callable)))) {}
  /// From what `config` gives, or from a name such as "he_normal" or "l2". Throws ValueError for an unknown class.
  explicit WeightFunction(const Config& config) : callable_(read_weight_callable(Role, config)) {}

  [[nodiscard]] bool defined() const { return callable_ != nullptr; }

  /// The struct that this holds, or null if it is of another type.
  template <typename T>
  [[nodiscard]] const T* get_if() const {
    return callable_ && callable_->type() == typeid(T) ? static_cast<const T*>(callable_->target()) : nullptr;
  }

  /// As Keras 3 writes it; null for none. Throws ValueError for a class that is not registered.
  [[nodiscard]] Config config() const { return write_weight_callable(Role, callable_.get()); }

 protected:
  [[nodiscard]] const WeightCallable& callable() const { return require_weight_callable(Role, callable_.get()); }

 private:
  WeightCallablePointer callable_;
};

}  // namespace tinyml::detail

namespace tinyml {

template <typename T>
  requires std::is_base_of_v<detail::WeightFunction<T::role>, T>
struct OptionCodec<T> {
  static Config write(const T& value) { return value.config(); }
  static T read(const Config& config) { return T(config); }
};

}  // namespace tinyml
