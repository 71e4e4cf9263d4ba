#include "model/batch_stream.hpp"

#include <algorithm>
#include <utility>

#include "model/model_runtime.hpp"

namespace tinyml::detail {

Dataset batches_of(std::string_view action, const Example& samples, std::int64_t batch_size,
                   std::optional<std::uint64_t> shuffle_seed) {
  if (batch_size < 1) throw ValueError("{}: batch_size must be positive, got {}", action, batch_size);
  const std::int64_t count = sample_count(action, samples.inputs, samples.targets, samples.sample_weights);
  const Dataset slices = Dataset::from_tensor_slices(samples.inputs, samples.targets, samples.sample_weights);
  return (shuffle_seed ? slices.shuffle(count, {.seed = shuffle_seed}) : slices).batch(batch_size);
}

BatchStream::BatchStream(std::string_view action, Dataset batches, std::optional<std::int64_t> steps,
                         std::string_view steps_option, Epochs epochs)
    : action_(action), batches_(std::move(batches)), steps_(steps), continuous_(steps && epochs == Epochs::resume) {
  if (steps && *steps < 1) throw ValueError("{}: {} must be positive, got {}", action, steps_option, *steps);
  if (!steps && batches_.cardinality() == Dataset::infinite) {
    throw ValueError("{}: the dataset never ends; set {}", action, steps_option);
  }
}

std::int64_t BatchStream::steps() const {
  const std::int64_t available = batches_.cardinality();
  if (!steps_) return available;
  return continuous_ || available < 0 ? *steps_ : std::min(*steps_, available);
}

void BatchStream::open_pass(std::int64_t number) {
  pass_ = {};  // A pass may hold a thread or a large buffer, so the old one goes first.
  pass_ = batches_.pass(number);
  pass_number_ = number;
  pass_fresh_ = true;
}

void BatchStream::start(std::int64_t epoch) {
  if (epoch == epoch_ && taken_ == 0) return;
  const bool follows = continuous_ && epoch_ >= 0 && epoch == epoch_ + 1 && taken_ == *steps_;
  epoch_ = epoch;
  taken_ = 0;
  if (follows) return;
  peeked_ = false;
  if (!continuous_) {
    open_pass(epoch);
    return;
  }
  const std::int64_t earlier = epoch * *steps_;
  const std::int64_t per_pass = batches_.cardinality();
  open_pass(per_pass > 0 ? earlier / per_pass : 0);
  for (std::int64_t left = per_pass > 0 ? earlier % per_pass : earlier; left > 0; --left) static_cast<void>(read());
}

bool BatchStream::read() {
  while (!pass_.next(batch_)) {
    if (pass_fresh_) throw ValueError("{}: the dataset is empty: its pass {} gave no batch", action_, pass_number_);
    if (!continuous_) return false;
    open_pass(pass_number_ + 1);
  }
  pass_fresh_ = false;
  return true;
}

const Example* BatchStream::next() {
  if (steps_ && taken_ == *steps_) return nullptr;
  if (!std::exchange(peeked_, false) && !read()) return nullptr;
  ++taken_;
  return &batch_;
}

const Example& BatchStream::peek() {
  peeked_ = peeked_ || read();
  return batch_;
}

}  // namespace tinyml::detail
