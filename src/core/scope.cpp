#include "tinyml/core/scope.hpp"

#include <algorithm>
#include <utility>

#include "core/scope_stack.hpp"
#include "core/tensor_data.hpp"
#include "recording/recording.hpp"

namespace tinyml {
namespace {

constinit thread_local const NameScope* innermost_scope = nullptr;
constinit thread_local const NodeInfo* differentiated_node = nullptr;
constinit thread_local TrainingStage current_stage = TrainingStage::forward;

SourceFrame frame_at(const SourceLocation& location) {
  return {.file = location.file, .function = location.function, .line = location.line};
}

}  // namespace

NameScope::NameScope(std::string_view name, const Options& options, SourceLocation location)
    : parent_(innermost_scope), name_(name.begin(), name.end()), options_(options), location_(location) {
  innermost_scope = this;
}

NameScope::~NameScope() { innermost_scope = parent_; }

std::string NameScope::path(std::string_view leaf) {
  std::string result = detail::ScopeStack::path_of(innermost_scope);
  if (!result.empty() && !leaf.empty()) result += '/';
  return result += leaf;
}

namespace detail {

std::string ScopeStack::path_of(const NameScope* scope) {
  std::string path;
  for (; scope != nullptr; scope = scope->options_.absolute ? nullptr : scope->parent_) {
    if (scope->name_.empty()) continue;
    if (!path.empty()) path.insert(path.begin(), '/');
    path.insert(0, scope->name_.data(), scope->name_.size());
  }
  return path;
}

std::optional<std::string> ScopeStack::path_of_owner(const void* owner) {
  for (const NameScope* scope = innermost_scope; owner != nullptr && scope != nullptr; scope = scope->parent_) {
    if (scope->options_.owner == owner) return path_of(scope);
  }
  return std::nullopt;
}

std::vector<SourceFrame> ScopeStack::frames(const SourceLocation& location) {
  if (differentiated_node != nullptr && !differentiated_node->frames.empty()) {
    std::vector<SourceFrame> frames = differentiated_node->frames;
    for (SourceFrame& frame : frames) frame.gradient = true;
    return frames;
  }
  std::vector<SourceFrame> frames{frame_at(location)};
  for (const NameScope* scope = innermost_scope; scope != nullptr; scope = scope->parent_) {
    if (scope->location_.line != 0) frames.push_back(frame_at(scope->location_));
  }
  std::reverse(frames.begin(), frames.end());
  const auto users = std::ranges::find_if_not(frames, is_library_file, &SourceFrame::file);
  if (users != frames.end()) frames.erase(frames.begin(), users);
  return frames;
}

bool is_library_file(std::string_view file) {
  constexpr std::string_view own = __FILE__;
  constexpr std::string_view sources = own.substr(0, own.size() - std::string_view("core/scope.cpp").size());
  return (!sources.empty() && file.starts_with(sources)) || file.find("include/tinyml/") != std::string_view::npos;
}

TrainingStage ScopeStack::stage() { return current_stage; }
StageScope::StageScope(TrainingStage stage) : outer_(std::exchange(current_stage, stage)) {}
StageScope::~StageScope() { current_stage = outer_; }

std::string_view ScopeStack::innermost_name() {
  if (innermost_scope == nullptr) return {};
  return {innermost_scope->name_.data(), innermost_scope->name_.size()};
}

std::uint64_t ScopeStack::fingerprint(const NameScope* scope) {
  if (scope == nullptr) return 0;
  if (scope->fingerprint_ != 0) return scope->fingerprint_;
  Fingerprint hash;
  hash.add(fingerprint(scope->parent_));
  hash.add_bytes(scope->name_.data(), scope->name_.size());
  hash.add(scope->location_);
  hash.add(2 * Fingerprint::word(scope->options_.owner) + (scope->options_.absolute ? 1 : 0));
  return scope->fingerprint_ = hash.value();
}

void ScopeStack::add_to(Fingerprint& hash) {
  hash.add(fingerprint(innermost_scope) + static_cast<std::uint64_t>(current_stage));
  if (differentiated_node == nullptr) return;
  for (const SourceFrame& frame : differentiated_node->frames)
    hash.add(static_cast<std::uint64_t>(frame.line) << 32U | frame.file.size());
}

GradientScope::GradientScope(const NodeInfo& forward, const Tensor& output)
    : scope_("gradients/" + forward.name + "_grad", NameScope::Options{.absolute = true}),
      outer_(std::exchange(differentiated_node, &forward)),
      recorded_(output.defined() && Recording::mark(RunLog::Entry::gradient_begin, id_of(output))) {}

GradientScope::~GradientScope() {
  differentiated_node = outer_;
  if (recorded_) Recording::mark(RunLog::Entry::gradient_end);
}

}  // namespace detail
}  // namespace tinyml
