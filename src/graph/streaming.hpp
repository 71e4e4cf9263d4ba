// Makes a graph go on where its last run ended along axis 1, by keeping in variables what each op needs of the past.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail {

/// State that starts from `initial` in a stream's first run, and afterwards from what the run before it kept.
/// Make it under tracing.
class KeptState {
 public:
  explicit KeptState(TensorSpan initial);

  [[nodiscard]] const Tensors& current() const { return current_; }
  void keep(TensorSpan next) const;

 private:
  Variables variables_;
  Variable started_;  ///< Only if a run computes the initial state.
  Tensors current_;
};

class Stream {
 public:
  /// While it lives, the function that this thread is tracing belongs to `stream`, which may be null for none.
  class Use {
   public:
    explicit Use(const Stream* stream);
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use();

   private:
    friend class Stream;

    const Stream* stream_;
    const Tracer* tracer_;
    const Use* outer_;
  };

  /// Inside name scopes with these names, axis 1 is not time.
  explicit Stream(std::vector<std::string> per_step_scopes) : per_step_scopes_(std::move(per_step_scopes)) {}

  /// Whether a layer that is called now runs along a stream's time, and so should keep its state. In a loop or a branch
  /// it does not.
  [[nodiscard]] static bool is_traced_here();

  /// Gives state to the convolutions and recurrent ops of the traced graph. Throws ValueError for one that looks ahead.
  void keep_state(Graph& graph) const;

 private:
  [[nodiscard]] bool runs_along_time(std::string_view path) const;

  std::vector<std::string> per_step_scopes_;
};

}  // namespace tinyml::detail
