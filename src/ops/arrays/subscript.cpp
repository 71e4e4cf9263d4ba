// NumPy's indexing. Slices and single entries are views. The axes that tensors index are then merged into one, so that
// one gather or scatter serves them all.
#include "ops/arrays/subscript.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/sizes/open_sizes.hpp"
#include "ops/axis_rules.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"

namespace tinyml {
namespace {

using SubscriptKind = Subscript::Kind;

bool is_mask_subscript(const Subscript& each) {
  return each.kind() == SubscriptKind::tensor && each.indices().dtype() == DType::boolean;
}

int axes_taken_by(const Subscript& each) {
  if (each.kind() == SubscriptKind::new_axis || each.kind() == SubscriptKind::other_axes) return 0;
  return is_mask_subscript(each) ? each.indices().rank() : 1;
}

/// What a list of subscripts does to a tensor of one shape.
class SubscriptPlan {
 public:
  SubscriptPlan(const Shape& shape, const Subscripts& subscripts, const CallSite& site) : shape_(shape), site_(site) {
    int left = shape.rank();
    for (const Subscript& each : subscripts) left -= axes_taken_by(each);
    if (left < 0) throw IndexError("index: got subscripts for {} axes of {}", shape.rank() - left, shape);
    if (std::ranges::count(subscripts, SubscriptKind::other_axes, &Subscript::kind) > 1)
      throw IndexError("index: expected at most one ellipsis");
    // As in NumPy, integers count among the tensors when it comes to where the picked axes go.
    int runs = 0;
    for (bool in_run = false; const Subscript& each : subscripts) {
      const bool picks = each.kind() == SubscriptKind::tensor || each.kind() == SubscriptKind::entry;
      runs += picks && !in_run ? 1 : 0;
      in_run = picks;
      add(each, left);
    }
    if (!picks_.empty() && runs == 1) axis_ = static_cast<int>(picked_axes_.front());
  }

  [[nodiscard]] Tensor read(const Tensor& x) const {
    const Tensor part = viewed(x);
    return picks_.empty() ? part : take(merged(gathered(part)), indices(part), axis_, site_);
  }

  /// Without a `change`, the updates replace the part.
  [[nodiscard]] Tensor write(const Tensor& x, const Tensor& updates, const detail::PartChange* change) const {
    if (picks_.empty()) {
      const Tensor part = viewed(x);
      const Tensor values = fitted(updates, part.shape());
      return put_back(x, change != nullptr ? (*change)(part, values) : values, part.rank());
    }
    const Tensor part = viewed(x);
    Tensor changed = gathered(part);
    if (picks_.size() == 1 && picks_[0].dtype() == DType::boolean && is_same_for_all_picks(updates, changed)) {
      changed = write_where(changed, updates, change);
    } else {
      const Tensor places = indices(part);
      const Tensor table = merged(changed);
      const Shape& sizes = table.shape();
      Tensor values =
          fitted(updates, concatenate(concatenate(sizes.slice(0, axis_), places.shape()), sizes.slice(axis_ + 1)));
      if (change != nullptr) values = (*change)(take(table, places, axis_, step()), values);
      const Tensor written = scatter_update(table, places, values, axis_, site_);
      const Shape picked = changed.shape().slice(axis_, axis_ + picked_axes_.rank());
      changed = picked.rank() == 1 ? written : unflatten(written, axis_, picked, step());
    }
    if (picked_axes_ != merged_axes()) changed = moveaxis(changed, merged_axes(), picked_axes_, step());
    return slices_.empty() && entry_axes_.empty() && new_axes_.empty() ? changed : put_back(x, changed, part.rank());
  }

 private:
  [[nodiscard]] CallSite step() const { return site_.unnamed(); }

  void add(const Subscript& each, int other_axes) {
    switch (each.kind()) {
      case SubscriptKind::other_axes:
        taken_ += other_axes;
        made_ += other_axes;
        return;
      case SubscriptKind::new_axis: return new_axes_.push_back(made_++);
      case SubscriptKind::range:
        if (const Slice& range = each.range(); range.start || range.stop || range.step != 1) {
          slices_.resize(static_cast<std::size_t>(taken_));
          slices_.push_back(range);
        }
        ++taken_;
        ++made_;
        return;
      case SubscriptKind::entry:
        if (const std::int64_t size = shape_[taken_];
            size != open_dim && (each.entry() < -size || each.entry() >= size))
          throw IndexError("index: {} is out of range for axis {} of {}", each.entry(), taken_, shape_);
        entries_.push_back(each.entry());
        return entry_axes_.push_back(taken_++);
      case SubscriptKind::tensor: return add_tensor(each.indices());
    }
  }

  void add_tensor(const Tensor& indices) {
    if (is_floating(indices.dtype()))
      throw TypeError("index: expected integer indices or a bool mask, got {}; cast them", indices.spec());
    const bool is_mask = indices.dtype() == DType::boolean;
    if (is_mask && indices.rank() == 0) {
      new_axes_.push_back(made_);
      picked_axes_.push_back(made_++);
      return picks_.push_back(expand_dims(indices, 0, step()));
    }
    const int count = is_mask ? indices.rank() : 1;
    if (is_mask && indices.shape() != shape_.slice(taken_, taken_ + count)) {
      throw IndexError("index: expected a mask of the shape {}, for the axes of {} from {} on, got {}",
                       shape_.slice(taken_, taken_ + count), shape_, taken_, indices.shape());
    }
    taken_ += count;
    for (int i = 0; i < count; ++i) picked_axes_.push_back(made_++);
    picks_.push_back(indices);
  }

  /// After all subscripts but the tensors.
  [[nodiscard]] Tensor viewed(Tensor x) const {
    if (!slices_.empty()) x = slice(x, slices_, step());
    for (int i = entries_.rank() - 1; i >= 0; --i) x = take(x, entries_[i], static_cast<int>(entry_axes_[i]), step());
    return new_axes_.empty() ? x : expand_dims(x, new_axes_, step());
  }

  /// `x` with that view, which has so many axes, replaced.
  [[nodiscard]] Tensor put_back(const Tensor& x, Tensor values, int rank) const {
    if (!new_axes_.empty() || entries_.rank() > 1 || (!slices_.empty() && !entries_.empty())) {
      if (values.rank() < rank) values = expand_dims(values, detail::axis_range(0, rank - values.rank()), step());
      if (!new_axes_.empty()) values = squeeze(values, new_axes_, step());
    }
    // A graph writes such an entry into a variable in place.
    if (slices_.empty() && entries_.rank() == 1)
      return scatter_update(x, scalar(entries_[0]), values, static_cast<int>(entry_axes_[0]), site_);
    std::vector<Slice> slices = slices_;
    slices.resize(static_cast<std::size_t>(x.rank()));
    for (int i = 0; i < entries_.rank(); ++i) {
      const std::optional<std::int64_t> stop = entries_[i] == -1 ? std::nullopt : std::optional(entries_[i] + 1);
      slices[static_cast<std::size_t>(entry_axes_[i])] = {entries_[i], stop};
    }
    return slice_update(x, slices, entries_.empty() ? values : expand_dims(values, entry_axes_, step()), site_);
  }

  [[nodiscard]] Axes merged_axes() const { return detail::axis_range(axis_, axis_ + picked_axes_.rank()); }
  /// With the picked axes side by side, where the result has the indices' axes.
  [[nodiscard]] Tensor gathered(const Tensor& part) const {
    return picked_axes_ == merged_axes() ? part : moveaxis(part, picked_axes_, merged_axes(), step());
  }
  [[nodiscard]] Tensor merged(const Tensor& x) const {
    return picked_axes_.rank() == 1 ? x : flatten(x, axis_, axis_ + picked_axes_.rank() - 1, step());
  }

  /// The indices into the merged axis.
  [[nodiscard]] Tensor indices(const Tensor& part) const {
    Tensor total;
    for (int next = 0; const Tensor& pick : picks_) {
      const bool is_mask = pick.dtype() == DType::boolean;
      if (is_mask && !pick.has_value()) {
        throw TraceError(
            "index: how many entries a mask picks depends on its elements, which a traced tensor does not have; use "
            "where, or assign one value to all of them");
      }
      if (picks_.size() == 1) return is_mask ? flatnonzero(pick) : pick;
      const std::int64_t size = is_mask ? pick.size() : part.dim(static_cast<int>(picked_axes_[next]));
      if (size == open_dim)
        throw ShapeError("index: several tensors cannot index axes of an open size, got {}", shape_);
      detail::pin_size(size);
      next += is_mask ? pick.rank() : 1;
      const DType dtype =
          part.shape().is_concrete() && std::in_range<std::int32_t>(part.size()) ? DType::int32 : DType::int64;
      // The lookup refuses an index that is out of range, and turns a negative one into its place.
      const Tensor own = is_mask ? cast(flatnonzero(pick), dtype, step()) : take(arange(size, dtype), pick, 0, step());
      if (total.defined() && own.shape().is_concrete() && total.shape().is_concrete())
        static_cast<void>(broadcast_shapes("index", total.shape(), own.shape()));
      total = total.defined() ? tinyml::add(multiply(total, size, step()), own, step()) : own;
    }
    return total;
  }

  /// How many axes follow the picked ones.
  [[nodiscard]] int inner_axes(const Tensor& x) const { return x.rank() - axis_ - picked_axes_.rank(); }
  [[nodiscard]] bool is_same_for_all_picks(const Tensor& updates, const Tensor& x) const {
    return updates.rank() <= inner_axes(x) || updates.dim(-inner_axes(x) - 1) == 1;
  }
  /// Writes through one mask without counting what it picks.
  [[nodiscard]] Tensor write_where(const Tensor& x, const Tensor& updates, const detail::PartChange* change) const {
    const int inner = inner_axes(x);
    const int rank = picked_axes_.rank();
    Tensor values =
        fitted(updates, concatenate(x.shape().slice(0, axis_ + 1).with(-1, 1), x.shape().slice(axis_ + rank)));
    if (values.rank() > inner && rank > 1)
      values = expand_dims(values, detail::axis_range(-inner - rank + 1, -inner), step());
    const Tensor mask = inner == 0 ? picks_[0] : expand_dims(picks_[0], detail::axis_range(-inner, 0), step());
    return where(mask, change != nullptr ? (*change)(x, values) : values, x, site_);
  }

  /// `updates` without any further leading axes of size 1. Throws ShapeError unless it then broadcasts to `part`.
  [[nodiscard]] Tensor fitted(const Tensor& updates, const Shape& part) const {
    for (int back = 1; back <= updates.rank(); ++back) {
      const std::int64_t size = updates.dim(-back);
      if (size != 1 && (back > part.rank() || size != part.at(-back)))
        throw ShapeError("index: cannot assign values of the shape {} to a part of the shape {}", updates.shape(),
                         part);
    }
    const int extra = updates.rank() - part.rank();
    return extra > 0 ? squeeze(updates, detail::axis_range(0, extra), step()) : updates;
  }

  Shape shape_;
  CallSite site_;
  int taken_ = 0;  ///< The axes of the tensor that the subscripts so far stand for.
  int made_ = 0;   ///< Those of the view.
  std::vector<Slice> slices_;
  Shape entries_;
  Axes entry_axes_;   ///< In the tensor.
  Axes new_axes_;     ///< In the view.
  Axes picked_axes_;  ///< In the view.
  Tensors picks_;
  int axis_ = 0;  ///< Where the axes of the indices go.
};

}  // namespace

Tensor index_select(const Tensor& x, const Subscripts& subscripts, const CallSite& site) {
  return SubscriptPlan(x.shape(), subscripts, site).read(x);
}

Tensor index_update(const Tensor& x, const Subscripts& subscripts, const Operand& updates, const CallSite& site) {
  if (const DType wanted = updates.promoted_with(x.dtype());
      updates.is_number() && is_integer(x.dtype()) && is_integer(wanted) && wanted != x.dtype())
    throw ValueError("index: {} cannot hold {}", x.dtype(), updates.as(wanted).item<std::int64_t>());
  return SubscriptPlan(x.shape(), subscripts, site).write(x, updates.as(x.dtype(), site.unnamed()), nullptr);
}

Tensor detail::index_change(const Tensor& x, const Subscripts& subscripts, const Tensor& updates, PartChange change,
                            const CallSite& site) {
  return SubscriptPlan(x.shape(), subscripts, site).write(x, updates, &change);
}

Tensor Tensor::operator[](const Tensor& indices) const {
  return indices.defined() && indices.dtype() == DType::boolean ? index_select(*this, {indices})
                                                                : take(*this, indices, 0);
}
Tensor Tensor::operator[](const Slice& range) const { return slice(*this, 0, range); }
Tensor Tensor::operator[](std::initializer_list<Subscript> subscripts) const { return index_select(*this, subscripts); }

}  // namespace tinyml
