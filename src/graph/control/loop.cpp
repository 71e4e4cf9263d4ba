// `loop` and `break_if`: drives a range-based `for` through its steps, or twice through its body under tracing.
#include "tinyml/graph/loop.hpp"

#include <exception>
#include <limits>

#include "graph/control/array_write.hpp"
#include "graph/control/break_target.hpp"
#include "graph/control/subtrace.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/compare.hpp"

namespace tinyml {
namespace detail {

class LoopDriver {
 public:
  LoopDriver(const Operand& count, std::unique_ptr<Carried> carried)
      : site_(count.location()),
        count_(single_integer("loop: the count", count.as(count.promoted_with(DType::int32), site_), site_)),
        carried_(std::move(carried)) {}
  LoopDriver(const LoopDriver&) = delete;
  LoopDriver& operator=(const LoopDriver&) = delete;

  ~LoopDriver() {
    end_skipping();
    if (!pass_) return;
    pass_.reset();
    modes().namer = outer_namer_;
    carried_->restore();
    if (std::uncaught_exceptions() > exceptions_) return;
    parent_->spoil("loop: a C++ `break` or `return` left it while it was traced; use tinyml::break_if(condition)");
  }

  void begin() {
    if (std::exchange(begun_, true)) throw StateError("loop: it has run already; call tinyml::loop again");
    parent_ = GraphBuilder::current();
    target_.emplace(this);
    if (parent_ == nullptr) {
      steps_ = std::min<std::int64_t>(count_.item<std::int64_t>(), std::numeric_limits<std::int32_t>::max());
      names_.emplace();
      begin_step();
      return;
    }
    outer_namer_ = modes().namer;
    initial_ = tensors_of(*carried_);
    carried_->save();
    begin_pass();
  }

  void advance() {
    if (parent_ == nullptr) {
      step_ = end_skipping() ? steps_ : step_ + 1;
      begin_step();
    } else if (!first_) {
      first_ = pass_->finish();
      pass_.reset();
      modes().namer = &second_names_;
      begin_pass();
    } else {
      finish_trace();
    }
  }

  void break_if(const Tensor& condition, const CallSite& site) {
    if (skipped_) return;
    if (GraphBuilder::current() != (pass_ ? &pass_->builder() : nullptr)) throw_misplaced_break();
    const Tensor truth = single_truth("break_if: the condition", condition, site);
    if (pass_) {
      pass_->continue_if(logical_not(truth, site.unnamed()), site);
    } else if (truth.item<bool>()) {
      begin_skipping();
    }
  }

  [[nodiscard]] bool done() const { return !target_; }
  [[nodiscard]] const Tensor& index() const { return index_; }

  [[noreturn]] static void throw_misplaced_break() {
    throw StateError(
        "break_if: call it in the body of a tinyml::loop, outside any cond, while_loop, scan, map or "
        "compiled function within that body");
  }

 private:
  void begin_step() {
    if (step_ >= steps_) return target_.reset();
    names_->next_iteration();
    index_ = scalar(static_cast<std::int32_t>(step_));
  }

  /// The rest of an eager pass goes into a trace that is thrown away. Tapes stay, since the body may own one.
  void begin_skipping() {
    carried_->save();
    outer_modes_ = modes();
    skipped_.emplace().folds_constants = false;
    modes() = skipped_->tracing_modes();
    modes().tape = outer_modes_.tape;
  }

  bool end_skipping() {
    if (!skipped_) return false;
    outer_modes_.tape = modes().tape;
    modes() = outer_modes_;
    skipped_.reset();
    carried_->restore();
    return true;
  }

  void begin_pass() { index_ = pass_.emplace("loop", *parent_, *carried_, initial_).index(); }

  void finish_trace() {
    const BodyTrace::Result second = pass_->finish();
    if (const std::optional<std::string> difference = difference_between(*first_, second)) {
      throw TraceError(
          "loop: the body differs from pass to pass: {}. Under tracing it must not depend on a value that "
          "changes on the host; carry that value as a tensor, and branch with tinyml::cond",
          *difference);
    }
    pass_.reset();
    modes().namer = outer_namer_;
    target_.reset();
    emit_loop(std::move(*first_), *carried_, count_, scalar(true), {}, 0, site_);
  }

  CallSite site_;
  Tensor count_;
  std::unique_ptr<Carried> carried_;
  int exceptions_ = std::uncaught_exceptions();
  bool begun_ = false;
  std::optional<BreakTarget> target_;
  Tensor index_;

  // Eagerly.
  std::int64_t step_ = 0;
  std::int64_t steps_ = 0;
  std::optional<LoopScope> names_;
  Modes outer_modes_;
  std::optional<GraphBuilder> skipped_;

  // Under tracing.
  GraphBuilder* parent_ = nullptr;
  Tensors initial_;
  NodeNamer* outer_namer_ = nullptr;
  NodeNamer second_names_;  ///< So that the second pass, which is only compared, uses up no names.
  std::optional<BodyTrace> pass_;
  std::optional<BodyTrace::Result> first_;
};

}  // namespace detail

LoopRange::LoopRange(const Operand& count, std::unique_ptr<detail::Carried> carried)
    : driver_(std::make_unique<detail::LoopDriver>(count, std::move(carried))) {}

LoopRange::~LoopRange() = default;

LoopRange::Iterator LoopRange::begin() {
  driver_->begin();
  return Iterator(*driver_);
}

const Tensor& LoopRange::Iterator::operator*() const { return driver_->index(); }

LoopRange::Iterator& LoopRange::Iterator::operator++() {
  driver_->advance();
  return *this;
}

bool LoopRange::Iterator::operator==(std::default_sentinel_t /*end*/) const { return driver_->done(); }

void break_if(const Tensor& condition, const CallSite& site) {
  if (detail::BreakTarget::innermost == nullptr) detail::LoopDriver::throw_misplaced_break();
  detail::BreakTarget::innermost->break_if(condition, site);
}

}  // namespace tinyml
