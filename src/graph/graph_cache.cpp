#include "graph/graph_cache.hpp"

#include <algorithm>

#include "graph/run/executor.hpp"
#include "recording/phase.hpp"
#include "recording/run_hook.hpp"
#include "runtime/settings.hpp"
#include "runtime/thread_pool.hpp"

namespace tinyml::detail {
namespace {

template <typename A, typename B>
bool same_elements(const A& a, const B& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

bool has_form(const GraphCache::Traced& traced, const Overloads::Form& form) {
  return *traced.types == *form.types && same_elements(traced.argument_lengths, form.lengths);
}

SpecList defined_specs(const Signature& signature) {
  SpecList specs;
  for (const std::optional<TensorSpec>& spec : signature) {
    if (spec) specs.push_back(*spec);
  }
  return specs;
}

template <typename Outputs>
Outputs select_outputs(const Outputs& all, GraphCache::Selection selection) {
  if (!selection) return all;
  Outputs chosen;
  for (const int index : *selection) {
    if (index < 0 || static_cast<std::size_t>(index) >= all.size()) {
      throw IndexError("the function has {} outputs, so there is no output {}", all.size(), index);
    }
    chosen.push_back(all[static_cast<std::size_t>(index)]);
  }
  return chosen;
}

/// A profile of values needs the output of each node, and so a plan of its own.
bool must_run_unfused() { return modes().recording != nullptr && modes().recording->wants_values(); }

bool is_ready(const Plan& plan) { return plan.records != nullptr || modes().recording == nullptr; }

/// A tape must see each op, and an enclosing trace or functional model takes them into its own graph.
bool must_call_in_place(TensorSpan inputs) {
  return modes().tracer != nullptr || modes().tape != nullptr ||
         std::any_of(inputs.begin(), inputs.end(), [](const Tensor& x) { return x.defined() && !x.has_value(); });
}

}  // namespace

GraphCache::GraphCache(const FunctionOptions& options, GraphFunction::Body flat_body)
    : options_(options), flat_body_(std::move(flat_body)) {
  if (options.cache_size < 1) throw ValueError("function: cache_size must be at least 1, got {}", options.cache_size);
}

Overloads::Results GraphCache::run(const Overloads::Form& form, Overloads::Body body, TensorSpan inputs,
                                   Selection selection) {
  if (must_call_in_place(inputs)) {
    if (modes().tracer != nullptr && modes().tracer->sizes != nullptr) modes().tracer->sizes->stay_closed();
    Lengths lengths;
    const Tensors results = select_outputs(body(inputs, lengths), selection);
    return {{results.begin(), results.end()}, std::move(lengths)};
  }
  const DispatchPhase dispatch;
  ForkGuard preparing;
  std::shared_ptr<const Compiled> compiled = find(form, inputs, selection);
  const std::shared_ptr<void> observed =
      observe_run(compiled == nullptr ? static_cast<const void*>(this) : compiled.get());
  const DispatchPhase observed_dispatch;  // For the recording that may just have begun.
  if (compiled == nullptr || !is_ready(compiled->plan)) compiled = compile(form, body, inputs, selection);
  if (selection) Recording::mark(RunLog::Entry::partial_run);
  Lengths lengths = compiled->traced->result_lengths;
  return {run_plan(compiled->plan, inputs, preparing), std::move(lengths)};
}

bool GraphCache::Use::serves(const Overloads::Form& form, Selection outputs) const {
  const bool same_outputs = outputs ? selection && same_elements(*selection, *outputs) : !selection;
  return same_outputs && settings == settings_epoch() && unfused == must_run_unfused() && has_form(*traced, form) &&
         traced->premises.hold();
}

std::shared_ptr<const GraphCache::Compiled> GraphCache::find(const Overloads::Form& form, TensorSpan inputs,
                                                             Selection selection) {
  const std::lock_guard guard(lock_);
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const std::shared_ptr<const Compiled>& entry) {
    return has_signature(inputs, entry->signature) && entry->serves(form, selection) && is_ready(entry->plan);
  });
  if (found == entries_.end()) return nullptr;
  (*found)->is_spare = false;
  if (found != entries_.begin()) std::rotate(entries_.begin(), found, found + 1);
  return entries_.front();
}

std::shared_ptr<const GraphCache::Traced> GraphCache::traced(const Overloads::Form& form, Overloads::Body body,
                                                             const Signature& signature) {
  return trace(form, body, signature, false);
}

std::shared_ptr<const GraphCache::Traced> GraphCache::trace(const Overloads::Form& form, Overloads::Body body,
                                                            const Signature& signature, bool may_open) {
  const std::lock_guard tracing(tracing_);
  {
    const std::lock_guard guard(lock_);
    for (const std::shared_ptr<const Compiled>& entry : entries_) {
      const Traced& known = *entry->traced;
      if (has_form(known, form) && known.signature == signature && known.premises.hold() &&
          (may_open || std::ranges::none_of(known.graph.nodes, &GraphNode::resize))) {
        return entry->traced;
      }
    }
  }
  const SpecList specs = defined_specs(signature);
  const WholePhase phase(trace_count_ == 0 ? phases::trace : phases::retrace, specs);
  Lengths result_lengths;
  const Premises::Collector premises;
  const auto call = [&](TensorSpan inputs) { return body(inputs, result_lengths); };
  bool closed = false;
  OpenTrace made = trace_with_sizes(call, signature, may_open ? may_open_ : closed);
  ++trace_count_;
  return std::make_shared<const Traced>(Traced{std::move(made),
                                               form.types,
                                               {form.lengths.begin(), form.lengths.end()},
                                               std::move(result_lengths),
                                               premises.finish()});
}

Passes GraphCache::passes_for(const Use& use) const {
  Passes passes = use.unfused ? Passes::unfused() : options_.passes;
  passes.dead_code = options_.passes.dead_code;
  passes.weight_packing = options_.passes.weight_packing;
  return passes;
}

template <typename Entry>
void GraphCache::keep(std::vector<std::shared_ptr<const Entry>>& list, const std::shared_ptr<const Entry>& entry) {
  std::vector<std::shared_ptr<const Entry>> kept{entry};  // Ends up with the old list, freed outside the lock.
  const std::lock_guard guard(lock_);
  for (const std::shared_ptr<const Entry>& other : list) {
    if (other != entry && other->settings == entry->settings && std::ssize(kept) < options_.cache_size)
      kept.push_back(other);
  }
  list.swap(kept);
}

bool GraphCache::have_come_before(const Signature& signature) {
  std::size_t hash = 0;
  for (const std::optional<TensorSpec>& spec : signature) {
    for (const std::int64_t size : spec ? spec->shape : Shape()) hash = hash * 1000003 + static_cast<std::size_t>(size);
  }
  const std::lock_guard guard(lock_);
  if (std::ranges::find(recent_sizes_, hash) != recent_sizes_.end()) return true;
  if (std::ssize(recent_sizes_) == options_.cache_size) recent_sizes_.erase(recent_sizes_.begin());
  recent_sizes_.push_back(hash);
  return false;
}

std::shared_ptr<GraphCache::Compiled> GraphCache::take_spare(const Opened& opened) {
  const std::lock_guard guard(lock_);
  // Entries are handed out only under the lock, so one that has no other owner now gets none.
  const auto found = std::ranges::find_if(entries_, [&](const std::shared_ptr<const Compiled>& entry) {
    return entry->is_spare && entry.use_count() == 1 && entry->traced == opened.traced &&
           entry->selection == opened.selection && entry->settings == opened.settings &&
           entry->unfused == opened.unfused;
  });
  if (found == entries_.end()) return nullptr;
  std::shared_ptr<Compiled> spare = std::const_pointer_cast<Compiled>(*found);
  entries_.erase(found);  // Dropping this copy orders what follows after the last run.
  return spare;
}

std::shared_ptr<GraphCache::Compiled> GraphCache::bind(const Opened& opened, const Signature& signature) {
  const Traced& traced = *opened.traced;
  const bool recorded = modes().recording != nullptr;
  const WholePhase phase(phases::bind);
  const EagerScope eager;
  const WorkersStandBy workers;
  const std::optional<SizeMap> sizes = traced.sizes_for(signature);
  if (!sizes) return nullptr;

  // A decoder's sizes never come again, so one plan serves for each in turn.
  const bool as_traced = signature == traced.signature;
  const bool is_spare = !recorded && !as_traced && !have_come_before(signature);
  std::shared_ptr<Compiled> spare = is_spare ? take_spare(opened) : nullptr;
  if (spare != nullptr && spare->plan.origins && opened.graph.rebind(spare->plan, *sizes)) {
    spare->signature = signature;
    return spare;
  }
  std::vector<GraphNode> nodes;
  if (spare != nullptr) nodes = std::move(std::exchange(spare, nullptr)->plan.nodes);
  Graph graph = opened.graph.bind(*sizes, std::move(nodes));
  if (recorded && !as_traced) describe_for_sizes(graph, traced.graph, *sizes);
  Plan plan = plan_lowered(std::move(graph), passes_for(opened), recorded || as_traced);
  return std::make_shared<Compiled>(Compiled{opened, signature, std::move(plan), is_spare});
}

std::shared_ptr<GraphCache::Compiled> GraphCache::bind(const Overloads::Form& form, const Signature& signature,
                                                       Selection selection) {
  std::vector<std::shared_ptr<const Opened>> candidates;
  {
    const std::lock_guard guard(lock_);
    for (const std::shared_ptr<const Opened>& opened : opened_) {
      if (opened->serves(form, selection)) candidates.push_back(opened);
    }
  }
  for (const std::shared_ptr<const Opened>& opened : candidates) {
    std::shared_ptr<Compiled> compiled = bind(*opened, signature);
    if (compiled == nullptr) continue;
    keep(opened_, opened);
    return compiled;
  }
  return nullptr;
}

std::shared_ptr<GraphCache::Compiled> GraphCache::plan(std::shared_ptr<const Traced> traced, Selection selection) {
  Use use{std::move(traced), std::nullopt, settings_epoch(), must_run_unfused()};
  if (selection) use.selection.emplace(selection->begin(), selection->end());
  const WholePhase phase(phases::plan);
  const EagerScope eager;
  Graph graph = use.traced->graph;
  graph.outputs = select_outputs(graph.outputs, selection);
  const SizeList& open = use.traced->sizes.open;
  const Signature& signature = use.traced->signature;
  if (!use.traced->needs_binding())
    return std::make_shared<Compiled>(Compiled{use, signature, make_plan(std::move(graph), passes_for(use))});

  const auto opened = std::make_shared<const Opened>(Opened{use, OpenGraph(std::move(graph), open, passes_for(use))});
  std::shared_ptr<Compiled> compiled = bind(*opened, signature);
  if (compiled == nullptr) throw StateError("a trace does not hold for the sizes that it was made for");
  if (!open.empty()) keep(opened_, opened);
  return compiled;
}

std::shared_ptr<const GraphCache::Compiled> GraphCache::compile(const Overloads::Form& form, Overloads::Body body,
                                                                TensorSpan inputs, Selection selection) {
  const Signature signature = signature_of(inputs);
  // Binding runs none of the body's code, so threads do it side by side.
  std::shared_ptr<Compiled> compiled = bind(form, signature, selection);
  std::unique_lock tracing(tracing_, std::defer_lock);
  if (compiled == nullptr) {
    const std::int64_t traces = trace_count_;
    tracing.lock();
    if (std::shared_ptr<const Compiled> made_meanwhile = find(form, inputs, selection)) return made_meanwhile;
    if (trace_count_ != traces) compiled = bind(form, signature, selection);
    if (compiled == nullptr) compiled = plan(trace(form, body, signature, true), selection);
  }
  compiled->plan.unfused = compiled->unfused;
  keep<Compiled>(entries_, compiled);
  return compiled;
}

}  // namespace tinyml::detail
