#include "core/variables/variable_log.hpp"

#include <utility>

namespace tinyml::detail {
namespace {

constinit thread_local VariableLog* innermost_variable_log = nullptr;

}  // namespace

VariableLog::VariableLog() : outer_(std::exchange(innermost_variable_log, this)) {}
VariableLog::~VariableLog() { innermost_variable_log = outer_; }

void VariableLog::add_read(const Variable& variable) {
  for (VariableLog* log = innermost_variable_log; log != nullptr; log = log->outer_) {
    if (log->read_ids_.insert(variable.id()).second) log->read_.push_back(variable);
  }
}

void VariableLog::add_assignment(const Variable& variable) {
  for (VariableLog* log = innermost_variable_log; log != nullptr; log = log->outer_) {
    log->assigned_ids_.insert(variable.id());
  }
}

Variables VariableLog::trainable_apart_from(const Variables& known) const {
  std::unordered_set<const void*> excluded = assigned_ids_;
  for (const Variable& variable : known) excluded.insert(variable.id());
  Variables result = read_;
  std::erase_if(result, [&](const Variable& read) { return excluded.contains(read.id()) || !read.trainable(); });
  return result;
}

}  // namespace tinyml::detail
