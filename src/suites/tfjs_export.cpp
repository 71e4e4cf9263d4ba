#include "suites/tfjs_export.hpp"

#include <filesystem>
#include <utility>

#include "tinyml/bench/report.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/arrays.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::cli {
namespace {

Config environment_info() {
  const Config context = bench::context();
  return Config::object({{"type", "cpp-tinyml-cpu"},
                         {"cpuInfo", context.at("processor")},
                         {"memInfo", fmt::format("{} bytes", context.at("memory_bytes"))},
                         {"systemInfo", context.at("system")},
                         {"tinymlVersion", context.at("tinyml_version")},
                         {"compilerVersion", context.at("compiler")}});
}

void write_numbered(const std::filesystem::path& folder, std::string_view stem, TensorSpan arrays) {
  for (std::size_t i = 0; i < arrays.size(); ++i) io::write_npy(folder / fmt::format("{}_{}.npy", stem, i), arrays[i]);
}

}  // namespace

TfjsExport::TfjsExport(std::string root, Config commit_hashes)
    : root_(std::move(root)), commit_hashes_(std::move(commit_hashes)) {
  if (!wanted()) return;
  detail::make_folders(root_);
  const detail::AtomicFile trial(root_ + "/benchmarks.json");
}

void TfjsExport::write_model(const std::string& name, const Model& model, bool as_graph, TensorSpan inputs) const {
  const std::filesystem::path folder = std::filesystem::path(root_) / name;
  std::filesystem::remove_all(folder);  // It removes a link itself, and never what the link points to.
  std::filesystem::create_directory(folder);
  save_model(model, folder / "model.json", {.as_graph = as_graph});
  Tensors rows;
  for (const Tensor& input : inputs) rows.push_back(slice(input, 0, {0, 2}));
  write_numbered(folder, "input", rows);
  write_numbered(folder, "output", model.predict_all(rows));
}

void TfjsExport::add_task(std::string_view model_name, Config task) {
  if (!wanted()) return;
  if (data_.find(model_name) == nullptr) data_.set(model_name, Config::object());
  const std::string function = task.at("functionName").as_string();
  data_.find(model_name)->set(function, std::move(task));
  Config report = Config::object({{"data", data_}, {"environmentInfo", environment_info()}});
  if (!commit_hashes_.as_object().empty()) report.set("commitHashes", commit_hashes_);
  detail::write_whole_file(root_ + "/benchmarks.json", to_string(report) + '\n');
}

}  // namespace tinyml::cli
