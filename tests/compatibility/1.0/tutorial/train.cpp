// train.cpp
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>
using namespace tinyml;

int main() {
  set_seed(1);
  const Tensor x = io::read_csv("pendulum.csv", {.columns = {"length", "amplitude", "gravity"}});
  const Tensor y = io::read_csv("pendulum.csv", {.columns = {"period"}});

  const layers::Normalization normalization;
  normalization->adapt(x);
  const Sequential model(Input({.shape = {3}}), normalization,
                         layers::Dense({.units = 32, .activation = Activation::tanh}), layers::Dense({.units = 1}));
  model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.01}), .loss = "mse"});
  const History history = model.fit(x, y, {.epochs = 100, .validation_split = 0.2});

  save_model(model, "web/model.json", {.as_graph = true});
  return history.at("val_loss").back() < 0.1 ? 0 : 1;
}
