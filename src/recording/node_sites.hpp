// Descriptions of eager ops, reads and regions, kept by each thread so that recording one again builds no string.
#pragma once
#include <cstdint>
#include <string_view>

#include "core/hooks.hpp"
#include "core/kernel.hpp"
#include "core/scope_stack.hpp"

namespace tinyml::detail {

/// What a log points to. It never changes.
struct LoggedSite {
  NodeInfoPointer info;  ///< Its name is not made unique yet, and its inputs have none.
  std::shared_ptr<const KernelInfo> kernel{};
};

/// One place in the source, under one stack of name scopes, with one set of shapes and attributes. All that recording
/// it again reads is in here, as whatever it points to is out of the cache by then.
struct NodeSite {
  const LoggedSite* logged = nullptr;
  const NodeInfo* info = nullptr;
  const char* kernel_name = nullptr;  ///< Those of an op's latest execution, which stand for their text.
  const char* kernel_method = nullptr;
  bool is_new = true;
};

/// What keeps the `logged` of this thread's present sites alive.
[[nodiscard]] const std::shared_ptr<const void>& site_owner();
void set_kernel(NodeSite& site, const KernelLabel& kernel);

/// Each is valid until this thread's next call of any of them.
[[nodiscard]] NodeSite& op_site(const Op& op, SpecSpan inputs, SpecSpan outputs, const CallSite& call);
[[nodiscard]] NodeSite& variable_site(const Variable& variable);
/// The attribute "scope" of its description is the path of the name scopes around it.
[[nodiscard]] NodeSite& region_site(std::string_view name, const SourceLocation& location);
/// Its op type is the first part of its name. So is its "scope", so that a stage of a dataset nests in another.
[[nodiscard]] NodeSite& phase_site(std::string_view name, const SourceLocation& location, SpecSpan inputs);
[[nodiscard]] NodeInfoPointer describe_phase(std::string_view name, const SourceLocation& location = nowhere,
                                             SpecSpan inputs = {});

}  // namespace tinyml::detail
