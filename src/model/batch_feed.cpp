#include "model/batch_feed.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/model_runtime.hpp"
#include "support/fingerprint.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace {

/// Of the shapes and the first rows; 32 bits, so that a sum of them in a double is exact.
double first_row_fingerprint(const Example& batch, const Example& samples) {
  const EagerScope unrecorded;
  Fingerprint fingerprint;
  for (const Tensors* group : {&batch.inputs, &batch.targets, &samples.inputs, &samples.targets}) {
    for (const Tensor& tensor : *group) {
      if (!tensor.defined()) continue;
      const Tensor row = tensor[0].contiguous();
      fingerprint.add(tensor.spec());
      fingerprint.add_bytes(row.view().pointer, static_cast<std::size_t>(row.spec().bytes()));
    }
  }
  return static_cast<double>(fingerprint.value() >> 32U);
}

Tensor copy_listed_rows(const Tensor& whole, std::span<const std::int64_t> rows) {
  TensorBuilder result(whole.shape().with(0, std::ssize(rows)), whole.dtype());
  const std::size_t row_bytes = result.bytes().size() / rows.size();
  for (std::size_t i = 0; i < rows.size() && row_bytes > 0; ++i) {
    std::memcpy(&result.bytes()[i * row_bytes],
                whole.view().data<std::byte>() + static_cast<std::size_t>(rows[i]) * row_bytes, row_bytes);
  }
  return std::move(result).build();
}

[[noreturn]] void throw_cancelled(std::string_view action) { throw CancelledError("{}: a stop was requested", action); }

}  // namespace

void change_tensors(Example& example, FunctionRef<Tensor(const Tensor&)> change) {
  for (Tensors* group : {&example.inputs, &example.targets, &example.sample_weights}) {
    for (Tensor& tensor : *group) {
      if (tensor.defined()) tensor = change(tensor);
    }
  }
}

void throw_if_cancelled(std::string_view action, const std::stop_token& stop) {
  if (stop.stop_requested()) throw_cancelled(action);
}

Tensor rows_or_stand_in(const Tensor& batch, IndexRange range) {
  const EagerScope unrecorded;
  if (batch.dim(0) == 0) return zeros(batch.shape().with(0, 1), batch.dtype());
  if (range.size() == 0) range = {0, 1};
  return range.size() == batch.dim(0) ? batch : slice(batch, 0, {range.begin, range.end});
}

BatchFeed::BatchFeed(std::string_view action, Strategy strategy, std::stop_token stop)
    : action_(action),
      strategy_(std::move(strategy)),
      ranks_(StrategyAccess::ranks(strategy_)),
      stop_(std::move(stop)) {}

void BatchFeed::look_up_in(const Example& samples) {
  samples_ = samples;
  change_tensors(samples_, [](const Tensor& tensor) { return tensor.contiguous(); });
}

std::int64_t BatchFeed::rows_of(const Example* batch) const {
  if (batch == nullptr) return 0;
  const auto has_no_rows = [](const Tensor& x) { return x.defined() && x.rank() > 0 && x.dim(0) == 0; };
  const bool may_be_empty = ranks_ != nullptr && !ranks_->options.shard_data && !batch->inputs.empty();
  if (may_be_empty && std::ranges::all_of(batch->inputs, has_no_rows)) return 0;
  return sample_count(action_, batch->inputs, batch->targets, batch->sample_weights);
}

void BatchFeed::keep_own_rows(const Example& batch, IndexRange own) {
  if (&batch != &part_) part_ = batch;
  change_tensors(part_, [&](const Tensor& tensor) { return rows_or_stand_in(tensor, own); });
  if (samples_.inputs.empty()) return;
  const Tensor numbers = part_.input().contiguous();
  part_ = samples_;
  change_tensors(part_, [&](const Tensor& whole) { return copy_listed_rows(whole, numbers.values<std::int64_t>()); });
}

const BatchFeed::Batch* BatchFeed::next(BatchStream& stream, RunContext* training, bool may_stop) {
  return take(may_stop && training->stop_training ? nullptr : stream.next(), training, may_stop);
}

const BatchFeed::Batch* BatchFeed::take(const Example* batch, RunContext* training, bool may_stop) {
  const std::int64_t rows = rows_of(batch);
  if (ranks_ == nullptr) {
    if (batch == nullptr) return nullptr;
    throw_if_cancelled(action_, stop_);
    batch_ = {batch, {rows, rows}};
    return &batch_;
  }

  const bool sharded = ranks_->options.shard_data;
  const bool has_rate = training != nullptr && !training->optimizer->common_options().learning_rate.is_schedule();
  const double rate = has_rate ? training->optimizer->learning_rate() : 0;
  const Vote own{.stop = may_stop && training->stop_training ? 1.0 : 0.0,
                 .cancel = stop_.stop_requested() ? 1.0 : 0.0,
                 .rows = static_cast<double>(rows),
                 .fingerprint = sharded && batch != nullptr ? first_row_fingerprint(*batch, samples_) : 0,
                 .learning_rate = strategy_.is_chief() ? rate : 0};
  const Vote all = ranks_->meet(fmt::format("a batch of {}", action_), own);
  if (has_rate && all.learning_rate != rate) training->optimizer->set_learning_rate(all.learning_rate);
  if (may_stop && all.stop > 0) training->stop_training = true;
  if (all.stop > 0 || all.rows == 0) return nullptr;
  if (all.cancel > 0) {
    ranks_->cancelled = true;
    throw_cancelled(action_);
  }

  if (!sharded) {
    keep_own_rows(batch == nullptr ? part_ : *batch, {0, rows});
    batch_ = {&part_, {rows, static_cast<std::int64_t>(all.rows)}};
    return &batch_;
  }
  if (batch == nullptr || all.rows != own.rows * ranks_->ranks || all.fingerprint != own.fingerprint * ranks_->ranks) {
    throw DistributedError(
        "{}: the ranks read different batches; give all the same data and seeds, or set shard_data to false if each "
        "has its own",
        action_);
  }
  const IndexRange part = shard_range(rows, ranks_->rank, ranks_->ranks);
  keep_own_rows(*batch, part);
  batch_ = {&part_, {part.size(), rows}};
  return &batch_;
}

void BatchFeed::share_stop(RunContext& training) const {
  if (ranks_ == nullptr) return;
  training.stop_training = ranks_->meet("the end of an epoch", {.stop = training.stop_training ? 1.0 : 0.0}).stop > 0;
}

}  // namespace tinyml::detail
