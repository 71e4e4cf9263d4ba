// A host that asks for one thread has one, with OpenBLAS at work too.
#include "embedding/models.hpp"
#include "embedding/programs/expect.hpp"
#include "embedding/threads.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/core/host.hpp"
#include "tinyml/core/runtime.hpp"
#include "tinyml/ops/matmul.hpp"

using namespace tinyml;
using testing::expect;

int main() {
  set_num_threads(1);
  stop_blas_threads();
  const auto is_alone = [] { return testing::thread_activity().size() == 1; };
  expect(testing::eventually(is_alone), "OpenBLAS's threads to have ended");

  const Tensor doubles = ones({300, 300}, DType::float64);
  expect(matmul(doubles, doubles).at<double>({7, 7}) == 300, "a product in BLAS");
  const Model model = testing::sample_dense_model();
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(ones({512, 100}), ones({512, 1}), {.batch_size = 256, .verbose = 0});
  expect(is_alone(), "no thread to have started");
}
