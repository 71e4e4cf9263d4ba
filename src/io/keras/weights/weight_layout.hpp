// Where the two layouts of HDF5 files keep each variable of a model.
#pragma once
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/containers/hdf5.hpp"
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/layer_tree.hpp"
#include "tinyml/layers/lora.hpp"

namespace tinyml::detail::keras {

/// The weights that one group of a file holds, in order.
struct WeightGroup {
  std::string path{};
  LayerHandle layer{};
  Variables weights{};
  /// Set if the first of `weights` stands for its sum with these factors, which the group leaves out.
  const layers::Lora* lora = nullptr;
  /// Set by `mark_tables`.
  bool has_table = false;
};

/// The layout of `.keras` and `.weights.h5`: a group for each layer at any depth, named by its class and a counter.
[[nodiscard]] std::vector<WeightGroup> groups_by_class(const LayerTree& model, const Dialect& dialect);

/// The layout of `.h5`: a group for each of the model's own layers, under its name, and last one for the model.
[[nodiscard]] std::vector<WeightGroup> groups_by_name(const LayerTree& model, const Dialect& dialect);
inline constexpr std::string_view own_weights_group = "top_level_model_weights";

/// A variable and the dataset that holds it.
struct Placed {
  Variable variable{};
  std::string dataset{};
  /// For a kernel that is stored in another arrangement.
  std::function<Tensor(const Tensor&)> arrange{};
  /// Datasets that go on where the last axis of the first ends.
  std::vector<std::string> continued_in{};
  /// That of each dataset, where it is known and is not the variable's.
  std::optional<Shape> saved_shape{};
  /// In place of a dataset, for a weight that had no value yet when the file was saved.
  Tensor initial{};
  /// In place of all that, for what `layer_tables.hpp` reads.
  std::function<void()> set_table{};
};
using Placement = std::vector<Placed>;

/// `variables[i]` as "group/i".
[[nodiscard]] Placement numbered(const std::string& group, const Variables& variables);
/// "parent/child", or the one that is not empty.
[[nodiscard]] std::string joined(const std::string& parent, std::string_view child);

/// Throws FileError, naming the entry, unless it has the shape of the variable.
void require_fit(const Hdf5File& file, const Placed& placed);
/// Checks every shape, and then reads one tensor at a time.
void read_placed(const Hdf5File& file, const Placement& placement);

/// What a new HDF5 file is to hold. Nothing is copied until it is written, one tensor at a time.
struct Hdf5Contents {
  struct Attribute {
    std::string group{};
    std::string name{};
    Config value{};  ///< A string or a list of them.
  };
  std::vector<Attribute> attributes{};
  std::vector<std::pair<std::string, Tensor>> datasets{};

  void add(const Placement& placement);
  /// Its weights as "path/0", "path/1", ...
  void add_numbered(const WeightGroup& group);
  /// With `left_out`, the tensors' places stay unwritten, and it gets each tensor under its offset in the file.
  void write(const std::filesystem::path& path, std::map<std::int64_t, Tensor>* left_out = nullptr) const;
  /// Writes it atomically. Errors name the file.
  void replace(const std::filesystem::path& path) const;
};

/// Throws FileError for a folder, a device or a pipe: both formats are written by seeking.
void require_regular_target(const std::filesystem::path& path);

/// A list attribute of `.h5`, which Keras splits into "name0", "name1", ... when it is long.
[[nodiscard]] std::vector<std::string> read_name_list(const Hdf5File& file, const std::string& group,
                                                      const std::string& name);
void add_name_list(Hdf5Contents& contents, const std::string& group, const std::string& name,
                   const std::vector<std::string>& values);

}  // namespace tinyml::detail::keras
