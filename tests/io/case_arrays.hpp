// The arrays of a fixture, which are in the values.npz of its folder. tests/fixtures/README.md lists their names.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/containers/zip.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/arrays.hpp"

namespace tinyml::testing {

inline Tensor case_array(const std::filesystem::path& folder, const std::string& name) {
  return io::read_npz(folder / "values.npz", name);
}

/// Those named stem_0, stem_1 and so on.
inline Tensors case_arrays(const std::filesystem::path& folder, std::string_view stem) {
  const std::map<std::string, Tensor> all = io::read_npz(folder / "values.npz");
  Tensors arrays;
  const auto next = [&] { return fmt::format("{}_{}", stem, arrays.size()); };
  while (all.contains(next())) arrays.push_back(all.at(next()));
  return arrays;
}

/// Makes a case of a folder that holds a model.
inline void write_case_arrays(const std::filesystem::path& folder, const Tensor& input, const Tensors& outputs) {
  const TempDirectory scratch;
  std::vector<detail::ZipEntry> entries;
  const auto add = [&](const std::string& name, const Tensor& array) {
    io::write_npy(scratch.file(name), array);
    entries.push_back({name, read_file(scratch.file(name))});
  };
  add("input_0.npy", input);
  for (std::size_t i = 0; i < outputs.size(); ++i) add(fmt::format("output_{}.npy", i), outputs[i]);
  detail::write_zip(folder / "values.npz", entries);
}

}  // namespace tinyml::testing
