// For a layer or a network that is not a recurrent layer, but whose calls may continue each other as well.
#pragma once

namespace tinyml::detail {

class KeepsState {
 public:
  [[nodiscard]] virtual bool is_stateful() const = 0;
  /// What `tinyml::reset_state` does to it.
  virtual void reset_state() const = 0;

 protected:
  ~KeepsState() = default;
};

}  // namespace tinyml::detail
