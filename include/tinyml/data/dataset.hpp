// Dataset: a recipe for a sequence of examples, which need not fit in memory.
#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "tinyml/core/scope.hpp"
#include "tinyml/core/tensor.hpp"

namespace tinyml {

namespace detail {
class DataSource;
}

/// One element of a dataset: a single sample, or after `batch`, several along a new first axis.
struct Example {
  Tensors inputs{};
  Tensors targets{};         ///< Empty, or one for each output of the model.
  Tensors sample_weights{};  ///< Empty, one for all targets, or one for each. Any of them may be undefined.

  /// These throw IndexError if there is no such tensor.
  [[nodiscard]] const Tensor& input(std::size_t index = 0) const;
  [[nodiscard]] const Tensor& target(std::size_t index = 0) const;
};

struct ShuffleOptions {
  /// Without one, it is drawn from the global seed when `shuffle` is called.
  std::optional<std::int64_t> seed{};
  bool reshuffle_each_iteration = true;
};

struct BatchOptions {
  bool drop_remainder = false;
};

struct ParallelMapOptions {
  int threads = 0;               ///< By default `num_threads()`.
  std::int64_t buffer_size = 0;  ///< Elements that are made ahead of the reader; by default four for each thread.
};

/// A cheap, immutable handle. Each transformation returns a new dataset and reads nothing; a pass does the work.
/// Passes have numbers, and the order of pass N depends on nothing but N and the seeds. `fit` reads pass N in epoch N.
/// The stages that run your code take a last argument, which names them in profiles: `images.map(decode, "decode")`.
///
///     for (const Example& batch : Dataset::from_tensor_slices(x, y).shuffle(1000).batch(32)) ...
class Dataset {
 public:
  /// Values of `cardinality`, and counts for "all" or "for ever".
  static constexpr std::int64_t infinite = -1;
  static constexpr std::int64_t unknown = -2;

  /// Overwrites `example` with the next element, or returns false at the end.
  using Generator = std::function<bool(Example& example)>;
  class Pass;
  class Iterator;
  struct End {};
  struct Parts;

  /// An undefined dataset: every use but `defined` throws StateError.
  Dataset() = default;
  [[nodiscard]] bool defined() const { return source_ != nullptr; }

  /// One element for each entry of the tensors' first axis. Throws ShapeError unless those axes have one size.
  /// With `batch` next, or `shuffle` and then `batch`, each batch is a view or one gather, and a warm pass takes
  /// nothing from the heap.
  [[nodiscard]] static Dataset from_tensor_slices(TensorSpan inputs, TensorSpan targets = {},
                                                  TensorSpan sample_weights = {});
  /// `start` is called with the number of each pass, and returns its generator, which gets an empty Example to fill.
  [[nodiscard]] static Dataset from_generator(std::function<Generator(std::int64_t pass)> start,
                                              std::int64_t cardinality = unknown, const CallSite& site = {});
  /// `count` elements, or for ever if it is `infinite`, each made from its index.
  [[nodiscard]] static Dataset from_function(std::int64_t count, std::function<Example(std::int64_t index)> make,
                                             const CallSite& site = {});
  /// The int64 scalars 0, 1, ..., count - 1.
  [[nodiscard]] static Dataset range(std::int64_t count);

  /// Reads datasets in step. Each supplies the inputs, targets or sample weights, as `parts` lists it. A pass
  /// throws ValueError if one ends before another that is not infinite, unless `shortest` is set.
  [[nodiscard]] static Dataset zip(const Parts& parts);
  [[nodiscard]] static Dataset zip(const Dataset& inputs, const Dataset& targets);

  [[nodiscard]] Dataset map(std::function<Example(Example)> transform, const CallSite& site = {}) const;
  /// `map` on threads of its own, ahead of the reader. Elements and exceptions keep their order, but the calls overlap,
  /// so random numbers repeat only if each call has a seed of its own.
  [[nodiscard]] Dataset parallel_map(std::function<Example(Example)> transform, const ParallelMapOptions& options = {},
                                     const CallSite& site = {}) const;
  [[nodiscard]] Dataset filter(std::function<bool(const Example&)> keep, const CallSite& site = {}) const;
  /// Draws each element at random from a buffer of the next `buffer_size`. One as large as the dataset shuffles fully.
  [[nodiscard]] Dataset shuffle(std::int64_t buffer_size, const ShuffleOptions& options = {}) const;
  /// Stacks elements along a new first axis. A pass throws ShapeError or TypeError if those of a batch differ.
  [[nodiscard]] Dataset batch(std::int64_t batch_size, const BatchOptions& options = {}) const;
  /// Splits each element along its first axis.
  [[nodiscard]] Dataset unbatch() const;
  [[nodiscard]] Dataset repeat(std::int64_t count = infinite) const;
  [[nodiscard]] Dataset take(std::int64_t count) const;
  [[nodiscard]] Dataset skip(std::int64_t count) const;
  /// The elements index, index + num_shards, index + 2 * num_shards, ...
  [[nodiscard]] Dataset shard(std::int64_t num_shards, std::int64_t index) const;
  /// Reads up to `buffer_size` elements ahead on a thread of its own. Its exceptions reach the reader in order.
  [[nodiscard]] Dataset prefetch(std::int64_t buffer_size = 2) const;

  /// The number of elements in a pass, `infinite` or `unknown`.
  [[nodiscard]] std::int64_t cardinality() const;

  /// Starts the pass with this number. It keeps all that it needs alive.
  [[nodiscard]] Pass pass(std::int64_t number) const;
  /// For range-for. The first loop over a dataset or its copies reads pass 0, the next one pass 1, and so on.
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] static End end() { return {}; }

 private:
  explicit Dataset(std::shared_ptr<const detail::DataSource> source) : source_(std::move(source)) {}
  [[nodiscard]] const detail::DataSource& source() const;
  friend class detail::DataSource;

  std::shared_ptr<const detail::DataSource> source_;
};

struct Dataset::Parts {
  std::vector<Dataset> inputs{};
  std::vector<Dataset> targets{};
  std::vector<Dataset> sample_weights{};
  bool shortest = false;
};

/// One reading of a dataset. Copies share their place in it.
class Dataset::Pass {
 public:
  /// An empty pass.
  Pass() = default;

  /// Overwrites `example` with the next element, reusing its vectors. Returns false at the end, and from then on.
  [[nodiscard]] bool next(Example& example) const;

  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] static End end() { return {}; }

 private:
  friend class Dataset;

  std::shared_ptr<Generator> generator_;
  const detail::DataSource* source_ = nullptr;  // Which `generator_` keeps alive.
};

class Dataset::Iterator {
 public:
  explicit Iterator(Pass pass) : pass_(std::move(pass)) { ++*this; }

  [[nodiscard]] const Example& operator*() const { return example_; }
  [[nodiscard]] const Example* operator->() const { return &example_; }
  Iterator& operator++() {
    ended_ = !pass_.next(example_);
    return *this;
  }
  [[nodiscard]] bool operator==(End /*end*/) const { return ended_; }

 private:
  Pass pass_;
  Example example_;
  bool ended_ = false;
};

inline Dataset::Iterator Dataset::Pass::begin() const { return Iterator(*this); }

}  // namespace tinyml
