// Learns the last column of a CSV file from the others.
// Usage: csv_regression examples/data/pendulum.csv
#include <tinyml/io.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;
namespace layers = tinyml::layers;

int main(int argc, char** argv) try {
  if (argc != 2) throw tl::ValueError("usage: csv_regression FILE.csv");
  tl::set_seed(1);
  const tl::Tensor table = tl::io::read_csv(argv[1]);

  // A random fifth of the rows is kept for the test. Each part is cut into its inputs and its last column.
  const tl::Tensors parts = tl::split(table[tl::random::permutation(table.dim(0))], {table.dim(0) / 5});
  const tl::Tensors test = tl::split(parts[0], {table.dim(1) - 1}, 1);
  const tl::Tensors train = tl::split(parts[1], {table.dim(1) - 1}, 1);

  // The columns have different scales. This layer evens them out, and is saved with the model.
  const layers::Normalization normalization;
  normalization->adapt(train[0]);
  const tl::Sequential model(tl::Input({.shape = {table.dim(1) - 1}}), normalization,
                             layers::Dense({.units = 32, .activation = tl::Activation::tanh}),
                             layers::Dense({.units = 1}));
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = 0.01}), .loss = "mse", .metrics = {"mae"}});

  tl::callbacks::EarlyStopping stop({.patience = 20, .restore_best_weights = true});
  model.fit(train[0], train[1], {.epochs = 300, .verbose = 0, .callbacks = {stop}, .validation_split = 0.2});

  const tl::Logs logs = model.evaluate(test[0], test[1], {.verbose = 0});
  const double explained = 1 - logs.at("loss") / tl::var(test[1]).item<double>();
  fmt::print("On {} unseen rows: {}; it explains {:.1f}% of the variance\n", test[0].dim(0), logs, 100 * explained);
  return explained > 0.95 ? 0 : 1;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
