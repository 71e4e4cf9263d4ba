// Layers that only a file can make. Each keeps its entry, and is saved again as that.
#pragma once
#include <string>

#include "io/keras/saved_form.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

class KeptLayer : public Layer {
 public:
  /// `entry` is from `upgrade_model`, and `major` is the version of Keras that wrote it.
  KeptLayer(const Config& entry, int major);

  [[nodiscard]] std::string class_name() const override { return kind_; }
  [[nodiscard]] Config config() const override;

  /// Throws ValueError unless the dialect is of the version that it came from.
  [[nodiscard]] virtual Config describe(const Dialect& dialect, const Warn& warn) const;

 private:
  std::string kind_;
  Config options_;
  int major_;
};

/// Before a model's config is upgraded: gives each entry that may become such a layer a copy of its options as text.
[[nodiscard]] Config with_kept_options(const Config& saved);

/// Throws ValueError, saying which name to save under, unless the dialect is that version of Keras.
void require_same_version(int major, const Dialect& dialect);

}  // namespace tinyml::detail::keras
