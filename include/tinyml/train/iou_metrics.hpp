// The metrics of segmentation. A class's intersection over union is the weight of the entries that both the target and
// the prediction give it, over that of those that either does. The result is the mean over the chosen classes that have
// occurred. As in Keras 3, an entry is left out if either of its two class numbers is outside [0, num_classes).
#pragma once
#include <optional>
#include <vector>

#include "tinyml/train/detail/builtin.hpp"
#include "tinyml/train/metric.hpp"

namespace tinyml::metrics {

struct IoUOptions {
  std::int64_t num_classes = 0;                  ///< Required.
  std::vector<std::int64_t> target_class_ids{};  ///< The classes to average over. Required.
  std::string name = "io_u";
  std::optional<std::int64_t> ignore_class{};  ///< A target, such as 0 for the background, whose entries are left out.
  bool sparse_y_true = true;                   ///< If false, the targets are scores, and the largest gives the class.
  bool sparse_y_pred = true;                   ///< The same for the predictions. Set it to false after a softmax.
  int axis = -1;                               ///< Of the scores.

  void describe(OptionVisitor& option);
};

}  // namespace tinyml::metrics

namespace tinyml::detail {

class IoUMetric : public Metric {
 public:
  [[nodiscard]] Tensor result() const override;
  [[nodiscard]] Direction direction() const override { return Direction::max; }

 protected:
  enum class Classes : std::uint8_t { chosen, all };
  /// With a `threshold`, a prediction that reaches it is class 1, and any other is class 0.
  IoUMetric(const char* who, const metrics::IoUOptions& given, Classes averaged, std::optional<double> threshold = {});

 private:
  void accumulate(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const override;

  metrics::IoUOptions general_;
  std::optional<double> threshold_;
  Tensor chosen_;  // Empty for all.
};

}  // namespace tinyml::detail

namespace tinyml::metrics {

class IoU final : public detail::WithOptions<detail::IoUMetric, IoUOptions> {
 public:
  explicit IoU(const Options& options) : WithOptions("IoU", options, "IoU", options, Classes::chosen) {}
};

/// Each is as in IoUOptions.
struct MeanIoUOptions {
  std::int64_t num_classes = 0;
  std::string name = "mean_io_u";
  std::optional<std::int64_t> ignore_class{};
  bool sparse_y_true = true;
  bool sparse_y_pred = true;
  int axis = -1;

  void describe(OptionVisitor& option);
};

/// Over all classes.
class MeanIoU final : public detail::WithOptions<detail::IoUMetric, MeanIoUOptions> {
 public:
  explicit MeanIoU(const Options& options);
};

struct BinaryIoUOptions {
  std::vector<std::int64_t> target_class_ids{0, 1};
  double threshold = 0.5;  ///< A prediction that reaches it is class 1.
  std::string name = "binary_io_u";

  void describe(OptionVisitor& option);
};

/// For targets of 0 and 1, and one probability or logit for each.
class BinaryIoU final : public detail::WithOptions<detail::IoUMetric, BinaryIoUOptions> {
 public:
  explicit BinaryIoU(const Options& options = {});
};

/// Each is as in IoUOptions.
struct OneHotIoUOptions {
  std::int64_t num_classes = 0;
  std::vector<std::int64_t> target_class_ids{};
  std::string name = "one_hot_io_u";
  std::optional<std::int64_t> ignore_class{};
  bool sparse_y_pred = false;
  int axis = -1;

  void describe(OptionVisitor& option);
};

/// For one-hot targets.
class OneHotIoU final : public detail::WithOptions<detail::IoUMetric, OneHotIoUOptions> {
 public:
  explicit OneHotIoU(const Options& options);
};

/// Each is as in IoUOptions.
struct OneHotMeanIoUOptions {
  std::int64_t num_classes = 0;
  std::string name = "one_hot_mean_io_u";
  std::optional<std::int64_t> ignore_class{};
  bool sparse_y_pred = false;
  int axis = -1;

  void describe(OptionVisitor& option);
};

/// For one-hot targets, over all classes.
class OneHotMeanIoU final : public detail::WithOptions<detail::IoUMetric, OneHotMeanIoUOptions> {
 public:
  explicit OneHotMeanIoU(const Options& options);
};

}  // namespace tinyml::metrics
