// The frame around each read of a file of models or weights.
#pragma once
#include <filesystem>

#include "core/load_budget.hpp"
#include "io/byte_stream.hpp"
#include "io/keras/saved_form.hpp"

namespace tinyml::detail {

/// Runs `read` on a budget that follows the file's size. Any error becomes a FileError that starts with its name.
inline void read_within_limits(const std::filesystem::path& path, FunctionRef<void()> read) {
  keras::within(path.string(), [&] {
    const LoadBudget budget;
    credit_file(path);
    read();
    budget.require_kept();
  });
}

}  // namespace tinyml::detail
