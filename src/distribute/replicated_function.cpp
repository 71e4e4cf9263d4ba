// Runs one function on each replica of a process.
#include <algorithm>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>

#include "core/variables/premises.hpp"
#include "core/variables/transactions.hpp"
#include "distribute/collectives.hpp"
#include "distribute/replica_set.hpp"
#include "graph/passes/passes.hpp"
#include "graph/run/executor.hpp"
#include "graph/trace/tracing.hpp"
#include "model/batch_feed.hpp"
#include "recording/phase.hpp"
#include "recording/run_hook.hpp"
#include "runtime/settings.hpp"

namespace tinyml::detail {
namespace {

/// One replica for the process, on the caller's thread.
class EagerReplica final : public ReplicatedFunction {
 public:
  EagerReplica(std::shared_ptr<ReplicaSet> replicas, GraphFunction::Body body)
      : replicas_(std::move(replicas)), body_(std::move(body)) {}

  [[nodiscard]] Results run(TensorSpan inputs, BatchShare share) override {
    const RunScope one_run;
    const ActiveReplica replica(replicas_->rank, replicas_->ranks, share, replicas_->channel(0),
                                replicas_->options.num_packs);
    const Tensors outputs = body_(inputs);
    return Results(1, GraphFunction::Results(outputs.begin(), outputs.end()));
  }

 private:
  std::shared_ptr<ReplicaSet> replicas_;
  GraphFunction::Body body_;
};

/// A variable, which the first replica uses, and the copies for the others.
struct MirroredVariable {
  Variable original;
  Variables copies{};
  std::optional<std::uint64_t> version{};  ///< Of the original, when the copies were last in step with it.
};

/// Each replica has a graph of its own, in which the variables that it assigns are replaced by its copies of them.
/// Only running them is concurrent: they are traced one after another, on the caller's thread.
class ReplicaGraphs final : public ReplicatedFunction {
 public:
  ReplicaGraphs(std::shared_ptr<ReplicaSet> replicas, GraphFunction::Body body, const FunctionOptions& options)
      : replicas_(std::move(replicas)), body_(std::move(body)), options_(options) {}

  [[nodiscard]] Results run(TensorSpan inputs, BatchShare share) override {
    if (modes().tracer != nullptr) throw TraceError("a distributed step cannot run inside a traced function");
    const std::shared_ptr<void> observed = observe_run(this);
    const DispatchPhase dispatch;
    const std::lock_guard guard(replicas_->running);
    Results parts(static_cast<std::size_t>(count()));
    for (int local = 0; local < count(); ++local) {
      for (const Tensor& input : inputs) {
        const bool whole = count() == 1 || !input.defined();
        parts[static_cast<std::size_t>(local)].push_back(whole ? input
                                                               : rows_or_stand_in(input, rows_of(local, share)));
      }
    }
    const Compiled& compiled = compiled_for(parts, share);

    for (MirroredVariable* variable : compiled.mirrored) {
      // It stays unset if the step fails, which can leave the replicas apart.
      if (std::exchange(variable->version, std::nullopt) == variable->original.version()) continue;
      const EagerScope unrecorded;
      for (const Variable& copy : variable->copies) copy.assign(variable->original);
    }
    for (int other = 1; other < count(); ++other) Recording::mark(RunLog::Entry::unseen_run);
    Recording::mark(RunLog::Entry::other_replicas, static_cast<std::uint64_t>(count() - 1));
    ThreadValues* const snapshot = ThreadValues::innermost();
    replicas_->run([&](int local) {
      const ThreadValues::Share same_weights(snapshot);
      const auto at = static_cast<std::size_t>(local);
      parts[at] = run_plan(compiled.plans[at], parts[at]);
    });
    Recording::mark(RunLog::Entry::other_replicas, 0);
    for (MirroredVariable* variable : compiled.mirrored) variable->version = variable->original.version();
    return parts;
  }

 private:
  struct Compiled {
    Signature signature;  ///< The first replica's; with `share`, it settles those of the others.
    BatchShare share;
    std::uint64_t settings;
    Premises premises{};
    std::vector<Plan> plans{};
    std::vector<MirroredVariable*> mirrored{};
  };

  [[nodiscard]] int count() const { return replicas_->local_replicas; }
  [[nodiscard]] IndexRange rows_of(int local, BatchShare share) const {
    return shard_range(share.rows, local, count());
  }

  [[nodiscard]] const Compiled& compiled_for(const Results& parts, BatchShare share) {
    const auto found = std::ranges::find_if(cache_, [&](const Compiled& entry) {
      return entry.share == share && entry.settings == settings_epoch() &&
             has_signature(parts.front(), entry.signature) && entry.premises.hold();
    });
    if (found != cache_.end()) {
      cache_.splice(cache_.begin(), cache_, found);
    } else {
      cache_.push_front(compile(parts, share));
      if (std::ssize(cache_) > options_.cache_size) cache_.pop_back();
    }
    return cache_.front();
  }

  [[nodiscard]] Compiled compile(const Results& parts, BatchShare share) {
    Compiled compiled{signature_of(parts.front()), share, settings_epoch()};
    const Premises::Collector premises;
    std::vector<Graph> graphs;
    std::optional<WholePhase> phase(std::in_place, cache_.empty() ? phases::trace : phases::retrace);
    for (int local = 0; local < count(); ++local) {
      const ActiveReplica replica(replicas_->rank * count() + local, replicas_->ranks * count(),
                                  {rows_of(local, share).size(), share.global_rows}, replicas_->channel(local),
                                  replicas_->options.num_packs);
      graphs.push_back(trace_call(body_, signature_of(parts[static_cast<std::size_t>(local)])).graph);
    }
    compiled.premises = premises.finish();

    phase.emplace(phases::plan);
    const EagerScope eager;
    std::unordered_map<const void*, MirroredVariable*> assigned;
    for (std::size_t local = 0; local < graphs.size() && count() > 1; ++local) {
      for (const Graph::Assignment& assignment : graphs[local].assignments) {
        MirroredVariable* const variable = &mirror(assignment.variable);
        if (assigned.emplace(assignment.variable.id(), variable).second) compiled.mirrored.push_back(variable);
      }
    }
    for (std::size_t local = 0; local < graphs.size(); ++local) {
      Graph& graph = graphs[local];
      const auto use_own_copy = [&](Variable& variable) {
        const auto found = assigned.find(variable.id());
        if (local > 0 && found != assigned.end()) variable = found->second->copies[local - 1];
      };
      for (GraphNode& node : graph.nodes) use_own_copy(node.variable);
      for (Graph::Assignment& assignment : graph.assignments) use_own_copy(assignment.variable);
      start_sums_early(graph);
      replicas_->as_replica(static_cast<int>(local),
                            [&] { compiled.plans.push_back(make_plan(std::move(graph), options_.passes)); });
    }
    return compiled;
  }

  [[nodiscard]] MirroredVariable& mirror(const Variable& original) {
    MirroredVariable& variable = variables_.try_emplace(original.id(), MirroredVariable{original}).first->second;
    while (std::ssize(variable.copies) + 1 < count()) {
      variable.copies.emplace_back(original.value(),
                                   VariableOptions{.name = original.name(), .trainable = original.trainable()});
    }
    return variable;
  }

  std::shared_ptr<ReplicaSet> replicas_;
  GraphFunction::Body body_;
  FunctionOptions options_;
  std::unordered_map<const void*, MirroredVariable> variables_;
  std::list<Compiled> cache_;  ///< The most recently used first.
};

}  // namespace

std::shared_ptr<ReplicatedFunction> ReplicaSet::replicate(GraphFunction::Body body, const FunctionOptions& compiling,
                                                          bool eagerly) {
  if (eagerly) return std::make_shared<EagerReplica>(shared_from_this(), std::move(body));
  return std::make_shared<ReplicaGraphs>(shared_from_this(), std::move(body), compiling);
}

}  // namespace tinyml::detail
