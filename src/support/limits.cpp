// The limits of the process. Each is an atomic, so that reading them takes no lock that a fork could leave held.
#include "tinyml/core/limits.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "support/limit_checks.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/tensor_view.hpp"

namespace tinyml {
namespace {

struct StoredLimit {
  constexpr StoredLimit(std::string_view called, detail::Limit of)
      : name(called), member(of), value(FileLimits{}.*of) {}

  std::string_view name;
  detail::Limit member;
  std::atomic<std::int64_t> value;
};

constinit std::array<StoredLimit, sizeof(FileLimits) / sizeof(std::int64_t)> stored_limits{
    {{"json_depth", &FileLimits::json_depth},
     {"graph_depth", &FileLimits::graph_depth},
     {"nodes", &FileLimits::nodes},
     {"entries", &FileLimits::entries},
     {"text_bytes", &FileLimits::text_bytes},
     {"array_bytes", &FileLimits::array_bytes},
     {"load_bytes", &FileLimits::load_bytes},
     {"load_ratio", &FileLimits::load_ratio},
     {"image_pixels", &FileLimits::image_pixels}}};

const StoredLimit& stored_limit(detail::Limit limit) {
  return *std::ranges::find(stored_limits, limit, &StoredLimit::member);
}

}  // namespace

FileLimits file_limits() {
  FileLimits result;
  for (const StoredLimit& each : stored_limits) result.*each.member = each.value.load(std::memory_order_relaxed);
  return result;
}

void set_file_limits(const FileLimits& limits) {
  for (const StoredLimit& each : stored_limits) {
    if (limits.*each.member < 0)
      throw ValueError("set_file_limits: {} must not be negative, got {}", each.name, limits.*each.member);
  }
  for (StoredLimit& each : stored_limits) each.value.store(limits.*each.member, std::memory_order_relaxed);
}

std::int64_t detail::value_of_limit(Limit limit) { return stored_limit(limit).value.load(std::memory_order_relaxed); }

std::string detail::past_limit_text(Limit limit, std::string_view what) {
  return fmt::format(
      "{} is more than {}, which is FileLimits::{}; if you trust the file, raise that with set_file_limits", what,
      value_of_limit(limit), stored_limit(limit).name);
}

void detail::require_declarable(std::string_view name, const TensorSpec& input) {
  std::int64_t bytes = size_of(input.dtype);
  for (const std::int64_t size : input.shape) bytes = saturating_product(bytes, std::max<std::int64_t>(size, 1));
  require_within(&FileLimits::array_bytes, bytes,
                 fmt::format("the size in bytes of the input '{}', {},", name, input.shape));
}

void detail::throw_past_limit(Limit limit, std::string_view what) {
  throw FileError("{}", past_limit_text(limit, what));
}

}  // namespace tinyml
