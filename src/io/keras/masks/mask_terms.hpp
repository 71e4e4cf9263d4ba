// Masks as formulas over a model's values, so that two masks can be told equal without any data.
#pragma once
#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tinyml::detail::keras {

/// An index into MaskTerms. Equal formulas have one index.
using MaskId = std::size_t;
inline constexpr MaskId no_mask = 0;

struct MaskTerm {
  enum class Kind : std::uint8_t {
    value,    ///< The value itself.
    differs,  ///< Where the value is not `number`.
    any,      ///< Over the last axis of its part.
    both,
    either,
    joined,  ///< Along the axis `number`, which counts from the end.
    opaque,  ///< Some function of its parts, which `label` stands for.
  };

  Kind kind = Kind::opaque;
  int rank = 0;
  std::vector<MaskId> parts{};
  std::size_t value = 0;
  double number = 0;
  std::string label{};

  auto operator<=>(const MaskTerm&) const = default;
};

class MaskTerms {
 public:
  [[nodiscard]] const MaskTerm& operator[](MaskId id) const { return *terms_[id]; }

  [[nodiscard]] MaskId add(const MaskTerm& term) {
    const auto [place, added] = ids_.try_emplace(term, terms_.size());
    if (added) terms_.push_back(&place->first);
    return place->second;
  }

  [[nodiscard]] MaskId any(MaskId mask) { return add({MaskTerm::Kind::any, (*this)[mask].rank - 1, {mask}}); }

  /// A missing mask is true everywhere.
  [[nodiscard]] MaskId both(MaskId a, MaskId b) {
    return a == no_mask || b == no_mask ? std::max(a, b) : pair(MaskTerm::Kind::both, a, b);
  }
  [[nodiscard]] MaskId either(MaskId a, MaskId b) {
    return a == no_mask || b == no_mask ? no_mask : pair(MaskTerm::Kind::either, a, b);
  }

  [[nodiscard]] bool empty() const { return ids_.empty(); }

 private:
  [[nodiscard]] MaskId pair(MaskTerm::Kind kind, MaskId a, MaskId b) {
    return a == b ? a : add({kind, (*this)[a].rank, {std::min(a, b), std::max(a, b)}});
  }

  std::map<MaskTerm, MaskId> ids_;
  std::vector<const MaskTerm*> terms_{nullptr};
};

}  // namespace tinyml::detail::keras
