// How a cached graph notices that a setting of a variable or a layer has changed since it was traced.
#pragma once
#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace tinyml::detail {

/// A number on the host that decides which ops a trace gets: a flag, or a count of the changes to something larger.
/// Copies are the same setting.
class Setting {
 public:
  explicit Setting(std::uint64_t value = 0) : cell_(std::make_shared<Cell>(value)) {}

  /// Makes it a premise of the graph that this thread is tracing, if there is one.
  void rely_on() const;
  /// The same, for a flag, which it returns.
  [[nodiscard]] bool is_on() const;

  void set(bool on) const;
  /// Counts a change.
  void advance() const;

 private:
  friend class Premises;
  using Cell = std::atomic<std::uint64_t>;

  std::shared_ptr<Cell> cell_;
};

/// The settings that one trace relied on. They are compared by value, so a graph holds again once a flag is put back,
/// as when a discriminator is frozen and thawed in turn.
class Premises {
 public:
  /// Gathers the settings that this thread relies on while it lives.
  class Collector {
   public:
    Collector();
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;
    ~Collector();

    /// With the values that the traced code found, as it may itself freeze a layer each time. If it has built layers,
    /// which it does only once, with those that they have now.
    [[nodiscard]] Premises finish() const;

   private:
    friend class Setting;

    std::unordered_map<std::shared_ptr<Setting::Cell>, std::uint64_t> cells_;  ///< With the values that they first had.
    bool builds_ = false;
    Collector* outer_;
  };

  /// One comparison, unless some setting in the process has changed since the last call. One thread at a time may ask.
  [[nodiscard]] bool hold() const;

 private:
  struct Premise {
    std::shared_ptr<const Setting::Cell> cell;
    std::uint64_t value;
  };

  std::vector<Premise> premises_;
  mutable std::uint64_t checked_at_ = 0;
  mutable bool held_ = true;
};

}  // namespace tinyml::detail
