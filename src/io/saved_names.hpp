// The names under which a file has a model's layers. Those of layers that were given none depend on how many layers the
// process had made before, so the same model built again has other numbers, in the same order.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "io/keras/saved_form.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/io/model_files.hpp"

namespace tinyml::detail {

struct NamedLayer {
  const Layer* layer = nullptr;
  bool listed = true;  ///< Any file of this model names it. It may leave out others, such as cells and nested models.
};

class SavedNames {
 public:
  SavedNames() = default;
  explicit SavedNames(std::map<const Layer*, std::string> renamed) : renamed_(std::move(renamed)) {}

  [[nodiscard]] const std::string& of(const Layer& layer) const {
    const auto found = renamed_.find(&layer);
    return found == renamed_.end() ? layer.name() : found->second;
  }

 private:
  std::map<const Layer*, std::string> renamed_;
};

/// Calls `match`, which throws FileError and changes nothing if the weights do not fit. If the file has as many layers
/// of each kind as the model, and all its named ones, the unnamed ones are paired in the order of their numbers.
/// Otherwise names count as they are, and it throws FileError if an unnamed layer shares one only by chance.
void match_by_name(const std::vector<NamedLayer>& layers, const std::vector<std::string>& names_in_file,
                   const LoadWeightsOptions& options, FunctionRef<void(const SavedNames&)> match);

/// Tells `options.warn` of each layer that is `left`, or throws FileError with the reasons if no layer `was_set`.
void report_left_layers(const std::vector<std::string>& left, bool was_set, const LoadWeightsOptions& options);

}  // namespace tinyml::detail
