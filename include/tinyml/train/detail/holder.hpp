// What the handles of losses, metrics, optimizers, schedules and callbacks have in common.
#pragma once
#include <memory>
#include <utility>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {

/// Shares an object of any class derived from `Base`.
template <typename Base>
class Holder {
 public:
  [[nodiscard]] bool defined() const { return object_ != nullptr; }
  /// These throw StateError if the handle is empty.
  [[nodiscard]] Base& operator*() const {
    if (!defined()) throw StateError("the {} handle is empty", Base::kind);
    return *object_;
  }
  [[nodiscard]] Base* operator->() const { return &**this; }

  /// The object, or null if it is of another class.
  template <typename Derived>
  [[nodiscard]] const Derived* get_if() const {
    return dynamic_cast<const Derived*>(object_.get());
  }

 protected:
  Holder() = default;
  explicit Holder(std::shared_ptr<Base> object) : object_(std::move(object)) {}

 private:
  std::shared_ptr<Base> object_;
};

}  // namespace tinyml::detail
