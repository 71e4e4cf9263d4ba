// The traces and plans of one function, by signature.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/variables/premises.hpp"
#include "graph/plan/plan.hpp"
#include "graph/trace/tracing.hpp"
#include "platform/spin_lock.hpp"
#include "tinyml/graph/function.hpp"

namespace tinyml::detail {

class GraphCache {
 public:
  /// The outputs that a caller wants; none for all.
  using Selection = std::optional<std::span<const int>>;

  /// One trace of the function.
  struct Traced {
    const std::type_info* types = nullptr;
    std::vector<std::size_t> argument_lengths;
    Signature signature;
    Graph graph;
    Lengths result_lengths;
    Premises premises;  ///< Asked under `lock_`.
  };

  /// Throws ValueError for a cache size below 1.
  explicit GraphCache(const FunctionOptions& options, GraphFunction::Body flat_body = {});

  [[nodiscard]] Overloads::Results run(const Overloads::Form& form, Overloads::Body body, TensorSpan inputs,
                                       Selection selection);
  /// Traces only if no cached plan has this signature.
  [[nodiscard]] std::shared_ptr<const Traced> traced(const Overloads::Form& form, Overloads::Body body,
                                                     const Signature& signature);

  [[nodiscard]] const GraphFunction::Body& flat_body() const { return flat_body_; }
  [[nodiscard]] std::int64_t trace_count() const { return trace_count_; }

 private:
  struct Compiled {
    std::shared_ptr<const Traced> traced;
    std::optional<std::vector<int>> selection;
    std::uint64_t settings = 0;
    Plan plan;
  };

  [[nodiscard]] std::shared_ptr<const Compiled> find(const Overloads::Form& form, TensorSpan inputs,
                                                     Selection selection);
  [[nodiscard]] std::shared_ptr<const Compiled> compile(const Overloads::Form& form, Overloads::Body body,
                                                        TensorSpan inputs, Selection selection);

  FunctionOptions options_;
  GraphFunction::Body flat_body_;
  std::atomic<std::int64_t> trace_count_ = 0;
  std::recursive_mutex tracing_;  ///< The body may build layers, so only one thread is in it at a time.
  SpinLock lock_;
  std::vector<std::shared_ptr<const Compiled>> entries_;  ///< The most recently used first.
};

}  // namespace tinyml::detail
