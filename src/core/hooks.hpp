// How `apply` and variables reach the tracer and the tapes, which live in folders above this one.
#pragma once
#include <memory>

#include "core/sizes/size_map.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/detail/modes.hpp"
#include "tinyml/core/record.hpp"
#include "tinyml/core/variable.hpp"

namespace tinyml::detail {

class SizeLog;

using NodeInfoPointer = std::shared_ptr<const NodeInfo>;

class Tracer {
 public:
  Tracer() = default;
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  virtual ~Tracer() = default;

  /// Adds a node with the outputs that `info` lists, and fills in the names of its inputs.
  [[nodiscard]] virtual TensorList trace(const Op& op, TensorSpan inputs, const std::shared_ptr<NodeInfo>& info,
                                         ResizeOp resize) = 0;
  [[nodiscard]] virtual Tensor read(const Variable& variable) = 0;
  virtual void assign(const Variable& variable, const Tensor& value) = 0;

  /// Whether an op whose inputs all have values runs at once, so that its result enters the graph as a constant.
  bool folds_constants = true;
  SizeLog* sizes = nullptr;  ///< Null if the trace is for its own sizes only.
};

class TapeHook {
 public:
  TapeHook() = default;
  TapeHook(const TapeHook&) = delete;
  TapeHook& operator=(const TapeHook&) = delete;
  virtual ~TapeHook() = default;

  /// `info` is null unless the op was traced or recorded.
  virtual void record(const Op& op, TensorSpan inputs, TensorSpan outputs, const NodeInfoPointer& info) = 0;
  virtual void record_read(const Variable& variable, const Tensor& value) = 0;

  TapeHook* outer = nullptr;
};

}  // namespace tinyml::detail
