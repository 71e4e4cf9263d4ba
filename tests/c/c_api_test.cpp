// The C interface, against the C++ one. `tests/package/c_host` uses it from C.
#include "tinyml/c_api.h"

#include <array>
#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/onnx_graphs.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/embedding.hpp"
#include "tinyml/layers/recurrent.hpp"
#include "tinyml/layers/spatial_reshaping.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/profiler/profiler.hpp"

namespace tinyml::testing {
namespace {

struct SavedTagger {
  SavedTagger() {
    save_model(model, folder.file("tagger.keras"));
    REQUIRE(tinyml_model_load(folder.file("tagger.keras").c_str(), &loaded) == TINYML_OK);
  }
  SavedTagger(const SavedTagger&) = delete;
  SavedTagger& operator=(const SavedTagger&) = delete;
  ~SavedTagger() { tinyml_model_free(loaded); }

  TempDirectory folder;
  Sequential model{Input({.shape = {open_dim}, .dtype = DType::int32, .name = "ids"}),
                   layers::Embedding({.input_dim = 9, .output_dim = 4, .name = "words"}),
                   layers::LSTM({.units = 3, .return_sequences = true, .name = "tags"})};
  tinyml_model* loaded = nullptr;
  tinyml_spec pair{TINYML_INT32, 2, {1, 2}};
  std::array<std::int32_t, 4> ids{3, 8, 0, 5};
};

void check_failure(tinyml_status status, tinyml_status expected, const std::string& text) {
  CHECK(status == expected);
  CHECK_THAT(tinyml_last_error(), Catch::Contains(text));
}

}  // namespace

TEST_CASE_METHOD(SavedTagger, "a C host loads a model from memory", "[c]") {
  const std::string bytes = read_file(folder.file("tagger.keras"));
  tinyml_model* copy = nullptr;
  check_failure(tinyml_model_load_from_bytes(bytes.data(), 10, &copy), TINYML_FILE_ERROR, "cut off");
  REQUIRE(tinyml_model_load_from_bytes(bytes.data(), bytes.size(), &copy) == TINYML_OK);
  CHECK(tinyml_model_input_count(copy) == 1);
  tinyml_model_free(copy);
}

TEST_CASE_METHOD(SavedTagger, "a C host loads a model and streams through it", "[c]") {
  CHECK(tinyml_c_api_version() == TINYML_C_API_VERSION);
  CHECK(tinyml_model_input_count(loaded) == 1);
  CHECK(tinyml_model_output_count(loaded) == 1);
  tinyml_spec spec{};
  const char* name = nullptr;
  REQUIRE(tinyml_model_input(loaded, 0, &spec, &name) == TINYML_OK);
  CHECK(std::string(name) == "ids");
  CHECK((spec.dtype == TINYML_INT32 && spec.rank == 2 && spec.shape[1] == -1));
  REQUIRE(tinyml_model_output(loaded, 0, &spec, nullptr) == TINYML_OK);
  CHECK((spec.dtype == TINYML_FLOAT32 && spec.rank == 3 && spec.shape[2] == 3));

  tinyml_runner* runner = nullptr;
  REQUIRE(tinyml_runner_create(loaded, &pair, 1, TINYML_STREAMING, &runner) == TINYML_OK);
  tinyml_model_free(std::exchange(loaded, nullptr));
  REQUIRE(tinyml_runner_output(runner, 0, &spec) == TINYML_OK);
  CHECK(Shape(std::span<const std::int64_t>(spec.shape, 3)) == Shape{1, 2, 3});
  std::vector<float> tags(12);
  const auto run_half = [&](tinyml_runner* with, std::size_t half) {
    const tinyml_input input{&ids[2 * half], 2 * sizeof(std::int32_t)};
    const tinyml_output output{&tags[6 * half], 6 * sizeof(float)};
    return tinyml_runner_run(with, &input, 1, &output, 1);
  };
  REQUIRE(run_half(runner, 1) == TINYML_OK);
  REQUIRE(tinyml_runner_reset_state(runner) == TINYML_OK);
  REQUIRE(run_half(runner, 0) == TINYML_OK);
  tinyml_output state{};
  REQUIRE(tinyml_runner_state(runner, &state) == TINYML_OK);
  CHECK(*static_cast<const float*>(state.data) == tags[3]);  // An LSTM's first state is its last output.
  tinyml_runner* copy = nullptr;
  REQUIRE(tinyml_runner_clone(runner, &copy) == TINYML_OK);
  tinyml_runner_free(runner);
  REQUIRE(run_half(copy, 1) == TINYML_OK);
  CHECK_THAT(tensor(tags, {1, 4, 3}), AllClose(model(borrow(ids.data(), {1, 4}))));

  ids[0] = 9;
  check_failure(run_half(copy, 0), TINYML_REJECTED_VALUE, "words");
  const tinyml_input too_short{ids.data(), 7};
  check_failure(tinyml_runner_run(copy, &too_short, 1, &state, 1), TINYML_VALUE_ERROR, "expected 8 bytes, got 7");
  check_failure(tinyml_runner_run(copy, nullptr, 1, &state, 1), TINYML_VALUE_ERROR, "'inputs' is null");
  tinyml_runner_free(copy);
}

TEST_CASE_METHOD(SavedTagger, "a C host names the axis of a stream, and reads its delay", "[c]") {
  save_model(Sequential(Input({.shape = {1, open_dim, 1}}), layers::Cropping2D({.cropping = {{0, 0}, {3, 0}}})),
             folder.file("late.keras"));
  tinyml_model* late = nullptr;
  REQUIRE(tinyml_model_load(folder.file("late.keras").c_str(), &late) == TINYML_OK);
  const tinyml_spec block{TINYML_FLOAT32, 4, {1, 1, 2, 1}};
  tinyml_runner* runner = nullptr;
  check_failure(tinyml_runner_create_stream(late, &block, 1, 2, -1, 0, &runner), TINYML_VALUE_ERROR,
                "attention_capacity");
  check_failure(tinyml_runner_create_stream(late, &block, 1, 2, 0, -1, &runner), TINYML_VALUE_ERROR,
                "attention_window");
  REQUIRE(tinyml_runner_create_stream(late, &block, 1, 2, 0, 0, &runner) == TINYML_OK);
  std::int64_t steps = 0;
  CHECK(tinyml_runner_delay(runner, 0, &steps) == TINYML_OK);
  CHECK(steps == 3);
  check_failure(tinyml_runner_delay(runner, 1, &steps), TINYML_INDEX_ERROR, "below 1");
  check_failure(tinyml_runner_delay(runner, 0, nullptr), TINYML_VALUE_ERROR, "'steps' is null");
  tinyml_runner_free(runner);
  tinyml_model_free(late);
}

TEST_CASE("a C host predicts outputs whose sizes depend on the values", "[c]") {
  const TempDirectory folder;
  detail::op_graph::OpGraph graph = graph_from_x_to_y({open_dim}, {{"", "NonZero", {"x"}, {"y"}}});
  graph.outputs.push_back({"x"});
  tinyml_model* model = nullptr;
  REQUIRE(tinyml_model_load(write_onnx(folder, graph).c_str(), &model) == TINYML_OK);
  std::size_t index = 9;
  CHECK((tinyml_model_find_input(model, "x", &index) == TINYML_OK && index == 0));
  CHECK((tinyml_model_find_output(model, "x", &index) == TINYML_OK && index == 1));
  check_failure(tinyml_model_find_output(model, "z", &index), TINYML_NOT_FOUND, "no output 'z'; it has 'y', 'x'");
  check_failure(tinyml_model_find_input(model, nullptr, &index), TINYML_VALUE_ERROR, "'name' is null");

  std::array<float, 4> x{0, 5, 0, 7};
  tinyml_spec spec{TINYML_FLOAT32, 1, {4}};
  const tinyml_input input{x.data(), sizeof x};
  const tinyml_input too_short{x.data(), 3};
  tinyml_prediction* prediction = nullptr;
  check_failure(tinyml_model_predict(model, &spec, &input, 0, &prediction), TINYML_VALUE_ERROR, "expected 1 inputs");
  check_failure(tinyml_model_predict(model, &spec, &too_short, 1, &prediction), TINYML_VALUE_ERROR, "16 bytes, got 3");
  REQUIRE(tinyml_model_predict(model, &spec, &input, 1, &prediction) == TINYML_OK);
  tinyml_model_free(model);
  x.fill(0);

  const void* data = nullptr;
  std::size_t bytes = 0;
  REQUIRE(tinyml_prediction_output(prediction, 0, &spec, &data, &bytes) == TINYML_OK);
  REQUIRE((spec.dtype == TINYML_INT64 && spec.rank == 2 && spec.shape[0] == 1 && spec.shape[1] == 2 && bytes == 16));
  const auto* places = static_cast<const std::int64_t*>(data);
  CHECK((places[0] == 1 && places[1] == 3));
  REQUIRE(tinyml_prediction_output(prediction, 1, nullptr, &data, nullptr) == TINYML_OK);
  CHECK(static_cast<const float*>(data)[3] == 7);
  check_failure(tinyml_prediction_output(prediction, 2, &spec, &data, &bytes), TINYML_INDEX_ERROR, "below 2");
  tinyml_prediction_free(prediction);
}

TEST_CASE("a C host reads a file's metadata", "[c]") {
  const TempDirectory folder;
  folder.write("model.json", R"({"generatedBy": "2.19.0", "userDefinedMetadata": {"rate": "16k", "labels": ["no", 2]},
    "modelTopology": {"node": [{"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}}},
                               {"name": "y", "op": "Neg", "input": ["x"]}]}})");
  tinyml_model* model = nullptr;
  REQUIRE(tinyml_model_load(folder.path().c_str(), &model) == TINYML_OK);
  tinyml_metadata metadata{};
  REQUIRE(tinyml_model_metadata(model, &metadata) == TINYML_OK);
  CHECK(std::string(metadata.format) == "TensorFlow.js");
  CHECK(std::string(metadata.producer) == "2.19.0");
  CHECK(std::string(metadata.description).empty());
  CHECK(metadata.property_count == 2);
  const char* key = nullptr;
  const char* value = nullptr;
  REQUIRE(tinyml_model_property(model, 1, &key, &value) == TINYML_OK);
  CHECK(std::string(key) == "labels");
  CHECK(std::string(value) == to_string(Config::list({"no", 2})));
  REQUIRE(tinyml_model_find_property(model, "rate", &value) == TINYML_OK);
  CHECK(std::string(value) == "16k");
  check_failure(tinyml_model_find_property(model, "size", &value), TINYML_NOT_FOUND, "'size'");
  check_failure(tinyml_model_property(model, 2, &key, &value), TINYML_INDEX_ERROR, "below 2");
  tinyml_model_free(model);
}

TEST_CASE_METHOD(SavedTagger, "each failure of a C call has a code and a message", "[c]") {
  tinyml_model* model_handle = loaded;
  check_failure(tinyml_model_load(folder.file("none.keras").c_str(), &model_handle), TINYML_FILE_ERROR, "none.keras");
  CHECK(model_handle == nullptr);
  check_failure(tinyml_model_load(nullptr, &model_handle), TINYML_VALUE_ERROR, "'path' is null");
  check_failure(tinyml_model_input(loaded, 1, nullptr, nullptr), TINYML_INDEX_ERROR, "below 1");
  check_failure(tinyml_set_num_threads(-2), TINYML_VALUE_ERROR, "-2");
  tinyml_runner* runner = nullptr;
  const auto create = [&](const tinyml_spec& spec) { return tinyml_runner_create(loaded, &spec, 1, 0, &runner); };
  check_failure(create({17, 2, {1, 2}}), TINYML_TYPE_ERROR, "17");
  check_failure(create({TINYML_INT32, 9, {}}), TINYML_SHAPE_ERROR, "rank");
  check_failure(create({TINYML_INT32, 2, {1, -1}}), TINYML_SHAPE_ERROR, "None");
  check_failure(tinyml_runner_create(loaded, &pair, 1, 2, &runner), TINYML_VALUE_ERROR, "flags");
  check_failure(tinyml_runner_run(runner, nullptr, 0, nullptr, 0), TINYML_VALUE_ERROR, "'runner' is null");
}

TEST_CASE_METHOD(SavedTagger, "a C host profiles a Runner", "[c]") {
  tinyml_runner* runner = nullptr;
  tinyml_runner_profiler* profiler = nullptr;
  tinyml_profile* profile = nullptr;
  REQUIRE(tinyml_runner_create(loaded, &pair, 1, 0, &runner) == TINYML_OK);
  check_failure(tinyml_runner_profiler_create(runner, -1, &profiler), TINYML_VALUE_ERROR, "deadline");
  REQUIRE(tinyml_runner_profiler_create(runner, 1, &profiler) == TINYML_OK);
  check_failure(tinyml_runner_profiler_read_worst(profiler, &profile), TINYML_STATE_ERROR, "not run yet");
  std::array<float, 6> tags{};
  const tinyml_input input{ids.data(), 2 * sizeof(std::int32_t)};
  const tinyml_output output{tags.data(), sizeof tags};
  for (int run = 0; run < 7; ++run) REQUIRE(tinyml_runner_run(runner, &input, 1, &output, 1) == TINYML_OK);
  tinyml_runner_free(runner);

  tinyml_profile_times layer{};
  tinyml_profile_times all{};
  REQUIRE(tinyml_runner_profiler_read(profiler, &profile) == TINYML_OK);
  REQUIRE(tinyml_profile_find_times(profile, "tags", &layer) == TINYML_OK);
  REQUIRE(tinyml_profile_find_times(profile, "_ProfRoot", &all) == TINYML_OK);
  CHECK((layer.steps == 7 && layer.least > 0 && layer.median <= layer.p999 && layer.p999 == layer.worst));
  CHECK(all.worst > layer.worst);
  CHECK(tinyml_profile_deadline_misses(profile) == 7);
  check_failure(tinyml_profile_find_times(profile, "tag", &layer), TINYML_NOT_FOUND, "tags");
  check_failure(tinyml_profile_find_times(profile, "tags", nullptr), TINYML_VALUE_ERROR, "times");
  tinyml_profile_free(profile);

  tinyml_profile_times worst{};
  REQUIRE(tinyml_runner_profiler_read_worst(profiler, &profile) == TINYML_OK);
  REQUIRE(tinyml_profile_find_times(profile, "_ProfRoot", &worst) == TINYML_OK);
  CHECK((worst.steps == 1 && worst.worst == all.worst));
  tinyml_profile_free(profile);
  tinyml_runner_profiler_free(profiler);
}

TEST_CASE_METHOD(SavedTagger, "a C host looks up nodes in a recorded or a saved profile", "[c]") {
  tinyml_profile* profile = nullptr;
  if (GENERATE(false, true)) {
    const tinyml_input input{ids.data(), 2 * sizeof(std::int32_t)};
    REQUIRE(tinyml_profile_record(loaded, &pair, &input, 1, 3, &profile) == TINYML_OK);
  } else {
    Profiler profiler;
    {
      const Profiler::Step step = profiler.record();
      static_cast<void>(model.predict_on_batch(borrow(ids.data(), {1, 2})));
    }
    profiler.save(folder.file("saved.profile"));
    REQUIRE(tinyml_profile_load(folder.file("saved.profile").c_str(), &profile) == TINYML_OK);
  }
  tinyml_profile_values own{};
  tinyml_profile_values total{};
  REQUIRE(tinyml_profile_find(profile, "tags", &own, &total) == TINYML_OK);
  CHECK(own.parameters == 0);
  CHECK(total.parameters == (4 + 3 + 1) * 4 * 3);
  CHECK(total.nanoseconds > 0);
  REQUIRE(tinyml_profile_find(profile, "words/Embedding", &own, nullptr) == TINYML_OK);
  CHECK(own.run_count == 1);
  CHECK(own.output_bytes == 2 * 4 * 4);
  check_failure(tinyml_profile_find(profile, "tag", &own, &total), TINYML_NOT_FOUND, "tags");
  CHECK(std::string(tinyml_profile_node_name(profile, 0)) == "_ProfRoot");
  CHECK(tinyml_profile_node_name(profile, tinyml_profile_node_count(profile)) == nullptr);
  tinyml_profile_free(profile);
}

}  // namespace tinyml::testing
