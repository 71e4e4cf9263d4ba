// The tables of Discretization and IntegerLookup inside a user's layer, by name and in shards.
#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/categorical.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/registry.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::learnt_tables_test {

using layers::OutputMode;
using testing::AllClose;
using testing::TempDirectory;

class Columns final : public Layer {
 public:
  Columns() : Layer("columns") {}

  layers::Discretization bins = track("bins", layers::Discretization({.bin_boundaries = {100.0}}));
  layers::IntegerLookup ids = track("ids", layers::IntegerLookup({.output_mode = OutputMode::one_hot}));

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return ids(bins(x)); }
};

/// Its lookup becomes a sublayer only in the first call.
class Untracked final : public Layer {
 public:
  Untracked() : Layer("untracked") {}

  layers::IntegerLookup ids{{.vocabulary = {1, 2}, .name = "late"}};

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return ids(x); }
};

TEST_CASE("the tables that a user's layer makes itself are in its clones and its files", "[layers]") {
  register_layer<Columns>("Columns");
  const Handle<Columns> columns = make<Columns>();
  columns->bins->set_bin_boundaries({0, 1});
  columns->ids->set_vocabulary({2, 0});
  const Model model = Sequential(Input({.shape = {1}}), columns);
  const Tensor x = tensor<float>({-1, 0.5, 3}, {3, 1});
  const auto expected = AllClose({3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0});
  CHECK_THAT(model.clone().predict(x), expected);
  CHECK_THAT(model_from_json(to_json(model)).predict(x), expected);
  const TempDirectory folder;
  for (const char* name : {"model.keras", "model.h5"}) {
    save_model(model, folder.file(name));
    CHECK_THAT(load_model(folder.file(name)).predict(x), expected);
  }
}

TEST_CASE("a changed table that loading could not reach is not saved", "[layers]") {
  register_layer<Untracked>("Untracked");
  const Handle<Untracked> layer = make<Untracked>();
  const Model model = Sequential(Input({.shape = {}, .dtype = DType::int32}), layer);
  CHECK_NOTHROW(to_json(model));
  layer->ids->set_vocabulary({2, 1});
  CHECK_ERROR(to_json(model), ValueError, "late", "`track`");
  CHECK(model.clone().predict(tensor({2, 1})).to_vector<std::int64_t>() == std::vector<std::int64_t>{1, 2});
}

TEST_CASE("load_weights by name reads the vocabulary of each layer that the file names", "[files]") {
  const auto lookup = [](const std::string& name, const std::vector<std::int64_t>& tokens) {
    return layers::IntegerLookup({.vocabulary = tokens, .name = name});
  };
  const Tensor input = Input({.shape = {}, .dtype = DType::int32});
  const TempDirectory folder;
  save_model(Model(input, lookup("b", {3, 4})(lookup("a", {7, 8})(input))), folder.file("model.keras"));

  const layers::IntegerLookup a = lookup("a", {1}), b = lookup("b", {1}), c = lookup("c", {1});
  std::vector<std::string> left;
  load_weights(Model(input, a(b(c(input)))), folder.file("model.keras"),
               {.by_name = true, .warn = [&](std::string_view text) { left.emplace_back(text); }});
  CHECK(a->get_vocabulary(false) == std::vector<std::int64_t>{7, 8});
  CHECK(b->get_vocabulary(false) == std::vector<std::int64_t>{3, 4});
  CHECK(left == std::vector<std::string>{"'c' is left as it is: the file does not name it"});

  const layers::IntegerLookup narrow({.vocabulary = {1}, .output_mode = OutputMode::one_hot, .name = "a"});
  CHECK_ERROR(load_weights(Model(input, narrow(input)), folder.file("model.keras"), {.by_name = true}), FileError,
              "vocabulary.txt", "2 entries");
}

TEST_CASE("idf weights are read from each kind of file, by position and by name", "[files]") {
  const auto weighing = [](double first, double kernel) {
    return Sequential(
        Input({.shape = {3}, .dtype = DType::int32}),
        layers::IntegerLookup({.vocabulary = {5, 6}, .idf_weights = {first, 1}, .output_mode = OutputMode::tf_idf}),
        layers::Dense({.units = 1, .kernel_initializer = initializers::Constant{kernel}}));
  };
  const TempDirectory folder;
  const std::string path = folder.file(GENERATE("all.weights.h5", "all.weights.json", "all.h5"));
  save_weights(weighing(3, 2), path, {.max_shard_bytes = 8});
  const Model model = weighing(9, 9);
  load_weights(model, path, {.by_name = GENERATE(false, true)});
  CHECK_THAT(model.predict(tensor({5, 5, 6}, {1, 3})), AllClose({1, 1}, {14}));
}

}  // namespace tinyml::learnt_tables_test
