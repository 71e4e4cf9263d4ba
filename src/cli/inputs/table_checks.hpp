// Checks that the columns which the flags choose exist, and that a table's rows go with the files of a folder.
#pragma once
#include <vector>

#include "media_input.hpp"
#include "samples.hpp"

namespace tinyml::cli {

/// Throws UsageError if columns are chosen and no file has any. Throws FileError if a CSV file has a column that lists
/// a folder's files in another order than they are read in.
void require_fitting_tables(const SampleFiles& files, const std::vector<MediaInput>& media);

}  // namespace tinyml::cli
