// PyTorch's side of a load: the entries of a state dict, grouped into modules.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/named_weights.hpp"
#include "io/safetensors/place.hpp"
#include "tinyml/io/safetensors.hpp"

namespace tinyml::detail::torch {

/// The entries that one layer takes. An `nn.LSTM` is one module for each layer and direction, such as "lstm.l0", with
/// the keys of a cell. An `nn.MultiheadAttention` is four of `nn.Linear`. A bare parameter is one, with the key "".
struct Module {
  Place place{};
  std::map<std::string, StoredWeight> entries{};
  bool reverse = false;   ///< It is the second direction of a recurrent module.
  std::string refusal{};  ///< Why no layer can take it, if so.

  [[nodiscard]] std::string name() const { return place.text('.'); }
  /// "bias [4], weight [4, 8]".
  [[nodiscard]] std::string contents() const;
};

struct StateDict {
  std::vector<Module> modules{};               ///< In the order of their names, and of their numbers. None is ignored.
  std::map<std::string, std::string> names{};  ///< The option, with its modules named as these are.
};

/// Reads no tensor yet. Throws FileError.
[[nodiscard]] StateDict open_state_dict(const std::filesystem::path& path, const LoadTorchWeightsOptions& options);

}  // namespace tinyml::detail::torch
