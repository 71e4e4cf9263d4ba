// An input of an imported model that is the filled part of a variable, so that appending to it writes in place.
#pragma once
#include <span>
#include <string>

#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

/// For one trace.
class GrowingCache {
 public:
  /// The variable holds `length` entries along `axis`.
  GrowingCache(Variable variable, int axis, std::int64_t length);

  /// What the model gets.
  [[nodiscard]] const Tensor& past() const { return past_; }
  [[nodiscard]] int axis() const { return axis_; }
  /// `past` and then `entries`. Throws IndexError if they do not fit.
  [[nodiscard]] Tensor append(const Tensor& entries);
  /// Whether the traced tensor has the elements that `append` gave, in their order.
  [[nodiscard]] bool has_grown_into(const Tensor& x) const;

  /// While it lives, `of` finds these on this thread.
  class Offer {
   public:
    explicit Offer(std::span<GrowingCache> caches);
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
    ~Offer();

   private:
    std::span<GrowingCache> outer_;
  };
  /// The cache whose `past` this is, unless it has grown already; or null.
  [[nodiscard]] static GrowingCache* of(const Tensor& x);

 private:
  Variable variable_;
  int axis_;
  Tensor past_;
  Tensor grown_;
};

}  // namespace tinyml::detail
