#include "graph/graph_cache.hpp"

#include <algorithm>

#include "graph/run/executor.hpp"
#include "recording/phase.hpp"
#include "recording/run_hook.hpp"
#include "runtime/settings.hpp"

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
  if (compiled == nullptr) compiled = compile(form, body, inputs, selection);
  if (selection) Recording::mark(RunLog::Entry::partial_run);
  Lengths lengths = compiled->traced->result_lengths;
  return {run_plan(compiled->plan, inputs, preparing), std::move(lengths)};
}

std::shared_ptr<const GraphCache::Compiled> GraphCache::find(const Overloads::Form& form, TensorSpan inputs,
                                                             Selection selection) {
  const std::uint64_t settings = settings_epoch();
  const bool unfused = must_run_unfused();
  const std::lock_guard guard(lock_);
  const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const std::shared_ptr<const Compiled>& entry) {
    const bool same_outputs =
        selection ? entry->selection && same_elements(*entry->selection, *selection) : !entry->selection;
    return same_outputs && entry->settings == settings && entry->plan.unfused == unfused &&
           has_form(*entry->traced, form) && has_signature(inputs, entry->traced->signature) &&
           entry->traced->premises.hold();
  });
  if (found == entries_.end()) return nullptr;
  if (found != entries_.begin()) std::rotate(entries_.begin(), found, found + 1);
  return entries_.front();
}

std::shared_ptr<const GraphCache::Traced> GraphCache::traced(const Overloads::Form& form, Overloads::Body body,
                                                             const Signature& signature) {
  const std::lock_guard tracing(tracing_);
  {
    const std::lock_guard guard(lock_);
    for (const std::shared_ptr<const Compiled>& entry : entries_) {
      if (has_form(*entry->traced, form) && entry->traced->signature == signature && entry->traced->premises.hold())
        return entry->traced;
    }
  }
  const SpecList specs = defined_specs(signature);
  const WholePhase phase(trace_count_ == 0 ? phases::trace : phases::retrace, specs);
  Lengths result_lengths;
  const Premises::Collector premises;
  TracedCall call = trace_call([&](TensorSpan inputs) { return body(inputs, result_lengths); }, signature);
  ++trace_count_;
  return std::make_shared<const Traced>(Traced{form.types,
                                               {form.lengths.begin(), form.lengths.end()},
                                               signature,
                                               std::move(call.graph),
                                               std::move(result_lengths),
                                               premises.finish()});
}

std::shared_ptr<const GraphCache::Compiled> GraphCache::compile(const Overloads::Form& form, Overloads::Body body,
                                                                TensorSpan inputs, Selection selection) {
  const std::lock_guard tracing(tracing_);
  if (std::shared_ptr<const Compiled> made_meanwhile = find(form, inputs, selection)) return made_meanwhile;

  const std::shared_ptr<Compiled> compiled = std::make_shared<Compiled>();
  compiled->traced = traced(form, body, signature_of(inputs));
  if (selection) compiled->selection.emplace(selection->begin(), selection->end());
  compiled->settings = settings_epoch();

  const bool unfused = must_run_unfused();
  const WholePhase phase(phases::plan);
  const EagerScope eager;
  Graph graph = compiled->traced->graph;
  graph.outputs = select_outputs(graph.outputs, selection);
  Passes passes = unfused ? Passes::unfused() : options_.passes;
  passes.dead_code = options_.passes.dead_code;
  passes.weight_packing = options_.passes.weight_packing;
  compiled->plan = make_plan(std::move(graph), passes);
  compiled->plan.unfused = unfused;

  std::vector<std::shared_ptr<const Compiled>> kept{compiled};  // Ends up with the old list, freed outside the lock.
  const std::lock_guard guard(lock_);
  for (const std::shared_ptr<const Compiled>& entry : entries_) {
    if (entry->settings == compiled->settings && std::ssize(kept) < options_.cache_size) kept.push_back(entry);
  }
  entries_.swap(kept);
  return compiled;
}

}  // namespace tinyml::detail
