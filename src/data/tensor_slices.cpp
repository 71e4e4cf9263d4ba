// Datasets over tensors in memory: a batch in order is a view, and a shuffled one is a single gather.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/strided.hpp"
#include "data/source.hpp"
#include "platform/memory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/core/workers.hpp"

namespace tinyml::detail {
namespace {

/// The entry `row` of the first axis, without that axis.
TensorView row_view(const TensorView& whole, std::int64_t row) {
  // A tensor without elements may have no address to count from.
  const std::int64_t offset = whole.spec.size() == 0 ? 0 : row * whole.strides[0] * size_of(whole.dtype());
  return {{whole.dtype(), whole.shape().slice(1)}, whole.strides.slice(1), whole.data<std::byte>() + offset};
}

/// Some rows of one tensor, copied into a batch. Several threads may copy different parts at once.
class RowGather {
 public:
  RowGather(const TensorView& whole, std::span<const std::int64_t> rows)
      : rows_(rows),
        first_row_(row_view(whole, 0)),
        row_bytes_(first_row_.spec.bytes()),
        stride_bytes_(whole.strides[0] * size_of(whole.dtype())),
        batch_(whole.shape().with(0, std::ssize(rows)), whole.dtype()),
        destination_(batch_.bytes().data()) {}

  /// A row costs a cache miss, and then about a nanosecond for each 8 bytes.
  [[nodiscard]] double nanoseconds_per_row() const { return 20 + static_cast<double>(row_bytes_) / 8; }

  void copy(IndexRange part) const {
    if (row_bytes_ == 0) return;
    if (first_row_.is_contiguous()) return copy_contiguous(part);
    TensorView row = first_row_;
    for (std::int64_t i = part.begin; i < part.end; ++i) {
      row.pointer = source(i);
      copy_elements(row, row.dtype(), destination_ + i * row_bytes_);
    }
  }

  [[nodiscard]] Tensor build() && { return std::move(batch_).build(); }

 private:
  [[nodiscard]] const std::byte* source(std::int64_t i) const {
    return first_row_.data<std::byte>() + rows_[static_cast<std::size_t>(i)] * stride_bytes_;
  }

  /// The processor cannot foresee a shuffled order, so rows are asked for some way ahead. It follows a long row itself.
  void copy_contiguous(IndexRange part) const {
    constexpr std::int64_t line = 64;
    constexpr std::int64_t window = 8192;
    const std::int64_t ahead = std::max<std::int64_t>(window / std::max(row_bytes_, line), 1);
    const std::int64_t fetched = std::min(row_bytes_, window / 2);
    for (std::int64_t i = part.begin - ahead; i < part.end; ++i) {
      if (i + ahead < part.end) {
        const std::byte* const later = source(i + ahead);
        for (std::int64_t offset = 0; offset < fetched; offset += line) prefetch_line(later + offset);
        prefetch_line(later + fetched - 1);
      }
      if (i >= part.begin) std::memcpy(destination_ + i * row_bytes_, source(i), static_cast<std::size_t>(row_bytes_));
    }
  }

  std::span<const std::int64_t> rows_;
  TensorView first_row_;
  std::int64_t row_bytes_;
  std::int64_t stride_bytes_;
  TensorBuilder batch_;
  std::byte* destination_;
};

/// The batch is cut among the threads as a step cuts it, so each finds its share in its own cache.
void gather_example(const Example& whole, std::span<const std::int64_t> rows, Example& batch) {
  PooledVector<RowGather> gathers;
  gathers.reserve(whole.inputs.size() + whole.targets.size() + whole.sample_weights.size());
  double nanoseconds_per_row = 0;
  for (const auto role : example_roles) {
    for (const Tensor& tensor : whole.*role) {
      if (tensor.defined()) nanoseconds_per_row += gathers.emplace_back(tensor.view(), rows).nanoseconds_per_row();
    }
  }
  Workers(reads_ahead ? 1 : num_threads()).for_ranges(std::ssize(rows), nanoseconds_per_row, [&](IndexRange part) {
    for (const RowGather& gather : gathers) gather.copy(part);
  });
  auto next = gathers.begin();
  for (const auto role : example_roles) {
    for (const Tensor& tensor : whole.*role)
      (batch.*role).push_back(tensor.defined() ? std::move(*next++).build() : Tensor());
  }
}

class SliceReader {
 public:
  SliceReader(std::shared_ptr<const TensorSlices> slices, std::int64_t pass) : slices_(std::move(slices)) {
    if (!slices_->shuffle) return;
    // The order that a buffer of elements would give, worked out on their indices.
    ShuffleDraws draws = slices_->shuffle->draws(pass);
    order_.resize(static_cast<std::size_t>(slices_->rows));
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t i = 0; i < order_.size(); ++i) {
      std::swap(order_[i], order_[i + draws.below(std::min(slices_->shuffle->buffer_size, order_.size() - i))]);
    }
  }

  bool operator()(Example& example) {
    const std::int64_t count = std::min(std::max<std::int64_t>(slices_->batch_size, 1), slices_->rows - next_);
    if (count == 0 || (slices_->drop_remainder && count < slices_->batch_size)) return false;
    if (slices_->batch_size > 0 && !order_.empty()) {
      gather_example(slices_->tensors, {order_.data() + next_, static_cast<std::size_t>(count)}, example);
    } else {
      for (const auto role : example_roles) {
        for (const Tensor& whole : slices_->tensors.*role) {
          (example.*role).push_back(whole.defined() ? read(whole.view(), count) : Tensor());
        }
      }
    }
    next_ += count;
    return true;
  }

 private:
  [[nodiscard]] Tensor read(const TensorView& whole, std::int64_t count) const {
    const auto first = static_cast<std::size_t>(next_);
    if (slices_->batch_size == 0) {
      return tinyml::borrow(row_view(whole, order_.empty() ? next_ : order_[first]), slices_);
    }
    const TensorView rows{{whole.dtype(), whole.shape().with(0, count)}, whole.strides, row_view(whole, next_).pointer};
    return tinyml::borrow(rows, slices_);
  }

  std::shared_ptr<const TensorSlices> slices_;
  PooledVector<std::int64_t> order_;
  std::int64_t next_ = 0;
};

}  // namespace

Dataset slice_tensors(TensorSlices slices) {
  const std::int64_t count =
      slices.batch_size == 0 ? slices.rows : count_batches(slices.rows, slices.batch_size, slices.drop_remainder);
  const auto shared = std::make_shared<const TensorSlices>(std::move(slices));
  return DataSource::make(
      "slices", [shared](std::int64_t pass) { return SliceReader(shared, pass); }, count, nowhere, shared);
}

std::int64_t count_rows(std::string_view who, const Example& example) {
  const Tensor* first = nullptr;
  for (const auto role : example_roles) {
    for (const Tensor& tensor : example.*role) {
      if (!tensor.defined()) continue;
      if (tensor.rank() == 0) throw ShapeError("{}: each tensor needs a first axis of samples, got a scalar", who);
      if (first == nullptr) first = &tensor;
      if (tensor.dim(0) != first->dim(0)) {
        throw ShapeError("{}: inputs, targets and sample weights must have the same number of samples, got {} and {}",
                         who, first->shape(), tensor.shape());
      }
    }
  }
  if (first == nullptr) throw ValueError("{}: expected at least one tensor, got none", who);
  return first->dim(0);
}

void copy_rows(const TensorView& source, std::byte* destination) {
  const auto bytes = static_cast<std::size_t>(source.spec.bytes());
  if (bytes == 0) return;
  if (source.is_contiguous()) {
    std::memcpy(destination, source.pointer, bytes);
  } else {
    copy_elements(source, source.dtype(), destination);
  }
}

}  // namespace tinyml::detail
