// The rows of a data file in a random order, in memory that does not depend on how many there are.
#pragma once
#include <memory>

#include "io/arrays/stored_array.hpp"

namespace tinyml::detail {

/// For a stream that can seek, and is at the first element of a row-major array.
[[nodiscard]] Dataset shuffled_stored_rows(std::shared_ptr<ByteStream> stream, const ArrayHeader& header,
                                           std::int64_t seed);

/// Reads the rows now, which must be alike, into a temporary file. `name` starts its errors.
[[nodiscard]] Dataset shuffled_copy(const Dataset& rows, const std::string& name, std::int64_t seed);

}  // namespace tinyml::detail
