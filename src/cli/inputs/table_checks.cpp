#include "table_checks.hpp"

#include <algorithm>

#include "cli/commands.hpp"
#include "tinyml/io/data_files.hpp"

namespace tinyml::cli {
namespace {

using TextColumn = std::vector<std::string>;

std::vector<std::string> tables_among(std::vector<std::string> paths) {
  std::erase_if(
      paths, [](const std::string& path) { return path.empty() || is_media_path(path) || !detail::is_csv_file(path); });
  return paths;
}

TextColumn sorted_copy(TextColumn column) {
  std::ranges::sort(column);
  return column;
}

void require_order_of_files(const std::string& table, std::vector<TextColumn> columns,
                            const std::vector<std::filesystem::path>& paths) {
  for (TextColumn& column : columns) {
    for (std::string& field : column) field.erase(0, field.find_last_of("/\\") + 1);
  }
  // Names with their endings count first, since a column that numbers the rows may look like those without.
  for (const bool with_endings : {true, false}) {
    TextColumn names;
    for (const std::filesystem::path& path : paths)
      names.push_back((with_endings ? path.filename() : path.stem()).string());
    if (std::ranges::count(columns, names) > 0) return;
    const auto listing = std::ranges::find(columns, sorted_copy(names), sorted_copy);
    if (listing == columns.end()) continue;
    const auto row = static_cast<std::size_t>(std::ranges::mismatch(names, *listing).in1 - names.begin());
    throw FileError(
        "row {} of '{}' is for '{}', but file {} of the folder is '{}'; sort the rows as text, by folder and then by "
        "name",
        row + 1, table, (*listing)[row], row + 1, paths[row].string());
  }
}

}  // namespace

void require_fitting_tables(const SampleFiles& files, const std::vector<MediaInput>& media) {
  const auto check = [&](std::string_view flag, const std::vector<std::string>& paths, const io::CsvOptions& csv) {
    if (csv.columns.empty()) return;
    const std::vector<std::string> tables = tables_among(paths);
    if (tables.empty())
      throw UsageError(fmt::format("{} applies only to CSV files, and '{}' is none", flag, paths.back()));
    for (const std::string& table : tables) {
      for (const MediaInput& folder : media)
        require_order_of_files(table, detail::read_unchosen_csv_columns(table, csv), folder.files().file_paths);
    }
  };
  io::CsvOptions csv = files.csv;
  csv.target_columns.clear();
  if (!files.inputs.empty()) check("--columns", files.inputs, csv);
  csv.columns = files.csv.target_columns;
  check("--target-columns", files.targets.empty() ? files.inputs : files.targets, csv);
}

}  // namespace tinyml::cli
