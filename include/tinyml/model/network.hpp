// Network: the layer behind a Model handle. Derive from it to write a model as a class.
//
//     class Classifier final : public tinyml::Network {
//      public:
//       Classifier() : Network("classifier") {}
//
//      private:
//       Tensor call(const Tensor& x, const CallContext&) const override { return head_(hidden_(x)); }
//
//       layers::Dense hidden_ = track("hidden", layers::Dense({.units = 32, .activation = Activation::relu}));
//       layers::Dense head_ = track("head", layers::Dense({.units = 10}));
//     };
//
//     const auto model = tinyml::make<Classifier>();   // a Model: compile it, fit it, predict with it
#pragma once
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tinyml/layers/layer.hpp"

namespace tinyml {

class Model;
struct Topology;

namespace detail {
class ModelRuntime;
}

class Network : public Layer {
 public:
  using HandleBase = Model;

  ~Network() override;

 protected:
  explicit Network(std::string_view kind, std::string_view name = {}, bool trainable = true);

  /// Like `retrace`, and frees the model's own graphs at once.
  void forget_graphs();

 private:
  friend class Model;
  friend class detail::ModelRuntime;

  bool is_model(detail::Internal /*only*/) const final { return true; }

  /// Null unless the model is a graph of layers that is built.
  [[nodiscard]] virtual const Topology* topology(detail::Internal /*only*/) const { return nullptr; }
  /// The names of the outputs in logs. By default "output_1", "output_2" and so on.
  [[nodiscard]] virtual std::vector<std::string> output_names() const { return {}; }

  std::unique_ptr<detail::ModelRuntime> runtime_;
};

}  // namespace tinyml
