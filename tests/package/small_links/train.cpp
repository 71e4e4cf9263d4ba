// Without BLAS: an LSTM, whose weights start orthogonal, learns; float64 products work; and `svd` names what it needs.
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

int main() {
  tl::set_seed(1);
  const tl::Tensor x = tl::random::normal({64, 5, 2});
  const tl::Tensor y = tl::mean(x, 1);
  tl::Sequential model(tl::Input({.shape = {5, 2}}), tl::layers::LSTM({.units = 16}), tl::layers::Dense({.units = 2}));
  model.compile({.optimizer = "adam", .loss = "mse"});
  const double before = model.evaluate(x, y, {.verbose = 0}).at("loss");
  model.fit(x, y, {.batch_size = 8, .epochs = 30, .verbose = 0});
  if (!(model.evaluate(x, y, {.verbose = 0}).at("loss") < before / 4)) return 1;

  const tl::Tensor q = tl::initializers::Orthogonal{}({6, 6}, tl::DType::float64);
  const tl::Tensor error = tl::matmul(q, tl::transpose(q)) - tl::eye(6, 6, tl::DType::float64);
  if (!(tl::max(tl::abs(error)).item<double>() < 1e-14)) return 2;
  try {
    static_cast<void>(tl::linalg::svd(q));
  } catch (const tl::StateError& refusal) {
    return std::string_view(refusal.what()).find("tinyml::blas") == std::string_view::npos ? 3 : 0;
  }
  return 4;
}
