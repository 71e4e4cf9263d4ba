// The safetensors format: tensors by name. `load_weights` and `save_weights` use it for a model's weights, and
// `load_torch_weights` for those of PyTorch.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tinyml/core/tensor.hpp"
#include "tinyml/model/model.hpp"

namespace tinyml::io {

/// Types that a Tensor lacks are widened as by `read_npy`, and bfloat16 to float32. Throws FileError, naming the entry,
/// for a file that is cut off or inconsistent, and for floats of fewer than 16 bits.
[[nodiscard]] std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path);

/// Replaces the file atomically. Throws ValueError for the name "__metadata__", which the format reserves.
void write_safetensors(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors);

}  // namespace tinyml::io

namespace tinyml {

/// A layer is given by its path, such as "encoder/dense", and a module by its dotted name, such as "encoder.fc". Each
/// stands for all that is inside it too, and "" for the whole.
struct LoadTorchWeightsOptions {
  /// The module of each layer that the two sides name differently.
  std::map<std::string, std::string> names{};
  /// The layers that get no weights from the file, such as a new head.
  std::vector<std::string> kept{};
  /// The modules and entries that have no place in the model.
  std::vector<std::string> ignored{};
  /// For a layer that reads or makes a flattened image: whether PyTorch had that image's channels first (true), or its
  /// values in the same order as this model (false). It is needed only where the model's graph does not show it.
  std::map<std::string, bool> channels_first{};
};

/// Gives a built model the weights of a PyTorch state dict, in a `.safetensors` file or in the shards that a
/// `.safetensors.index.json` lists. It pairs layers with modules, and rearranges kernels, gates and flattened images;
/// docs/pytorch-weights.md has the rules.
///
/// Throws FileError, listing both sides, unless each layer has just one module that it can be, and each module a layer.
/// Throws ValueError if an option names no layer, and StateError before the model is built. Then no weight changes.
void load_torch_weights(const Model& model, const std::filesystem::path& path,
                        const LoadTorchWeightsOptions& options = {});

namespace detail {
/// The file, if it is safetensors with PyTorch's names, or an index and its shards. None for any other file.
[[nodiscard]] std::vector<std::filesystem::path> files_of_state_dict(const std::filesystem::path& path);
}  // namespace detail

}  // namespace tinyml
