// The array ops in files.
#include "support/op_models.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing {

TEST_CASE("the array ops are exported to every format", "[decomposition]") {
  const std::string file = GENERATE("model.onnx", "model.json", "model.keras");
  const Tensor edges = tensor({-1.0F, 0.0F, 0.5F});
  const auto rounded =
      custom_gradient([](const Tensor& x) { return round(x); }, [](const Tensor&, const Tensor& dy) { return dy; });
  std::vector<std::function<Tensor(const Tensor&)>> all{
      [](const Tensor& x) { return cumprod(x, 1); },
      [&](const Tensor& x) { return searchsorted(edges, x); },
      [](const Tensor& x) { return diagonal(x, {1, 1, 2}); },
      [](const Tensor& x) { return irfft2(square(rfft2(x))); },
      [](const Tensor& x) { return fftshift(fft2(to_complex(x)), {1, 2}); },
      [](const Tensor& x) { return index_update(x, {x < 0}, 1)[{Slice{}, tensor({0, 2}), tensor({1, 3})}]; },
      [](const Tensor& x) { return index_update(x, {Slice{}, 1, Slice{2}}, 1); },
      rounded};
  // A Keras file holds no sort.
  if (file != "model.keras")
    all.emplace_back([](const Tensor& x) { return median(x, {1, 2}) + median(x[{Slice{}, 0}], 1); });
  const Tensor x = normal_data({3, 5, 4});
  for (std::size_t i = 0; i < all.size(); ++i) {
    CAPTURE(file, i);
    const TempDirectory folder;
    save_model(model_of_op(all[i], {x}), folder.path() / file, {.as_graph = file == "model.json"});
    CHECK_THAT(load_model(folder.path() / file).predict_on_batch(x), AllClose(all[i](x), 1e-4));
  }
}

TEST_CASE("along an open axis, a median is exported and a running product is refused", "[decomposition]") {
  const TempDirectory folder;
  const std::filesystem::path path = folder.path() / "model.onnx";
  const Tensor input = Input({.shape = {open_dim}});
  save_model(Model(input, median(input, 1)), path);
  for (const std::int64_t length : {1, 6, 77}) {
    const Tensor x = normal_data({2, length});
    CHECK_THAT(load_model(path).predict_on_batch(x), AllClose(median(x, 1)));
  }
  CHECK_THROWS_AS(save_model(Model(input, cumprod(input, 1)), path), Error);
}

}  // namespace tinyml::testing
