// Datasets over tensors in memory: a batch in order is a view, and a shuffled one is a single gather.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/strided.hpp"
#include "data/source.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail {
namespace {

/// The entry `row` of the first axis, without that axis.
TensorView row_view(const TensorView& whole, std::int64_t row) {
  return {{whole.dtype(), whole.shape().slice(1)},
          whole.strides.slice(1),
          whole.data<std::byte>() + row * whole.strides[0] * size_of(whole.dtype())};
}

Tensor gather_rows(const TensorView& whole, std::span<const std::int64_t> rows) {
  TensorBuilder result(whole.shape().with(0, static_cast<std::int64_t>(rows.size())), whole.dtype());
  TensorView row = row_view(whole, 0);
  const auto row_bytes = static_cast<std::size_t>(row.spec.bytes());
  if (row_bytes == 0) return std::move(result).build();
  const std::int64_t stride_bytes = whole.strides[0] * size_of(whole.dtype());
  const bool contiguous = row.is_contiguous();
  std::byte* next = result.bytes().data();
  for (const std::int64_t index : rows) {
    row.pointer = whole.data<std::byte>() + index * stride_bytes;
    if (contiguous) {
      std::memcpy(next, row.pointer, row_bytes);
    } else {
      copy_elements(row, row.dtype(), next);
    }
    next += row_bytes;
  }
  return std::move(result).build();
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
    for (const auto role : example_roles) {
      for (const Tensor& whole : slices_->tensors.*role) {
        (example.*role).push_back(whole.defined() ? read(whole.view(), count) : Tensor());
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
    if (!order_.empty()) return gather_rows(whole, std::span(order_).subspan(first, static_cast<std::size_t>(count)));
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
  return DataSource::make([shared](std::int64_t pass) { return SliceReader(shared, pass); }, count, shared);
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
