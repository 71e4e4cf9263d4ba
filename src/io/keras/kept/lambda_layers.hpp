// Lambda layers, whose Python code the user replaces by name.
#pragma once
#include <map>
#include <set>
#include <string>

#include "io/keras/saved_form.hpp"
#include "tinyml/io/lambda_function.hpp"
#include "tinyml/layers/layer.hpp"

namespace tinyml::detail::keras {

/// Makes them for one file. `path` is the names of the layers around one and its own, joined by slashes.
class LambdaLayers {
 public:
  explicit LambdaLayers(const LambdaFunctions& functions) : functions_(functions) {}

  [[nodiscard]] bool has_function_for(const Config& entry, const std::string& path) const;
  /// Throws ValueError, showing the call that would do, if there is no function that fits.
  [[nodiscard]] LayerHandle make(const Config& entry, const std::string& path, const Dialect& dialect);
  /// Throws ValueError if a function has replaced no layer.
  void require_all_used() const;

 private:
  const LambdaFunctions& functions_;
  std::set<std::string> paths_;
  std::map<std::string, Config> replaced_code_;  // By the name of the function.
};

/// Whether it is such a layer, or has one inside.
[[nodiscard]] bool holds_lambda(const LayerHandle& layer);

/// Throws ShapeError if `saved` is a shape, and has another rank than the result or another size where both have one.
void require_saved_shape(std::string_view layer, const Shape& result, const Config& saved);

}  // namespace tinyml::detail::keras
