// How callbacks join a run, and Monitor.
#include "tinyml/train/callback.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

namespace tinyml {
namespace {

Direction infer_direction(std::string_view name, const RunContext& context) {
  if (name.starts_with("val_")) name.remove_prefix(4);
  for (const RunContext::Logged& metric : context.metrics) {
    if (metric.name == name && metric.direction != Direction::automatic) return metric.direction;
  }
  if (name.ends_with("loss") || name.ends_with("error")) return Direction::min;
  if (name.ends_with("accuracy") || name.ends_with("acc")) return Direction::max;
  throw ValueError("cannot tell whether '{}' should rise or fall; set mode to Direction::max or Direction::min", name);
}

}  // namespace

RunContext& Callback::context() const {
  if (context_ == nullptr) throw StateError("the callback is not in a run of fit, evaluate or predict");
  return *context_;
}

Model& Callback::model() const {
  if (context().model == nullptr) throw StateError("the callback's run has no model");
  return *context().model;
}

const Optimizer& Callback::optimizer() const {
  if (!context().optimizer.defined()) throw StateError("the callback's run has no optimizer");
  return *context().optimizer;
}

void CallbackHandle::refer_to(Callback& callback) {
  if (callback.lifetime_ == nullptr) callback.lifetime_ = std::make_shared<const bool>(true);
  callback_ = &callback;
  lifetime_ = callback.lifetime_;
}

Callback& CallbackHandle::operator*() const {
  if (lifetime_.expired()) {
    throw StateError("a callback was destroyed before its use; keep it alive, or hand it over with std::move");
  }
  return *callback_;
}

CallbackList::CallbackList(std::span<const CallbackHandle> callbacks, RunContext& context)
    : callbacks_(callbacks.begin(), callbacks.end()), exceptions_(std::uncaught_exceptions()) {
  if (!context.strategy.is_chief()) {
    std::erase_if(callbacks_, [](const CallbackHandle& each) { return !each->runs_on_every_rank(); });
  }
  std::stable_partition(callbacks_.begin(), callbacks_.end(),
                        [](const CallbackHandle& each) { return !each->goes_last(); });
  // All are checked before any is changed, since a constructor that throws has no destructor to undo it.
  joined_.reserve(callbacks.size());
  for (const CallbackHandle& callback : callbacks) joined_.push_back({&*callback, callback->context_});
  for (const Joined& joined : joined_) joined.callback->context_ = &context;
  context.callbacks = callbacks;
}

CallbackList::~CallbackList() {
  for (std::size_t i = 0; std::uncaught_exceptions() > exceptions_ && i < callbacks_.size(); ++i) {
    try {
      callbacks_[i]->put_back_weights();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that ended the run is the one to report.
    }
  }
  for (const Joined& joined : joined_) joined.callback->context_ = joined.outer;
}

Monitor::Monitor(std::string name, Direction direction, double min_delta)
    : name_(std::move(name)), direction_(direction), min_delta_(std::abs(min_delta)) {}

const double* Monitor::read(const Logs& logs, const RunContext& context) {
  const double* value = logs.find(name_);
  if (value == nullptr) {
    const bool of_validation = name_.starts_with("val_");
    if (of_validation && context.validates && !logs.contains("val_loss")) return nullptr;
    std::string names;
    for (const Logs::Entry& entry : logs) names += (names.empty() ? "" : ", ") + entry.name;
    throw ValueError("a callback monitors '{}', but the logs have [{}]{}", name_, names,
                     of_validation && !context.validates ? "; fit has no validation data" : "");
  }
  if (direction_ == Direction::automatic) direction_ = infer_direction(name_, context);
  return value;
}

bool Monitor::improves(double value, double reference) const {
  if (std::isnan(reference)) return !std::isnan(value);
  return direction_ == Direction::max ? value - min_delta_ > reference : value + min_delta_ < reference;
}

}  // namespace tinyml
