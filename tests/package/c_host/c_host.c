/* Runs a model that doubles the sum of three numbers. Usage: c_host MODEL */
#include <stdio.h>
#include <tinyml/c_api.h>

int main(int argc, char** argv) {
  const tinyml_spec spec = {TINYML_FLOAT32, 2, {1, 3}};
  const float x[3] = {1, 2, 3};
  float y = 0;
  const tinyml_input input = {x, sizeof x};
  const tinyml_output output = {&y, sizeof y};
  tinyml_model* model = NULL;
  tinyml_runner* runner = NULL;
  if (argc != 2 || tinyml_model_load(argv[1], &model) != TINYML_OK ||
      tinyml_runner_create(model, &spec, 1, 0, &runner) != TINYML_OK ||
      tinyml_runner_run(runner, &input, 1, &output, 1) != TINYML_OK) {
    fprintf(stderr, "%s\n", tinyml_last_error());
  }
  tinyml_runner_free(runner);
  tinyml_model_free(model);
  return y == 12 ? 0 : 1;
}
