// The traces and plans of one function, by signature.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/variables/premises.hpp"
#include "graph/plan/open_graph.hpp"
#include "graph/plan/plan.hpp"
#include "graph/trace/open_trace.hpp"
#include "platform/spin_lock.hpp"
#include "tinyml/graph/function.hpp"

namespace tinyml::detail {

class GraphCache {
 public:
  /// The outputs that a caller wants; none for all.
  using Selection = std::optional<std::span<const int>>;

  /// One trace of the function.
  struct Traced : OpenTrace {
    const std::type_info* types = nullptr;
    std::vector<std::size_t> argument_lengths;
    Lengths result_lengths;
    Premises premises;  ///< Asked under `lock_`.
  };

  /// Throws ValueError for a cache size below 1.
  explicit GraphCache(const FunctionOptions& options, GraphFunction::Body flat_body = {});

  [[nodiscard]] Overloads::Results run(const Overloads::Form& form, Overloads::Body body, TensorSpan inputs,
                                       Selection selection);
  /// For these sizes alone. Traces only if no cached plan was made from such a trace.
  [[nodiscard]] std::shared_ptr<const Traced> traced(const Overloads::Form& form, Overloads::Body body,
                                                     const Signature& signature);

  [[nodiscard]] const GraphFunction::Body& flat_body() const { return flat_body_; }
  [[nodiscard]] std::int64_t trace_count() const { return trace_count_; }

 private:
  /// A trace, and what it is made ready for.
  struct Use {
    std::shared_ptr<const Traced> traced;
    std::optional<std::vector<int>> selection;
    std::uint64_t settings = 0;
    bool unfused = false;

    /// Leaves out the sizes. Asked under `lock_`.
    [[nodiscard]] bool serves(const Overloads::Form& form, Selection outputs) const;
  };
  struct Opened : Use {
    OpenGraph graph;
  };
  struct Compiled : Use {
    Signature signature;
    Plan plan;
    mutable bool is_spare = false;  ///< Its sizes have come only once, so its plan may be given others. Under `lock_`.
  };

  [[nodiscard]] std::shared_ptr<const Compiled> find(const Overloads::Form& form, TensorSpan inputs,
                                                     Selection selection);
  [[nodiscard]] std::shared_ptr<const Compiled> compile(const Overloads::Form& form, Overloads::Body body,
                                                        TensorSpan inputs, Selection selection);

  [[nodiscard]] std::shared_ptr<const Traced> trace(const Overloads::Form& form, Overloads::Body body,
                                                    const Signature& signature, bool may_open);
  /// Null if no trace holds for these sizes.
  [[nodiscard]] std::shared_ptr<Compiled> bind(const Overloads::Form& form, const Signature& signature,
                                               Selection selection);
  [[nodiscard]] std::shared_ptr<Compiled> bind(const Opened& opened, const Signature& signature);
  /// Takes out of `entries_` a spare one of this graph that nothing runs, or returns null.
  [[nodiscard]] std::shared_ptr<Compiled> take_spare(const Opened& opened);
  /// Whether these sizes are among the last ones that were bound. It notes them.
  [[nodiscard]] bool have_come_before(const Signature& signature);
  [[nodiscard]] std::shared_ptr<Compiled> plan(std::shared_ptr<const Traced> traced, Selection selection);
  [[nodiscard]] Passes passes_for(const Use& use) const;
  /// Puts it first, and drops what is out of date or does not fit.
  template <typename Entry>
  void keep(std::vector<std::shared_ptr<const Entry>>& list, const std::shared_ptr<const Entry>& entry);

  FunctionOptions options_;
  GraphFunction::Body flat_body_;
  std::atomic<std::int64_t> trace_count_ = 0;
  std::recursive_mutex tracing_;  ///< The body may build layers, so only one thread is in it at a time.
  SpinLock lock_;
  std::vector<std::shared_ptr<const Compiled>> entries_;  ///< The most recently used first.
  std::vector<std::shared_ptr<const Opened>> opened_;     ///< Likewise.
  std::vector<std::size_t> recent_sizes_;                 ///< Hashes, the latest last.
  bool may_open_ = true;  ///< False once the body has needed a value that open sizes leave unknown.
};

}  // namespace tinyml::detail
