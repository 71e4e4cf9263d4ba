// The frame around each read of a file of models or weights.
#pragma once
#include <filesystem>

#include "io/keras/saved_form.hpp"
#include "io/streams/byte_stream.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail {

/// Runs `read` on a budget, which it credits with what it opens. Any error becomes a FileError that starts with `name`.
inline void read_within_limits(const std::string& name, FunctionRef<void()> read) {
  keras::within(name, [&] {
    const LoadBudget budget;
    read();
    budget.require_kept();
  });
}

inline void read_file_within_limits(const std::filesystem::path& path, FunctionRef<void()> read) {
  read_within_limits(path.string(), [&] {
    credit_file(path);
    read();
  });
}

}  // namespace tinyml::detail
