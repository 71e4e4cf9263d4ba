#include "io/safetensors/axis_roles.hpp"

#include <algorithm>
#include <deque>

namespace tinyml::detail::torch {
namespace {

std::int64_t size_in_role(const std::vector<Factor>& factors, Role role) {
  std::int64_t size = 1;
  for (const Factor& factor : factors) size *= factor.role == role ? factor.size : 1;
  return size;
}

std::int64_t size_in_role(const std::vector<AxisRoles>& axes, Role role) {
  std::int64_t size = 1;
  for (const AxisRoles& axis : axes)
    size *= size_in_role(axis.images.empty() ? axis.factors : axis.images[0].factors, role);
  return size;
}

/// Neighbours of one role are one factor.
void append_factor(auto& factors, const Factor& next) {
  if (next.size == 1) return;
  if (factors.empty() || factors.back().role != next.role) return factors.push_back(next);
  factors.back().size *= next.size;
  factors.back().sure = factors.back().sure && next.sure;
}

/// Takes factors of this size from the front. Returns false if they cannot be cut there.
bool take_factors(std::deque<Factor>& rest, std::int64_t size, std::vector<Factor>& taken) {
  while (size > 1) {
    Factor next = rest.front();
    if (size % next.size == 0) {
      rest.pop_front();
    } else if (next.size % size == 0) {
      rest.front().size /= size;
      next.size = size;
    } else {
      return false;
    }
    taken.push_back(next);
    size /= next.size;
  }
  return true;
}

/// For the axes `[first, end)` of `axes`, whose elements a reshape spreads over those of `sizes`.
std::vector<AxisRoles> regrouped_run(const std::vector<AxisRoles>& axes, const Shape& from, int first, int end,
                                     const Shape& sizes) {
  std::deque<Factor> rest;
  bool fits = true;
  for (int axis = first; axis < end; ++axis) {
    const AxisRoles& roles = axes[static_cast<std::size_t>(axis)];
    const bool is_one_image = !roles.images.empty() && roles.images[0].size() == from[axis];
    fits = fits && (is_one_image || !roles.is_reordered());
    if (roles.is_blank()) append_factor(rest, {from[axis]});
    for (const Factor& factor : is_one_image ? roles.images[0].factors : roles.factors) append_factor(rest, factor);
  }
  const bool has_image = !fits || (std::ranges::count(rest, Role::spatial, &Factor::role) > 0 &&
                                   std::ranges::count(rest, Role::channel, &Factor::role) > 0);
  std::vector<AxisRoles> result;
  for (const std::int64_t size : sizes) {
    std::vector<Factor> taken;
    fits = fits && take_factors(rest, size, taken);
    const std::int64_t spatial = size_in_role(taken, Role::spatial);
    const std::int64_t channels = size_in_role(taken, Role::channel);
    AxisRoles& roles = result.emplace_back();
    if (!fits) {
      roles.lost = has_image;
    } else if (spatial > 1 && channels > 1) {
      roles.images = {
          {0, taken, spatial == size_in_role(axes, Role::spatial) && channels == size_in_role(axes, Role::channel)}};
    } else if (spatial > 1 || channels > 1) {
      roles.factors = taken;
    }
  }
  return result;
}

}  // namespace

std::int64_t FlatImage::size() const {
  std::int64_t product = 1;
  for (const Factor& factor : factors) product *= factor.size;
  return product;
}

bool FlatImage::has_channels_first() const {
  const auto spatial = std::ranges::find(factors, Role::spatial, &Factor::role);
  return std::ranges::find(spatial, factors.end(), Role::channel, &Factor::role) == factors.end();
}

bool FlatImage::is_sure() const {
  // Ahead of the image there may be the steps of a TimeDistributed.
  const auto image = std::span(factors).subspan(factors.front().role == Role::other ? 1 : 0);
  return whole && image.size() == 2 && std::ranges::all_of(image, &Factor::sure);
}

void FlatImage::put_positions(std::vector<std::int64_t>& positions) const {
  const auto spatial =
      static_cast<std::size_t>(std::ranges::find(factors, Role::spatial, &Factor::role) - factors.begin());
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < factors.size(); ++i) order.push_back(i);
  std::ranges::stable_partition(order, [&](std::size_t i) { return i < spatial || factors[i].role == Role::channel; });
  std::vector<std::int64_t> strides(factors.size());
  std::int64_t count = 1;
  for (std::size_t i = order.size(); i-- > 0;) strides[order[i]] = std::exchange(count, count * factors[order[i]].size);
  for (std::int64_t entry = 0; entry < count; ++entry) {
    std::int64_t position = start;
    std::int64_t rest = entry;
    for (std::size_t i = factors.size(); i-- > 0; rest /= factors[i].size)
      position += rest % factors[i].size * strides[i];
    positions[static_cast<std::size_t>(start + entry)] = position;
  }
}

AxisRoles AxisRoles::doubted() const {
  AxisRoles copy = *this;
  for (Factor& factor : copy.factors) factor.sure = false;
  return copy;
}

AxisRoles AxisRoles::resized(std::int64_t size) const {
  if (only_role() == Role::other) return {.lost = is_reordered()};
  return {.factors = {{size, only_role(), factors.front().sure}}};
}

AxisRoles AxisRoles::part(std::int64_t start, std::int64_t size) const {
  if (images.empty()) return resized(size);
  AxisRoles result;
  for (FlatImage image : images) {
    image.start -= start;
    if (image.start >= size || image.start + image.size() <= 0) continue;
    if (image.start < 0 || image.start + image.size() > size) return {.lost = true};
    result.images.push_back(std::move(image));
  }
  return result;
}

bool AxisRoles::learn(const AxisRoles& other) {
  if (lost || other.is_blank()) return false;
  if (other.lost || (other.images.size() == images.size() && other.images != images)) {
    *this = {.lost = true};
    return true;
  }
  if (!is_blank() && other.images.size() <= images.size()) return false;
  *this = other;
  return true;
}

bool shows_image(const std::vector<AxisRoles>& axes) {
  return std::ranges::any_of(axes, &AxisRoles::is_reordered) ||
         (size_in_role(axes, Role::spatial) > 1 && size_in_role(axes, Role::channel) > 1);
}

std::vector<AxisRoles> regrouped_roles(const std::vector<AxisRoles>& axes, const Shape& from, const Shape& to) {
  std::vector<AxisRoles> result;
  for (int first = 0; std::ssize(result) < to.rank();) {
    const auto made = static_cast<int>(result.size());
    if (to[made] == 1) {
      result.emplace_back();
      continue;
    }
    while (from[first] == 1) ++first;
    // The fewest axes on each side that hold the same elements.
    int end = first + 1;
    int made_end = made + 1;
    for (std::int64_t before = from[first], after = to[made]; before != after;) {
      if (before < after) {
        before *= from[end++];
      } else {
        after *= to[made_end++];
      }
    }
    if (end == first + 1 && made_end == made + 1) {
      result.push_back(axes[static_cast<std::size_t>(first)]);
    } else {
      std::ranges::move(regrouped_run(axes, from, first, end, to.slice(made, made_end)), std::back_inserter(result));
    }
    first = end;
  }
  return result;
}

}  // namespace tinyml::detail::torch
