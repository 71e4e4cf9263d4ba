#include "recording/node_sites.hpp"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "core/scope_stack.hpp"
#include "core/variables/variable_data.hpp"
#include "platform/per_thread.hpp"
#include "recording/node_namer.hpp"
#include "support/fingerprint.hpp"

namespace tinyml::detail {
namespace {

/// Sites by their fingerprints, with open addressing. When it is at its largest and fills up, it starts over.
class SiteTable {
 public:
  template <typename Describe>
  [[nodiscard]] NodeSite& find_or_add(std::uint64_t key, const Describe& describe) {
    if (logged_->size() > 2 * most_slots) start_over();  // Ops that change their kernel again and again.
    if (Slot& found = slot_of(key); found.key == key) return found.site;
    NodeInfoPointer info = describe();
    if (2 * ++used_ > slots_.size()) make_room();
    const LoggedSite& logged = add({std::move(info)});
    return (slot_of(key) = {key, {&logged, logged.info.get()}}).site;
  }

  [[nodiscard]] const LoggedSite& add(LoggedSite site) { return logged_->emplace_back(std::move(site)); }
  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  struct Slot {
    std::uint64_t key = 0;
    NodeSite site{};
  };
  static constexpr std::size_t most_slots = std::size_t{1} << 14U;

  Slot& slot_of(std::uint64_t key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = key & mask;
    while (slots_[at].key != key && slots_[at].key != 0) at = (at + 1) & mask;
    return slots_[at];
  }

  void make_room() {
    if (slots_.size() == most_slots) return start_over();
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.key != 0) slot_of(slot.key) = slot;
    }
  }

  void start_over() {
    owner_ = logged_ = std::make_shared<std::deque<LoggedSite>>();
    std::ranges::fill(slots_, Slot());
    used_ = 1;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::size_t used_ = 0;
  /// Other threads may read its elements meanwhile, which never move.
  std::shared_ptr<std::deque<LoggedSite>> logged_ = std::make_shared<std::deque<LoggedSite>>();
  std::shared_ptr<const void> owner_ = logged_;
};

SiteTable& site_table() { return per_thread<SiteTable>(); }

std::uint64_t fingerprint_by_attributes(const Op& op, SpecSpan inputs, SpecSpan outputs) {
  const std::string text = std::string(op.name()) + to_string(op.attributes());
  Fingerprint hash;
  hash.add_bytes(text.data(), text.size());
  hash.add(static_cast<std::uint64_t>(op.cost(inputs, outputs).value_or(Cost{-1}).float_ops));
  for (const TensorSpec& spec : outputs) hash.add(spec);
  return hash.value();
}

}  // namespace

std::uint64_t fingerprint_of(const std::type_info& type, const void* bytes, std::size_t count) {
  return hash_bytes(bytes, count) ^ Fingerprint::word(&type);
}

const std::shared_ptr<const void>& site_owner() { return site_table().owner(); }

void set_kernel(NodeSite& site, const KernelLabel& kernel) {
  site.logged =
      &site_table().add({site.logged->info, std::make_shared<const KernelInfo>(KernelInfo{
                                                std::string(kernel.name), std::string(kernel.method), kernel.work})});
  site.kernel_name = kernel.name.data();
  site.kernel_method = kernel.method.data();
}

NodeSite& op_site(const Op& op, SpecSpan inputs, SpecSpan outputs, const CallSite& call) {
  Fingerprint hash;
  hash.add(call.location);
  if (!call.name.empty()) hash.add_bytes(call.name.data(), call.name.size());
  for (const TensorSpec& spec : inputs) hash.add(spec);
  const std::uint64_t own = op.fingerprint();
  hash.add(own != 0 ? own : fingerprint_by_attributes(op, inputs, outputs));
  ScopeStack::add_to(hash);
  return site_table().find_or_add(hash.value(), [&] { return describe_op(op, inputs, outputs, call); });
}

NodeSite& variable_site(const Variable& variable) {
  const VariableData& data = VariableAccess::data(variable);
  Fingerprint hash;
  hash.add(2 * data.serial + (variable.trainable() ? 1 : 0));
  ScopeStack::add_to(hash);
  return site_table().find_or_add(hash.value(), [&] { return describe_variable(variable); });
}

NodeSite& region_site(std::string_view name, const SourceLocation& location) {
  Fingerprint hash;
  hash.add_bytes(name.data(), name.size());
  hash.add(location);
  ScopeStack::add_to(hash);
  return site_table().find_or_add(hash.value(), [&] {
    return std::make_shared<const NodeInfo>(NodeInfo{.name = NameScope::path(name),
                                                     .op_type = "Region",
                                                     .kind = NodeKind::region,
                                                     .attributes = Config::object({{"scope", NameScope::path()}}),
                                                     .frames = ScopeStack::frames(location),
                                                     .float_ops = 0});
  });
}

NodeInfoPointer describe_phase(std::string_view name, const SourceLocation& location, SpecSpan inputs) {
  const std::string type(name.substr(0, name.find('/')));
  NodeInfo info{.name = std::string(name),
                .op_type = type,
                .kind = NodeKind::phase,
                .input_specs = {inputs.begin(), inputs.end()},
                .attributes = Config::object({{"scope", type}}),
                .float_ops = 0};
  if (location.line != 0 && !is_library_file(location.file))
    info.frames = {{location.file, location.function, location.line}};
  return std::make_shared<const NodeInfo>(std::move(info));
}

NodeSite& phase_site(std::string_view name, const SourceLocation& location, SpecSpan inputs) {
  Fingerprint hash;
  hash.add(location);
  hash.add_bytes(name.data(), name.size());
  for (const TensorSpec& spec : inputs) hash.add(spec);
  return site_table().find_or_add(hash.value(), [&] { return describe_phase(name, location, inputs); });
}

}  // namespace tinyml::detail
