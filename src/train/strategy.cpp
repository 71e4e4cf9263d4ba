// The Strategy handle. Its constructors, which choose an implementation, are in `distribute`.
#include "tinyml/train/strategy.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "support/fingerprint.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/model/training_options.hpp"
#include "train/replica_group.hpp"

namespace tinyml {
namespace detail {
namespace {

/// The line in which the character at `position` is.
std::string_view line_around(std::string_view text, std::size_t position) {
  const std::size_t start = text.substr(0, position).rfind('\n') + 1;
  const std::string_view line = text.substr(start, text.find('\n', start) - start);
  return line.empty() ? "nothing more" : line;
}

}  // namespace

void ReplicaGroup::require_same(std::string_view purpose, const std::vector<std::string>& lines) {
  static_cast<void>(meet(fmt::format("the start of {}", purpose), {}));
  const std::string own = fmt::format("{}\n", fmt::join(lines, "\n"));
  const std::vector<std::string> prints = gather(fmt::format("{:016x}", hash_bytes(own.data(), own.size())));
  const auto odd = std::ranges::find_if(prints, [&](const std::string& print) { return print != prints.front(); });
  if (odd == prints.end()) return;

  const auto other = static_cast<std::size_t>(odd - prints.begin());
  const std::vector<std::string> texts = gather(rank == 0 || static_cast<std::size_t>(rank) == other ? own : "");
  const auto position = static_cast<std::size_t>(std::ranges::mismatch(texts[0], texts[other]).in1 - texts[0].begin());
  throw DistributedError("{}: the ranks differ: rank 0 has {}, and rank {} has {}", purpose,
                         line_around(texts[0], position), other, line_around(texts[other], position));
}

void report_current_exception(const Strategy& strategy) noexcept {
  const ReplicaGroup* const group = StrategyAccess::ranks(strategy);
  if (group == nullptr) return;
  try {
    throw;
  } catch (const CancelledError& error) {
    if (!group->cancelled) strategy.fail(error.what());
  } catch (const std::exception& error) {
    strategy.fail(error.what());
  } catch (...) {
    strategy.fail("an exception that is no std::exception");
  }
}

}  // namespace detail

std::string_view Strategy::name() const { return group_ == nullptr ? "off" : std::string_view(group_->options.name); }
int Strategy::num_replicas() const { return group_ == nullptr ? 1 : group_->ranks * group_->local_replicas; }
int Strategy::rank() const { return group_ == nullptr ? 0 : group_->rank; }
int Strategy::num_ranks() const { return group_ == nullptr ? 1 : group_->ranks; }

void Strategy::broadcast(const Variables& variables) const {
  if (num_ranks() == 1) return;
  detail::together(*this, [&] {
    const detail::EagerScope unrecorded;
    std::vector<std::string> lines;
    for (const Variable& each : variables) lines.push_back(fmt::format("variable {} as {}", lines.size(), each.spec()));
    group_->require_same("broadcast", lines);
    // All arrive before any is assigned, so a failure leaves them as they were.
    Tensors values;
    for (const Variable& each : variables) values.push_back(group_->broadcast(each));
    for (std::size_t i = 0; i < variables.size() && !is_chief(); ++i) variables[i].assign(values[i]);
  });
}

void Strategy::fail(std::string_view cause) const noexcept {
  if (num_ranks() > 1) group_->fail(cause);
}

}  // namespace tinyml
