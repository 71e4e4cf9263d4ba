// Models work before `main` and after it.
#include <malloc.h>

#include <optional>

#include "embedding/programs/exercise.hpp"
#include "embedding/programs/expect.hpp"

using namespace tinyml;
using testing::expect;

namespace {

/// It is made before any static object of the library, and so is destroyed after all of them.
struct Last {
  Last() { mallopt(M_PERTURB, 0xA5); }  // Freed memory is overwritten, so that a use of it shows.
  ~Last() {
    expect(model && model->predict(ones({1, 3})).item<float>() == 6, "an old model to predict in a static destructor");
    expect(testing::exercise_library(), "a new model to work in a static destructor");
  }

  std::optional<Model> model;
} last;

struct First {
  First() {
    expect(testing::exercise_library(), "a model to work in a static constructor");
    last.model =
        Sequential(Input({.shape = {3}}), layers::Dense({.units = 1, .kernel_initializer = initializers::Constant{2}}));
  }
} first;

}  // namespace

int main() { expect(last.model->predict(ones({1, 3})).item<float>() == 6, "a static model to predict in main"); }
