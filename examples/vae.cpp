// A variational autoencoder, trained by `fit` with a step of its own. The data have no targets.
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

constexpr std::int64_t pixels = 24;
constexpr std::int64_t latent_size = 2;

// Rows of pixels with one bright spot each, at a random place: [count, pixels].
tl::Tensor spots(std::int64_t count) {
  const tl::Tensor centres = tl::random::uniform({count, 1}, {.minval = 3, .maxval = pixels - 4});
  return tl::exp(-tl::square(tl::arange(0.0, pixels, 1.0) - centres) / 8);
}

int main() {
  tl::set_seed(1);
  const tl::Tensor image = tl::Input({.shape = {pixels}});
  const tl::Tensor hidden = tl::layers::Dense({.units = 32, .activation = tl::Activation::relu})(image);
  const tl::Model encoder(image, {tl::layers::Dense({.units = latent_size, .name = "mean"})(hidden),
                                  tl::layers::Dense({.units = latent_size, .name = "log_variance"})(hidden)});
  const tl::Sequential decoder(tl::Input({.shape = {latent_size}}),
                               tl::layers::Dense({.units = 32, .activation = tl::Activation::relu}),
                               tl::layers::Dense({.units = pixels, .activation = tl::Activation::sigmoid}));
  // The model predicts from the mean code. Only the step draws a random one.
  const tl::Model vae(image, decoder(encoder.call_all(image)[0]));

  const auto vae_step = [&](tl::TrainingStep& step) {
    tl::GradientTape tape;
    const tl::Tensors code = encoder.call_all(step.input(), step);
    const tl::Tensor& mean = code[0];
    const tl::Tensor& log_variance = code[1];
    const tl::Tensor noise = tl::random::normal(mean.shape(), {.seed = step.seed()});
    const tl::Tensor drawn = decoder(mean + tl::exp(log_variance / 2) * noise, step);

    const tl::Tensor reconstruction = 10 * tl::sum(tl::square(drawn - step.input()), -1);
    const tl::Tensor divergence = tl::sum(tl::square(mean) + tl::exp(log_variance) - log_variance - 1, -1) / 2;
    tl::Tensor loss = tl::mean(reconstruction + divergence);
    step.minimize(tape, loss);  // In validation, this does nothing.
    step.log("reconstruction_loss", reconstruction);
    step.log("kl_loss", divergence);
    return loss;
  };
  vae.compile(
      {.optimizer = tl::optimizers::Adam({.learning_rate = 0.005}), .train_step = vae_step, .test_step = vae_step});
  const tl::History history =
      vae.fit(spots(2000), {},
              {.epochs = 40,
               .callbacks = {tl::callbacks::EarlyStopping({.patience = 8, .restore_best_weights = true})},
               .validation_split = 0.1});
  fmt::print("Validation after {} epochs: reconstruction {:.3f}, divergence {:.3f}\n", history.epochs().size(),
             history.at("val_reconstruction_loss").back(), history.at("val_kl_loss").back());

  const tl::Tensor unseen = spots(200);
  const float error = tl::mean(tl::abs(vae.predict(unseen) - unseen)).item<float>();
  // A new picture, from a code that no data gave, should have a bright spot too.
  const float peak = tl::mean(tl::max(decoder.predict(tl::random::normal({200, latent_size})), -1)).item<float>();
  fmt::print("Mean error on new pictures: {:.4f}. Mean peak of drawn pictures: {:.2f}\n", error, peak);
  return error < 0.04f && peak > 0.7f ? 0 : 1;
}
