// CSV files as tensors and as datasets.
#include "tinyml/io/csv.hpp"

#include <unordered_set>

#include "io/csv/csv_layout.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/data_files.hpp"

namespace tinyml::io {
namespace {

detail::CsvTable open_csv_table(const std::filesystem::path& path, const CsvOptions& options) {
  return {path, options, detail::find_csv_layout(path, options)};
}

}  // namespace

Tensor read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  const detail::WholePhase phase(detail::phases::load);
  detail::CsvTable table = open_csv_table(path, options);
  const std::size_t columns = table.inputs().size();
  const std::size_t row_bytes = columns * static_cast<std::size_t>(size_of(options.dtype));
  std::vector<std::byte> bytes;
  std::size_t rows = 0;
  for (; table.next_row(); ++rows) {
    if (table.stream().compressed()) {
      table.stream().require_within(&FileLimits::array_bytes, static_cast<std::int64_t>(bytes.size() + row_bytes),
                                    "the size in bytes that it unpacks to");
    }
    bytes.resize(bytes.size() + row_bytes);
    table.convert(table.inputs(), bytes.data() + rows * row_bytes);
  }
  return detail::copy_from(bytes.data(), rows * columns,
                           {options.dtype, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns)}});
}

Dataset stream_csv(const std::filesystem::path& path, const CsvOptions& options) {
  (void)open_csv_table(path, options);  // A missing file or column is an error now, not at the first pass.
  return Dataset::from_generator(
      [path, options](std::int64_t /*pass*/) {
        return [table = std::make_shared<detail::CsvTable>(open_csv_table(path, options))](Example& example) {
          if (!table->next_row()) return false;
          example.inputs.push_back(table->row(table->inputs()));
          if (!table->targets().empty()) example.targets.push_back(table->row(table->targets()));
          return true;
        };
      },
      Dataset::unknown, "csv");
}

std::vector<std::string> read_csv_header(const std::filesystem::path& path, const CsvOptions& options) {
  return open_csv_table(path, options).names();
}

}  // namespace tinyml::io

namespace tinyml::detail {

std::vector<std::vector<std::string>> read_unchosen_csv_columns(const std::filesystem::path& path,
                                                                const io::CsvOptions& options) {
  CsvTable table = io::open_csv_table(path, options);
  std::vector<std::vector<std::string>> columns;
  const std::vector<std::size_t> listed = table.chosen();
  const std::unordered_set<std::size_t> chosen(listed.begin(), listed.end());
  while (table.next_row()) {
    columns.resize(table.fields().size() - chosen.size());
    for (std::size_t i = 0, next = 0; i < table.fields().size(); ++i) {
      if (!chosen.contains(i)) columns[next++].push_back(table.fields()[i]);
    }
  }
  return columns;
}

}  // namespace tinyml::detail
