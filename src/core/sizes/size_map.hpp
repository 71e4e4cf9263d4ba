// What the open sizes of a trace are in another call.
#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tinyml/core/op.hpp"

namespace tinyml::detail {

/// A size is known by the number that it had in the trace. Two that were equal there must stay equal, and none may
/// become 0, 1 or -1 or change its sign. So every test of that kind that traced code or a pass has made still holds.
class SizeMap {
 public:
  /// All other numbers stay as they are.
  explicit SizeMap(std::span<const std::int64_t> open);

  /// An open size must have been learned.
  [[nodiscard]] std::int64_t operator()(std::int64_t traced) const;
  [[nodiscard]] Shape operator()(Shape traced) const;
  [[nodiscard]] TensorSpec operator()(const TensorSpec& traced) const { return {traced.dtype, (*this)(traced.shape)}; }

  /// False if the trace does not hold for this.
  [[nodiscard]] bool learn(std::int64_t traced, std::int64_t now);
  [[nodiscard]] bool learn(const TensorSpec& traced, const TensorSpec& now);

 private:
  struct Entry {
    std::int64_t traced = 0;
    std::int64_t now = 0;  ///< 0 until it is learned.
  };
  std::vector<Entry> entries_;
};

/// Makes an op again, with other sizes among its attributes.
using ResizeOp = std::shared_ptr<const Op> (*)(const Op& op, const SizeMap& sizes);

}  // namespace tinyml::detail
