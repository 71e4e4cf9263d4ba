// The tables of Discretization and IntegerLookup. They are no weights here, since their sizes change, but files keep
// some among the weights and others beside them.
#pragma once
#include <set>

#include "io/containers/zip.hpp"
#include "io/keras/files/saved_file.hpp"
#include "io/keras/weights/saved_groups.hpp"

namespace tinyml::detail::keras {

struct SavedTables {
  Placement placement{};             ///< Sets them, and has been tried on copies of the layers.
  std::set<std::string> datasets{};  ///< Those of the file that are no weights.
  /// The names of the layers that a table does not fit, and why.
  std::vector<std::pair<std::string, std::string>> misfits{};
};

/// `path_in_file` gives the name that the file has for a group of `groups_by_class`. Throws FileError.
[[nodiscard]] SavedTables find_saved_tables(const SavedFile& file, const LayerTree& model,
                                            FunctionRef<std::string(const std::string&)> path_in_file);

/// For matching by name: sets `has_table` on both sides, if the file has any table.
void mark_tables(const SavedFile& file, std::vector<SavedGroup>& saved, std::vector<WeightGroup>& groups);
/// Those of a layer that was matched with this group. Throws FileError.
[[nodiscard]] SavedTables find_tables_in(const SavedFile& file, const SavedGroup& saved, const LayerHandle& layer);

/// The vocabularies as entries of a `.keras` archive. It takes them out of the model's `entry`, where a large one would
/// be slow to read.
[[nodiscard]] std::vector<ZipEntry> move_vocabularies_to_assets(Config& entry, const LayerTree& model);

/// These add the `idf_weights` that Keras expects among the weights: to a group of `groups_by_class`,
void add_tables_by_class(Hdf5Contents& contents, const WeightGroup& group);
/// and to a layer's group of `groups_by_name`.
void add_tables_by_name(WeightGroup& group);

}  // namespace tinyml::detail::keras
