// `predict` cuts its input into batches only where the axis rules prove that no sample reads another.
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "support/ops_layer.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/layers.hpp"
#include "tinyml/model/sequential.hpp"
#include "tinyml/ops.hpp"
#include "tinyml/train/callback.hpp"

namespace tinyml::testing {
namespace {

using RowsBody = std::function<Tensor(const Tensor&)>;

/// Reverses the rows, and states no rule.
struct ReversedRows {
  static constexpr std::string_view name = "ReversedRows";

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static void reference(const KernelCall& call) {
    std::reverse_copy(call.input().data<float>(), call.input().data<float>() + call.input().size(),
                      call.output().data<float>());
  }
};

struct CopiedRows {
  static constexpr std::string_view name = "CopiedRows";

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static AxisRules axis_rules(SpecSpan /*inputs*/) { return {{.input_axes = {0}, .output_axes = {0}}}; }
  static void reference(const KernelCall& call) {
    std::copy_n(call.input().data<float>(), call.input().size(), call.output().data<float>());
  }
};

/// It lists no attributes.
struct ScaledRows : CopiedRows {
  float factor = 1;

  void reference(const KernelCall& call) const {
    std::transform(call.input().data<float>(), call.input().data<float>() + call.input().size(),
                   call.output().data<float>(), [&](float value) { return value * factor; });
  }
};

class BatchCounter final : public Callback {
 public:
  void on_predict_batch_begin(std::int64_t /*step*/) override { ++batches; }

  int batches = 0;
};

class RowsNetwork final : public Network {
 public:
  struct Options {
    RowsBody body;
  };
  explicit RowsNetwork(Options options) : Network("rows"), body_(std::move(options.body)) {}

 private:
  Tensor call(const Tensor& x, const CallContext& /*context*/) const override { return body_(x); }

  RowsBody body_;
};

/// How many batches `predict` makes of 70 rows. Its result is checked against one call on them all.
int batches_taken(const RowsBody& body, bool is_random = false) {
  const Model model = make<RowsNetwork>({body});
  const Tensor x = uniform_data({70, 6});
  BatchCounter counter;
  const Tensor y = model.predict(x, {.callbacks = {counter}});
  if (!is_random) CHECK_THAT(y, AllClose(body(x)));
  return counter.batches;
}

Tensor summed_columns(const Tensor& x, const Tensor& start) {
  const auto step = [](const Tensor& total, const Tensor& column) { return std::pair{total + column, total}; };
  return transpose(scan(step, start, transpose(x)).second);
}

}  // namespace

TEST_CASE("predict cuts the batch where the samples are apart", "[model]") {
  const std::vector<RowsBody> bodies{
      [](const Tensor& x) { return softmax(x) - mean(x, 1, {.keepdims = true}); },
      [](const Tensor& x) { return reshape(cumsum(reshape(x, {x.dim(0) * 2, 3}), 1), {x.dim(0), 6}); },
      [](const Tensor& x) { return transpose(reshape(flatten(transpose(x)) * 2, {6, -1})); },
      [](const Tensor& x) { return concatenate({ones({x.dim(0), 2}), x}, 1); },
      [](const Tensor& x) { return x + tile(reshape(arange(6), {1, 6}), {x.dim(0), 1}); },
      [](const Tensor& x) { return take_along_axis(x, argsort(x), 1); },
      [](const Tensor& x) { return summed_columns(x, zeros({x.dim(0)})); },
      [](const Tensor& x) { return map([](const Tensor& row) { return row / sum(abs(row)); }, x); },
      [](const Tensor& x) {
        const Tensor heads = reshape(transpose(x), {1, 6, -1, 1});
        return transpose(reshape(dot_product_attention(heads, heads, heads), {6, -1}));
      },
      [](const Tensor& x) { return apply(CopiedRows{}, x); }};
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    CAPTURE(i);
    CHECK(batches_taken(bodies[i]) == 3);
  }
  CHECK(batches_taken([](const Tensor& x) { return dropout(x, {.rate = 0.5}) + random::normal(x.shape()); }, true) ==
        3);
}

TEST_CASE("predict runs all samples at once where one may depend on others, or on their number", "[model]") {
  const std::vector<RowsBody> bodies{
      [](const Tensor& x) { return x / maximum(max(abs(x * 5)), 1); },
      [](const Tensor& x) { return matmul(softmax(matmul(x, transpose(x))), x); },
      [](const Tensor& x) { return cumsum(x, 0); },
      [](const Tensor& x) { return roll(x, 40, 0); },
      [](const Tensor& x) { return slice(pad(x, {{40, 0}, {}}), 0, {0, x.dim(0)}); },
      [](const Tensor& x) { return slice(x, 0, {0, 50}); },
      [](const Tensor& x) { return slice_update(x, {{0, 1000}}, zeros({})) + slice_update(x, {{0, 1}}, ones({})); },
      [](const Tensor& x) { return x / static_cast<double>(x.dim(0)); },
      [](const Tensor& x) { return x + expand_dims(arange(x.dim(0)), 1); },
      [](const Tensor& x) { return x.dim(0) > 64 ? x : -x; },
      [](const Tensor& x) { return reshape(softmax(reshape(x, {6, -1})), x.shape()); },
      [](const Tensor& x) { return transpose(x); },
      [](const Tensor& x) { return x + random::normal(x.shape(), {.seed = 3}); },
      [](const Tensor& x) { return summed_columns(x, cast(arange(x.dim(0)), DType::float32)); },
      [](const Tensor& x) { return transpose(summed_columns(transpose(x), zeros({6}))); },
      [](const Tensor& x) { return cond(x[0][0] > 0, [&] { return x; }, [&] { return -x; }); },
      [](const Tensor& x) { return apply(ScaledRows{{}, 1 / static_cast<float>(x.dim(0))}, x); },
      [](const Tensor& x) { return apply(ReversedRows{}, x); }};
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    CAPTURE(i);
    CHECK(batches_taken(bodies[i]) == 1);
  }
}

TEST_CASE("predict sees what only many samples, or a lone one, bring out", "[model]") {
  const std::vector<RowsBody> bodies{[](const Tensor& x) { return x * reshape(arange(x.dim(0)) < 200, {-1, 1, 1, 1}); },
                                     [](const Tensor& x) { return slice(x, 0, {0, 129}); },
                                     [](const Tensor& x) { return reshape(softmax(squeeze(x), 1), {-1, 3, 3}); }};
  const Tensor x = uniform_data({289, 3, 1, 3});
  for (const RowsBody& body : bodies) {
    for (const std::int64_t batch_size : {1, 32})
      CHECK_THAT(make<RowsNetwork>({body}).predict(x, {.batch_size = batch_size}), AllClose(body(x)));
  }
}

TEST_CASE("predict gives a model the batch size that its Input fixes", "[model]") {
  const Tensor in = Input({.shape = {4}, .batch_size = 8});
  const Tensor x = uniform_data({32, 4});
  CHECK_THAT(Model(in, reshape(in, {8, 2, 2})).predict(x, {.batch_size = 8}), AllClose(reshape(x, {32, 2, 2})));
}

TEST_CASE("predict gives a stateful model batches of its own size, in turn", "[model]") {
  const layers::GRU gru({.units = 3, .stateful = true});
  const Sequential model(Input({.shape = {4, 2}, .batch_size = 2}), gru);
  const Tensor x = uniform_data({6, 4, 2});
  const Tensor y = model.predict(x, {.batch_size = 2});
  gru->reset_state();
  for (std::int64_t first = 0; first < 6; first += 2)
    CHECK_THAT(slice(y, 0, {first, first + 2}), AllClose(model(slice(x, 0, {first, first + 2}))));
}

}  // namespace tinyml::testing
