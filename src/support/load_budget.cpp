#include "support/load_budget.hpp"

#include <algorithm>

#include "support/limit_checks.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {

LoadBudget::LoadBudget() : outer_(current), allowed_(value_of_limit(&FileLimits::load_bytes)) { current = this; }

LoadBudget::~LoadBudget() { current = outer_; }

void LoadBudget::credit(const std::string& name, std::int64_t file_bytes) {
  if (current == nullptr || !current->credited_.insert(name).second) return;
  const std::int64_t more = saturating_product(file_bytes, value_of_limit(&FileLimits::load_ratio));
  current->allowed_ += std::min(more, INT64_MAX - current->allowed_);
}

void LoadBudget::take(std::int64_t count, std::int64_t bytes_each) {
  const std::int64_t bytes = saturating_product(std::max<std::int64_t>(count, 0), bytes_each);
  if (bytes > allowed_ - spent_) {
    // One large request may come from a size that a reader only tries; then it can go on without.
    ran_out_ = ran_out_ || bytes <= bytes_per_step;
    refuse();
  }
  spent_ += bytes;
}

void LoadBudget::take_for_op(const Op& op, SpecSpan inputs, SpecSpan outputs, bool runs) {
  constexpr std::int64_t float_ops_per_byte = 64;  // They take about as long as first touching a byte does.
  take(1, bytes_per_step);
  if (!runs) return;
  // A broadcast view allocates nothing, yet whatever reads it goes through all its elements.
  for (const TensorSpec& output : outputs) take(output.size(), 1);
  take(op.cost(inputs, outputs).value_or(Cost{}).float_ops / float_ops_per_byte, 1);
}

void LoadBudget::require_kept() const {
  if (ran_out_) refuse();
}

void LoadBudget::refuse() const {
  throw FileError(
      "reading it takes more than {} bytes of memory and work, which is FileLimits::load_bytes and "
      "FileLimits::load_ratio "
      "times its size; if you trust the file, raise one with set_file_limits",
      allowed_);
}

}  // namespace tinyml::detail
