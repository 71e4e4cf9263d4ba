// Suite `saved-model`: writing and reading large models.
#include <algorithm>
#include <filesystem>

#include "suites/common.hpp"
#include "suites/suites.hpp"
#include "tinyml/core/allocator.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/zoo.hpp"

namespace tinyml::cli {
namespace {

void require_same_weights(const Model& original, const Model& loaded) {
  const Tensors expected = original.get_weights();
  const Tensors actual = loaded.get_weights();
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a.spec() == b.spec() && (a.dtype() != DType::float32 ||
                                    std::ranges::equal(a.contiguous().values<float>(), b.contiguous().values<float>()));
  };
  if (!std::ranges::equal(expected, actual, same))
    throw StateError("the weights of '{}' changed in the file", original.name());
}

// The peak of building a model, or of an earlier benchmark, would hide that of saving.
void restart_resident_peak() {
  release_cached_memory();
  reset_peak_memory();
  detail::reset_resident_peak();
}

void time_saving_and_loading(bench::State& state, const char* application) {
  set_seed(0);
  const Model model = zoo::make(application);
  const ScratchFolder folder;
  const std::filesystem::path file = folder.file("model.keras");
  const bench::TimeOptions options{.warmup = state.quick() ? 0 : 1, .iterations = state.quick() ? 1 : 3};

  restart_resident_peak();
  const double resident_before = resident_memory().mebibytes;
  state.part("save").time([&] { save_model(model, file); }, options);
  state.part("save").set_extra("resident_mib_before", resident_before);
  state.part("save").set_extra("peak_resident_mib", resident_memory().peak_mebibytes);

  Model loaded;
  bench::TimeOptions loading = options;
  loading.setup = [&] { loaded = Model(); };
  state.part("load").time([&] { loaded = load_model(file); }, loading);
  require_same_weights(model, loaded);
  for (const char* half : {"save", "load"}) state.part(half).set_extra("bytes", std::filesystem::file_size(file));
}

}  // namespace

void add_saved_model_suite(bench::Suite& suite) {
  for (const char* application : {"DenseNet201", "EfficientNetB7", "InceptionResNetV2", "MobileNetV2", "NASNetLarge",
                                  "ResNet152V2", "VGG19", "Xception"}) {
    suite.add(fmt::format("saved-model/{}", application),
              [=](bench::State& state) { time_saving_and_loading(state, application); });
  }
}

}  // namespace tinyml::cli
