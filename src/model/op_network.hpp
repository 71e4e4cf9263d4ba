// What a Model must know of a network that is a graph of ops, such as one from an ONNX file, and has no layers.
#pragma once
#include <string>
#include <vector>

#include "tinyml/model/network.hpp"

namespace tinyml::detail {

class OpNetwork : public Network {
 public:
  /// One line of the summary.
  struct Row {
    std::string name{};
    std::string type{};
    Shapes outputs{};  ///< Empty if they are not known.
    Variables weights{};
    std::vector<std::string> producers{};
  };

  [[nodiscard]] virtual std::vector<std::string> input_names() const = 0;
  [[nodiscard]] virtual std::vector<Row> rows() const = 0;
  /// See `Model::is_batched`.
  [[nodiscard]] virtual bool is_batched() const = 0;
  /// Whether the file gives the first axis of its first input one size.
  [[nodiscard]] virtual bool fixes_first_axis() const = 0;
  /// Whether some shape depends on the inputs' values, so that the network cannot be traced as a whole.
  /// It then compiles segments of itself.
  [[nodiscard]] virtual bool needs_values() const = 0;
  virtual void forget_segments() const = 0;

 protected:
  explicit OpNetwork(std::string_view name);
};

}  // namespace tinyml::detail
