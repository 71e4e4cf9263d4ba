// The batches of each epoch, from tensors or from a dataset.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

#include "tinyml/data/dataset.hpp"

namespace tinyml::detail {

/// The samples in batches, shuffled anew in each pass if there is a seed. Throws as `sample_count` does.
[[nodiscard]] Dataset batches_of(std::string_view action, const Example& samples, std::int64_t batch_size,
                                 std::optional<std::uint64_t> shuffle_seed = {});

/// What an epoch reads depends on nothing but its number, so training can resume at any.
class BatchStream {
 public:
  enum class Epochs : std::uint8_t {
    restart,  ///< Epoch N reads pass N, or its first `steps` batches.
    resume,   ///< With `steps`, an epoch goes on where the last one ended, and into the next pass.
  };

  /// Throws ValueError, naming the `action` and `steps_option`, for steps below 1 or an endless epoch.
  BatchStream(std::string_view action, Dataset batches, std::optional<std::int64_t> steps,
              std::string_view steps_option, Epochs epochs);

  /// The batches in an epoch; negative if that is not known.
  [[nodiscard]] std::int64_t steps() const;

  /// Does nothing if the stream stands at the start of that epoch already.
  void start(std::int64_t epoch);
  /// The next batch, which stays valid until the next call; null at the end of the epoch. Throws ValueError if an epoch
  /// has none.
  [[nodiscard]] const Example* next();
  /// The batch that `next` will give.
  [[nodiscard]] const Example& peek();

 private:
  void open_pass(std::int64_t number);
  [[nodiscard]] bool read();

  std::string_view action_;
  Dataset batches_;
  std::optional<std::int64_t> steps_;
  bool continuous_;

  Dataset::Pass pass_;
  std::int64_t pass_number_ = 0;
  bool pass_fresh_ = true;
  std::int64_t epoch_ = -1;
  std::int64_t taken_ = 0;  // In this epoch.
  Example batch_;
  bool peeked_ = false;
};

}  // namespace tinyml::detail
