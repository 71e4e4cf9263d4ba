// The layers that encode features and sound, and those around other layers. The conformance cases have more values.
#include <cmath>
#include <limits>

#include "layers/check_layer.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/data/dataset.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

using layers::OutputMode;
using Tokens = std::vector<std::int64_t>;

Tokens whole_numbers(const Tensor& x) { return x.to_vector<std::int64_t>(); }

Model model_around(const LayerHandle& layer, const Shape& sample, DType dtype = DType::float32) {
  const Tensor x = Input({.shape = sample, .dtype = dtype});
  return Model(x, layer(x));
}

TEST_CASE("the layers for features pass the layer check", "[layers]") {
  constexpr std::int64_t any = open_dim;
  check_layer(layers::Discretization({.bin_boundaries = {-0.5, 0.1}}), {{{any, any}}, {any, any}});
  check_layer(layers::Discretization({.bin_boundaries = {0.0}, .output_mode = OutputMode::one_hot}),
              {{{any, 1}}, {any, 2}});
  check_layer(layers::CategoryEncoding({.num_tokens = 4}), {{{any, any, 2}}, {any, 2, 4}, {}, 6});
  check_layer(layers::IntegerLookup({.num_oov_indices = 2, .vocabulary = {4, 1}, .output_mode = OutputMode::count}),
              {{{any, any}}, {any, 4}, {}, 6});
  check_layer(layers::MelSpectrogram({.fft_length = 8, .sequence_stride = 4, .num_mel_bins = 3}),
              {{{any, 11}}, {any, 3, 3}});
  check_layer(layers::STFTSpectrogram({.frame_length = 3, .expand_dims = true}),
              {{{any, any, 2}}, {any, any, 3, 2}, {{3, 9}}});
  check_layer(layers::SpectralNormalization({.layer = layers::Dense({.units = 2})}), {{{any, 3}}, {any, 2}, {{3, 4}}});
  check_layer(layers::Pipeline({.layers = {layers::Dense({.units = 2}), layers::Dropout({.rate = 0.5})}}),
              {{{any, any, 3}}, {any, any, 2}, {{3, 4}}});
  check_layer(layers::LayerScale({.projection_dim = 3}), {{{any, 3}}, {any, 3}, {{3, 4}}});
  check_layer(layers::StochasticDepth({.drop_path_rate = 0.5}), {{{any, 3}}, {any, 3}});
  check_layer(layers::CustomScaleLayer({.scale = 0.2}), {{{any, 3}, {any, 3}}, {any, 3}, {{3, 3}}});
}

TEST_CASE("one trace of a layer for features serves for other sizes", "[layers]") {
  const auto check = [](const LayerHandle& layer, const Shape& sample) {
    INFO(layer->name());
    const Model model = model_around(layer, sample);
    for (const auto& [rows, length] : {std::pair(4, 20), {5, 33}, {3, 9}, {1, 12}, {7, 7}, {2, 4}}) {
      const Tensor x = uniform_data(concatenate(Shape{rows, length}, sample.slice(1)), 1, 0, 5);
      CHECK_THAT(model.predict_on_batch(x), AllClose(layer(x)));
    }
  };
  for (const OutputMode mode : {OutputMode::one_hot, OutputMode::multi_hot, OutputMode::count}) {
    check(layers::CategoryEncoding({.num_tokens = 4, .output_mode = mode}), {open_dim});
    check(layers::Discretization({.bin_boundaries = {1, 2, 3}, .output_mode = mode}), {open_dim, 2});
    check(layers::IntegerLookup({.vocabulary = {3, 1, 4}, .output_mode = mode}), {open_dim});
  }
  check(layers::MelSpectrogram({.fft_length = 6, .sequence_stride = 4, .num_mel_bins = 4}), {open_dim});
  check(layers::STFTSpectrogram({.frame_length = 4}), {open_dim, 4});
  // An open axis stays even where it has one entry.
  const Model steps = model_around(layers::CategoryEncoding({4, OutputMode::one_hot}), {open_dim});
  CHECK(steps.predict(ones({2, 1})).shape() == Shape{2, 1, 4});
}

TEST_CASE("Discretization puts a boundary into the bin above it, and NaN into the last", "[layers]") {
  const layers::Discretization bins({.bin_boundaries = {0.1, 1}});
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(whole_numbers(bins(tensor({-infinity, 0.05f, 0.1f, 1.0f, std::nanf("")}))) == Tokens{0, 0, 1, 2, 2});
  CHECK(whole_numbers(bins(tensor({0, 1}))) == Tokens{0, 2});
  CHECK_ERROR(layers::Discretization({.bin_boundaries = {2, 1}}), ValueError, "rising order");
  CHECK_ERROR(layers::Discretization(), ValueError, "num_bins");
  CHECK_ERROR(bins->adapt(ones({9})), StateError, "num_bins");
}

TEST_CASE("Discretization learns Keras's boundaries, and a model follows", "[layers]") {
  const layers::Discretization bins({.num_bins = 4});
  const Model model = model_around(bins, {});
  CHECK_ERROR(model.predict(ones({1})), StateError, "adapt");
  const Tensor data = square(arange(1050, DType::float32) * 7 % 1050) / 1000;
  bins->adapt(data);
  CHECK_THAT(tensor(bins->bin_boundaries()), AllClose({3}, {67.999855, 271.97519, 611.92499}));
  CHECK(whole_numbers(model.predict(tensor({5.0f, 300.0f}))) == Tokens{0, 2});
  bins->adapt(split(data, {30, 700}));
  CHECK_THAT(tensor(bins->bin_boundaries()), AllClose({3}, {69.167458, 272.30237, 612.35254}));
  CHECK(bins.clone()->bin_boundaries() == bins->bin_boundaries());
  bins->adapt(data * 100);
  CHECK(whole_numbers(model.predict(tensor({5.0f, 300.0f}))) == Tokens{0, 0});

  CHECK_ERROR(bins->adapt(zeros({0})), ValueError, "no samples");
  CHECK_ERROR(bins->adapt(data / 0), ValueError, "cannot adapt");
  const layers::Discretization many({.num_bins = 49});
  many->adapt(data);
  CHECK(many->bin_boundaries().size() == 48);
}

TEST_CASE("IntegerLookup orders its tokens by count and then by value, and weighs them by document", "[layers]") {
  const Tensor data = tensor({5, 7, 7, 9, 5, 7, 100, 3, 3}, {3, 3});
  const layers::IntegerLookup lookup({.mask_token = 9});
  const Model model = model_around(lookup, {}, DType::int32);
  CHECK_ERROR(model.predict(tensor({5})), StateError, "no vocabulary");
  lookup->adapt(data);
  CHECK(lookup->get_vocabulary() == Tokens{9, -1, 7, 5, 3, 100});
  CHECK(lookup.clone()->get_vocabulary(false) == Tokens{7, 5, 3, 100});
  CHECK(whole_numbers(model.predict(tensor({3, 9, 8}))) == Tokens{4, 0, 1});
  lookup->set_vocabulary({8, 3});
  CHECK(whole_numbers(model.predict(tensor({3, 9, 8}))) == Tokens{3, 0, 2});

  const layers::IntegerLookup weighed({.max_tokens = 4, .output_mode = OutputMode::tf_idf});
  CHECK_ERROR(model_around(weighed, {3}), StateError, "adapt");
  weighed->adapt(Dataset::from_tensor_slices(data).batch(2));
  const double common = std::log(2.0);
  const double rare = std::log(2.5);
  CHECK_THAT(weighed(tensor({7, 7, 3, 9}, {1, 4})), AllClose({1, 4}, {(2 * common + rare) / 3, 2 * common, 0, rare}));
  CHECK_ERROR(weighed->set_vocabulary({1}, {1}), StateError, "4 entries");
  CHECK(weighed->get_vocabulary() == Tokens{-1, 7, 5, 3});
}

TEST_CASE("IntegerLookup refuses a vocabulary that is ambiguous, and a token that has no id", "[layers]") {
  using layers::IntegerLookup;
  CHECK_ERROR(IntegerLookup({.vocabulary = {4, 2, 4}}), ValueError, "4 twice");
  CHECK_ERROR(IntegerLookup({.mask_token = 2, .vocabulary = {4, 2}}), ValueError, "mask_token");
  CHECK_ERROR(IntegerLookup({.vocabulary = {4, -1}, .invert = true}), ValueError, "oov_token");
  CHECK_ERROR(IntegerLookup({.max_tokens = 2, .vocabulary = {4, 2}}), ValueError, "3 ids");
  CHECK_ERROR(IntegerLookup({.vocabulary = {4, 2}, .output_mode = OutputMode::tf_idf}), ValueError, "2 idf_weights");
  CHECK_ERROR(
      layers::deserialize("IntegerLookup", Config::object({{"num_oov_indices", 2}, {"oov_method", "farmhash"}})),
      ValueError, "oov_method");
  const IntegerLookup strict({.num_oov_indices = 0, .vocabulary = {4, 2}, .name = "strict"});
  CHECK_ERROR(strict(tensor({2, 31})), IndexError, "strict", "31");
  const Model model = model_around(strict, {}, DType::int32);
  CHECK_ERROR(model.predict(tensor({2, 31})), IndexError, "strict", "31");
  const TempDirectory folder;
  save_model(model, folder.file("strict.onnx"));
  CHECK_THROWS_AS(load_model(folder.file("strict.onnx")).predict(tensor({2, 31})), IndexError);
}

TEST_CASE("a large vocabulary is searched, and counted without a vector for each token", "[layers]") {
  constexpr std::int64_t size = 100'000;
  const Tensor tokens = arange(size, DType::int64) * 7919 % 1'000'003 * 1'000'000'007;
  const layers::IntegerLookup counts({.vocabulary = whole_numbers(tokens), .output_mode = OutputMode::count});
  const Tensor twice = reshape(concatenate({flip(tokens), tokens}), {1, -1});
  CHECK_THAT(counts(twice), AllClose(pad(full({1, size}, 2), {{0, 0}, {1, 0}}), 0));
  const TempDirectory folder;
  const std::string path = folder.file(GENERATE("model.keras", "model.onnx"));
  save_model(model_around(counts, {open_dim}, DType::int64), path);
  CHECK_THAT(load_model(path).predict(twice + 1'000'000'007), AllClose(counts(twice + 1'000'000'007), 0));
}

TEST_CASE("tables that were learnt are saved in each format, also inside other layers", "[layers]") {
  const Tensor data = integer_data({20, 4}, 3, 0, 9);
  const layers::Discretization bins({.num_bins = 3, .trainable = false});
  const layers::IntegerLookup weighed({.max_tokens = 6, .output_mode = OutputMode::tf_idf, .pad_to_max_tokens = true});
  const Sequential inner(Input({.shape = {4}}), bins, weighed, layers::BatchNormalization());
  const Model model = model_around(inner, {4});
  const TempDirectory folder;
  const std::string path = folder.file(GENERATE("model.keras", "model.h5", "model.onnx"));
  CHECK_ERROR(save_model(model, path), Error, "adapt");
  bins->adapt(data);
  weighed->adapt(bins(data));
  save_model(model, path);
  CHECK_THAT(load_model(path).predict(cast(data, DType::float32)), AllClose(model.predict(data)));
  if (!path.ends_with(".onnx")) CHECK_NOTHROW(load_weights(model, path));
}

TEST_CASE("a model that is saved before `adapt` can be adapted after it is loaded", "[layers]") {
  const TempDirectory folder;
  const layers::IntegerLookup later({.mask_token = 0, .name = "later"});
  const layers::Pipeline both({.layers = {layers::IntegerLookup({.vocabulary = {8, 6}}), later}});
  save_model(model_around(both, {}, DType::int32), folder.file("model.keras"));
  const Model model = load_model(folder.file("model.keras"));
  CHECK_ERROR(model.predict(tensor({6})), StateError, "later", "no vocabulary");
  model.get_layer(both->name()).as<layers::Pipeline>()->layers().back().as<layers::IntegerLookup>()->adapt(tensor({2}));
  CHECK(whole_numbers(model.predict(tensor({6, 8, 7}))) == Tokens{2, 1, 0});
}

TEST_CASE("what Keras 2 cannot encode is not written for it", "[layers]") {
  const TempDirectory folder;
  const Model steps = model_around(layers::CategoryEncoding({4, OutputMode::one_hot}), {3});
  CHECK_ERROR(save_model(steps, folder.file("model.h5")), ValueError, "2 axes");
}

TEST_CASE("a spectrogram of sound of any length is exported", "[layers]") {
  const layers::MelSpectrogram mel({.fft_length = 256, .sequence_stride = 200, .num_mel_bins = 3});
  const TempDirectory folder;
  const Model model = model_around(mel, {open_dim});
  save_model(model, folder.file("mel.onnx"));
  const Model exported = load_model(folder.file("mel.onnx"));
  for (const std::int64_t samples : {599, 600, 129}) {
    const Tensor x = normal_data({3, samples});
    CHECK_THAT(exported.predict(x), AllClose(model.predict(x), 1e-4));
  }
  CHECK_ERROR(model.predict(ones({3, 100})), ShapeError, "128 samples");
}

TEST_CASE("MelSpectrogram's floor is below the loudest entry of the whole batch", "[layers]") {
  const auto decibels = [](double top_db) {
    const Tensor loud_and_quiet = normal_data({2, 40}) * tensor({1.0f, 0.01f}, {2, 1});
    return layers::MelSpectrogram({.fft_length = 16, .sequence_stride = 8, .num_mel_bins = 3, .top_db = top_db})(
        loud_and_quiet);
  };
  const Tensor whole = decibels(500);
  CHECK_THAT(decibels(30)[0], AllClose(maximum(whole[0], max(whole) - 30)));
  CHECK_THAT(decibels(30)[1], AllClose(broadcast_to(max(whole) - 30, {3, 6})));
}

TEST_CASE("STFTSpectrogram starts as the Fourier transform under its window", "[layers]") {
  const Tensor x = normal_data({2, 20, 1});
  const Tensor window = hamming_window(6, {.periodic = false});
  const Tensor parts = stft(squeeze(x, -1), {.frame_length = 6, .frame_step = 3, .fft_length = 8, .window = window});
  const Tensor expected = flatten(swapaxes(parts, 2, 3), 2, 3);
  constexpr auto mode = layers::SpectrogramMode::stft;
  for (const layers::FrameWindow& form : {layers::FrameWindow(layers::Window::hamming), layers::FrameWindow(window)}) {
    CHECK_THAT(layers::STFTSpectrogram({.mode = mode, .frame_length = 6, .window = form})(x),
               AllClose(expected / norm(window)));
    CHECK_THAT(layers::STFTSpectrogram(
                   {.mode = mode, .frame_length = 6, .window = form, .scaling = layers::SpectrumScaling::spectrum})(x),
               AllClose(expected / sum(window)));
  }
  CHECK_ERROR(layers::STFTSpectrogram({.frame_length = 5, .window = window}), ValueError, "window");
  CHECK_ERROR(layers::MelSpectrogram({.window = layers::Window::blackman}), ValueError, "window");
}

TEST_CASE("SpectralNormalization brings the largest singular value to 1, in training only", "[layers]") {
  const layers::Dense dense({.units = 2, .use_bias = false});
  const layers::SpectralNormalization bounded({.layer = dense, .power_iterations = 20});
  const Tensor identity = eye(2, 2);
  CHECK(bounded(identity).shape() == Shape{2, 2});
  CHECK(bounded->count_params() == 6);
  dense->kernel().assign(tensor({0.0f, 4.0f, 1.0f, 0.0f}, {2, 2}));
  CHECK_THAT(bounded(identity), AllClose({2, 2}, {0, 4, 1, 0}));
  CHECK_THAT(bounded(identity, {.training = true}), AllClose({2, 2}, {0, 1, 0.25, 0}));
  const Tensor u = bounded->vector_u();
  dense->kernel().assign(zeros({2, 2}));
  CHECK_THAT(bounded(identity, {.training = true}), AllClose(zeros({2, 2})));
  CHECK_THAT(bounded->vector_u().value(), AllClose(u, 0));
  CHECK_ERROR(layers::SpectralNormalization({.layer = layers::ReLU()})(identity), ValueError, "kernel");
}

TEST_CASE("StochasticDepth drops whole samples and keeps the mean", "[layers]") {
  set_seed(1);
  const Tensor y = layers::StochasticDepth({.drop_path_rate = 0.75})(ones({4000, 2, 3}), {.training = true});
  CHECK_THAT(min(y, {1, 2}), AllClose(max(y, {1, 2}), 0));
  CHECK(max(y).item<float>() == 4);
  CHECK(std::abs(mean(y).item<double>() - 1) < 0.1);
}

}  // namespace
}  // namespace tinyml::testing
