// Writing ONNX files, checked by reading them again. tests/interop/onnx/exports.py has ONNX Runtime read them.
#include "io/case_arrays.hpp"
#include "io/onnx/decode.hpp"
#include "io/onnx/tensors.hpp"
#include "support/formula_model.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/graph/control_flow.hpp"
#include "tinyml/graph/loop.hpp"
#include "tinyml/io.hpp"
#include "tinyml/ops/attention.hpp"
#include "tinyml/ops/recurrent.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml {
namespace {

using testing::AllClose;
using testing::Formula;
using testing::formula_model;

/// Exports with `sample`'s open sizes, and compares at `shape`. With TINYML_KEEP_EXPORTS, the files stay in that
/// folder.
void check_export(const std::string& name, const Shape& sample, const Shape& shape, const Formula& formula) {
  const testing::TempDirectory scratch;
  const char* kept = std::getenv("TINYML_KEEP_EXPORTS");
  const std::filesystem::path folder = (kept != nullptr ? kept : scratch.path()) / name;
  std::filesystem::create_directories(folder);
  save_model(formula_model(sample, formula), folder / "model.onnx");
  const Tensor x = random::normal(shape, {.seed = 3});
  const Tensors expected = formula(x);
  const GraphFunction::Results outputs = load_model(folder / "model.onnx").predict_all_on_batch(x);
  REQUIRE(outputs.size() == expected.size());
  testing::write_case_arrays(folder, x, expected);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(name, i);
    CHECK_THAT(outputs[i], AllClose(expected[i], 1e-4));
  }
}

Tensor export_weights(const Shape& shape) { return random::normal(shape, {.stddev = 0.5, .seed = shape.elements()}); }

}  // namespace

TEST_CASE("each conformance case gives Keras's outputs after a trip through ONNX, at another batch size too",
          "[onnx]") {
  const testing::TempDirectory scratch;
  const std::map<std::string, std::string> refusals{{"k2_op_filtered_pixels", "depend on an open size"},
                                                    {"k2_op_moved_pixels_open", "reshape"},
                                                    {"k2_op_open_sizes", "depend on an open size"},
                                                    {"k2_op_resize", "resize of an open size"},
                                                    {"k2_op_short_slice", "depends on an open size"},
                                                    {"op_image_sampling", "ImageProjectiveTransform"},
                                                    {"op_images", "ImageProjectiveTransform"}};
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(std::filesystem::path(TINYML_SOURCE_DIR) / "tests/fixtures/cases")) {
    const std::filesystem::path& folder = entry.path();
    const std::string name = folder.filename().string();
    if (name.starts_with("opt_") || name.starts_with("loss_")) continue;  // They differ only in how they train.
    CAPTURE(name);
    const Model original =
        load_model(folder / (exists(folder / "model.keras") ? "model.keras" : "model.h5"), {.compile = false});
    if (refusals.contains(name)) {
      CHECK_ERROR(save_model(original, scratch.file("model.onnx")), ValueError, "cannot hold", refusals.at(name));
      continue;
    }
    REQUIRE_NOTHROW(save_model(original, scratch.file("model.onnx")));
    const Model model = load_model(scratch.file("model.onnx"));
    CHECK(model.input_specs() == original.input_specs());
    CHECK(model.input_names() == original.input_names());
    const Tensor rows = tensor({-1, 0, -1, -1, 0});
    Tensors inputs;
    inputs.reserve(model.input_specs().size());
    for (std::size_t i = 0; i < model.input_specs().size(); ++i)
      inputs.push_back(testing::case_array(folder, fmt::format("input_{}", i))[rows]);
    const GraphFunction::Results outputs = model.predict_all_on_batch(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      CHECK_THAT(outputs[i], AllClose(testing::case_array(folder, fmt::format("output_{}", i))[rows], 1e-4));
  }
}

TEST_CASE("elementwise ops and reductions are exported", "[onnx]") {
  check_export("elementwise", {3, 4}, {2, 3, 4}, [](const Tensor& x) -> Tensors {
    const Tensor whole = cast(x * 9, DType::int32);
    return {trunc(x * 3),
            expm1(x),
            log1p(abs(x)),
            rsqrt(abs(x)),
            arctan2(x, flip(x, 1)),
            divide_no_nan(x, round(x)),
            x % 0.7,
            whole % -3,
            floor_divide(whole, -2),
            relu(whole),
            relu6(x * 5),
            isfinite(log(x)),
            where(x > 0, x < 1, x != x),
            (x > 0) < (x < 1),
            gelu(x),
            elu(x, 0.3),
            sigmoid_cross_entropy(abs(x), x),
            sum(x > 0, 1),
            any(x > 1, {1, 2}),
            all(x, 2),
            prod(x, 1),
            logsumexp(x),
            argmax(x, 1),
            argmin(x, {1, 2}, {.keepdims = true}),
            softmax(x, {1, 2}),
            rms_norm(x, export_weights({4})),
            stop_gradient(x)};
  });
}

TEST_CASE("rearrangements and indexing are exported, with two open sizes", "[onnx]") {
  check_export("indexing", {open_dim, 4}, {2, 5, 4}, [](const Tensor& x) -> Tensors {
    const std::int64_t steps = x.dim(1);
    const Tensor ids = argmax(x, -1);
    return {reshape(x, {x.dim(0), 2, steps, 2}),
            reshape(flatten(x, 0, 1), x.shape()),
            slice(x, 1, {1, steps - 1}),
            slice(x, 1, {.step = -2}),
            take(x, steps - 2, 1),
            split(x, {1, 3}, 1)[2],
            roll(x, -2, 1),
            repeat(x, 2, 1),
            tile(x, {1, 2, 1}),
            tril(x, 1),
            pad(x, {{0, 0}, {2, 1}, {0, 5}}, {PadMode::symmetric}),
            pad(x, {{0, 0}, {1, 2}, {0, 0}}, {PadMode::wrap}),
            broadcast_to(export_weights({4}), x.shape()) + x,
            concatenate({x, ones({x.dim(0), steps, 1})}, -1),
            x * expand_dims(arange(steps), 1),
            matmul(tril(ones({steps, steps})), x),
            slice_update(x, {{}, {1, 3}}, take(x, 0, 1)[0]),
            sort(x, 1),
            top_k(x, 2).values,
            cumsum(x, 1, {.reverse = true}),
            one_hot(ids, 4, {.axis = 1}),
            take_along_axis(x, expand_dims(slice(ids, 1, {0, 1}), 2), 1),
            scatter_add(x, tensor({0, 3, 0}), slice(x, 2, {0, 3}), 2)};
  });
}

TEST_CASE("an image model is exported with open height and width, and transposes only at its ends", "[onnx]") {
  const Formula formula = [](const Tensor& x) -> Tensors {
    const Tensor down = relu(conv2d(x, export_weights({3, 3, 3, 4}), {2, Padding::same}) + export_weights({4}));
    const Tensor pooled = average_pool(max_pool(down, {3, 1, Padding::same}), {2, 2, Padding::same});
    const Tensor up = conv_transpose(pooled * mean(pooled, {1, 2}, {.keepdims = true}), export_weights({3, 3, 2, 4}),
                                     {2, Padding::same});
    return {resize(up, {2 * up.dim(1), 2 * up.dim(2)})};
  };
  check_export("images", {open_dim, open_dim, 3}, {2, 9, 6, 3}, formula);
  check_export("resizing", {4, 6, 1}, {2, 4, 6, 1}, [](const Tensor& x) -> Tensors {
    return {resize(x, {3, 9}), resize(x, {8, 4}, {Interpolation::nearest}),
            resize(x, {5, 2}, {Interpolation::bicubic, true})};
  });

  const testing::TempDirectory folder;
  const std::string file = folder.file("model.onnx");
  save_model(formula_model({8, 8, 3}, formula), file);
  CHECK(std::ranges::count(detail::onnx::decode_model(detail::onnx::read_bytes(file), file).graph.nodes, "Transpose",
                           &detail::op_graph::OpNode::type) == 2);
}

TEST_CASE("recurrence under any mask and attention are exported, with an open length", "[onnx]") {
  check_export("sequences", {open_dim, 4}, {6, 5, 4}, [](const Tensor& x) -> Tensors {
    const Tensor mask = take(x, 0, 2) > 0.5;
    Tensors outputs;
    for (const auto& [cell, columns] :
         {std::pair(CellKind::simple, 2), std::pair(CellKind::gru_reset_before, 6), std::pair(CellKind::lstm, 8)}) {
      const Tensors state(cell == CellKind::lstm ? 2 : 1, slice(take(x, 0, 1), 1, {0, 2}));
      RecurrentDirection side{export_weights({4, columns}), export_weights({2, columns}), export_weights({columns}),
                              state};
      std::vector<RecurrentDirection> sides{side, side};
      sides[1].reverse = true;
      const RecurrentResult result = recurrent(x, sides,
                                               {.cell = cell,
                                                .recurrent_activation = GateActivation::hard_sigmoid,
                                                .return_sequences = columns != 6,
                                                .mask = mask,
                                                .zero_output_for_mask = columns == 2});
      outputs.insert(outputs.end(), {result.output, result.state.back()});
    }
    const Tensor heads = unflatten(x, 2, {2, 2});
    const Tensor shared = slice(heads, 2, {0, 1});
    outputs.push_back(
        dot_product_attention(heads, shared, shared, {.mask = expand_dims(mask, {1, 2}), .is_causal = true}));
    outputs.push_back(dot_product_attention(heads, heads, heads, {.sliding_window = 2}));
    return outputs;
  });
}

TEST_CASE("branches and loops are exported as If and Loop", "[onnx]") {
  check_export("control", {open_dim, 3}, {2, 5, 3}, [](const Tensor& x) -> Tensors {
    const Tensor w = export_weights({3, 3});
    const auto step = [&](const Tensor& h, const Tensor& entry) {
      const Tensor next = tanh(matmul(h, w) + entry);
      return std::pair(next, next * 2);
    };
    const auto [last, states] = scan(step, zeros({x.dim(0), 3}), swapaxes(x, 0, 1), {.reverse = true});
    const Tensor halved =
        while_loop([](const Tensor& y) { return max(abs(y)) > 0.1; }, [](const Tensor& y) { return y / 2; }, x);
    Tensor total = zeros({x.dim(0), 3});
    TensorArray totals(x.dim(1), total.shape());
    for (const Tensor& t : loop(x.dim(1) - 1, total, totals)) {
      total += take(x, t, 1);
      totals.write(t, total);
    }
    return {last, states, halved, totals.stack(), cond(sum(x) > 0, [&] { return matmul(x, w); }, [&] { return x; })};
  });
}

TEST_CASE(
    "integers are exported through the types that ONNX Runtime has kernels for, and float64 is refused without one",
    "[onnx]") {
  check_export("integers", {3, 4}, {2, 3, 4}, [](const Tensor& x) -> Tensors {
    Tensors outputs;
    for (const DType dtype : {DType::uint8, DType::int32, DType::int64, DType::float64}) {
      const Tensor n = cast(abs(x) * 60, dtype);
      const Tensor other = flip(n, 2) % 7 + cast(scalar(1), dtype);
      outputs.insert(outputs.end(), {-n,
                                     n - other,
                                     n * n,
                                     abs(n),
                                     sign(n),
                                     floor(n),
                                     round(n),
                                     relu(n),
                                     relu6(n),
                                     tril(n),
                                     power(other, other % 3),
                                     n % other,
                                     floor_divide(n, other),
                                     n / other,
                                     maximum(n, other),
                                     where(x > 0, n, other),
                                     sum(n, 1),
                                     prod(other, 1),
                                     mean(n, 1),
                                     max(n, 2),
                                     argmax(n, 1),
                                     cumsum(n, 1),
                                     sort(n, 1),
                                     matmul(n, swapaxes(other, 1, 2)),
                                     sqrt(n),
                                     isnan(n),
                                     pad(n, {{0, 0}, {1, 1}, {0, 0}}),
                                     scatter_add(n, tensor({0, 0}), slice(other, 1, {0, 2}), 1)});
    }
    return outputs;
  });
  const testing::TempDirectory folder;
  const Model model = formula_model({4}, [](const Tensor& x) -> Tensors { return {erf(cast(x, DType::float64))}; });
  CHECK_ERROR(save_model(model, folder.file("model.onnx")), ValueError, "Erf on float64", "'formula/");
}

TEST_CASE("casts saturate in an export too, and large, small and missing values keep their results", "[onnx]") {
  check_export("extremes", {3, 8}, {4, 3, 8}, [](const Tensor& x) -> Tensors {
    const Tensor missing = log(x);
    const Tensor endless = x / relu(flip(x, 2));
    Tensors outputs{(x * 1e6) % 0.7,
                    round(x * 9) % -0.1,
                    floor_divide(round(x * 9), 0.1),
                    expm1(x * 1e-8) * 1e8,
                    log1p(x * 1e-8) * 1e8,
                    layer_norm(round(x * 64) / 64 + 1000, export_weights({8}), zeros({8})),
                    softplus(x * 100),
                    relu(missing),
                    relu6(missing),
                    maximum(missing, x),
                    minimum(x, missing),
                    max(missing, 2),
                    min(missing, 1),
                    sign(missing),
                    trunc(endless),
                    sigmoid(endless),
                    arctan2(round(x), round(flip(x, 2)))};
    for (const DType dtype : {DType::uint8, DType::int32, DType::int64})
      outputs.insert(outputs.end(), {cast(x * 400, dtype), cast(missing, dtype), cast(endless, dtype),
                                     cast(cast(x, dtype), DType::boolean)});
    return outputs;
  });
}

TEST_CASE("rolls, pads and nearest neighbours are right at lengths that are shorter or odder than the stand-ins",
          "[onnx]") {
  for (const std::int64_t length : {1, 2, 14}) {
    check_export(fmt::format("short_{}", length), {open_dim, 2, 1}, {2, length, 2, 1}, [](const Tensor& x) -> Tensors {
      return {roll(x, 3, 1),
              roll(x, -5),
              pad(x, {{0, 0}, {3, 4}, {0, 0}, {0, 0}}, {PadMode::symmetric}),
              pad(x, {{0, 0}, {3, 4}, {0, 0}, {0, 0}}, {PadMode::wrap}),
              pad(x, {{0, 0}, {0, 0}, {3, 2}, {0, 0}}, {PadMode::reflect}),
              resize(x, {46, 3}, {Interpolation::nearest}),
              resize(x, {64, 2})};
    });
  }
}

TEST_CASE("a size that is pooled and enlarged again is told from the input's, also where that is odd", "[onnx]") {
  for (const Padding padding : {Padding::valid, Padding::same}) {
    check_export(fmt::format("enlarged_{}", padding), {open_dim, open_dim, 1}, {2, 7, 13, 1},
                 [&](const Tensor& x) -> Tensors {
                   const Tensor half = max_pool(x, {2, 2, padding});
                   const Tensor quarter = max_pool(half, {2, 2, padding});
                   return {repeat(half, 2, 1), resize(half, {x.dim(1), x.dim(2)}) + x,
                           resize(quarter, {half.dim(1), half.dim(2)}) + half};
                 });
  }
}

TEST_CASE("an export that is right only for the sizes that stood in for the open ones is refused", "[onnx]") {
  const auto padded_to_eight = [](const Tensor& x) { return pad(x, {{0, 0}, {0, (8 - x.dim(1) % 8) % 8}, {0, 0}}); };
  const auto later_half = [](const Tensor& x) { return slice(x, 1, {.start = (x.dim(1) + 1) / 2}); };
  const auto capped = [](const Tensor& x) { return slice(x, 1, {0, std::min<std::int64_t>(x.dim(1), 500)}); };
  const auto best_few = [](const Tensor& x) {
    return top_k(take(x, 0, 2), std::min<std::int64_t>(x.dim(1), 3)).values;
  };
  const auto scaled_if_long = [](const Tensor& x) { return x * (x.dim(1) > 1000 ? 0.5 : 2); };
  const auto centred_if_many = [](const Tensor& x) { return x.dim(0) > 1 ? x - mean(x, 0) : x * 1.5; };
  const std::vector<std::function<Tensor(const Tensor&)>> functions{padded_to_eight, later_half,     capped,
                                                                    best_few,        scaled_if_long, centred_if_many};
  const testing::TempDirectory folder;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    CAPTURE(i);
    const Model model = formula_model({open_dim, 2}, [&](const Tensor& x) -> Tensors { return {functions[i](x)}; });
    CHECK_ERROR(save_model(model, folder.file("model.onnx")), ValueError, "'formula/", "open size");
    CHECK_THROWS_AS(save_model(model, folder.file("model.json")), ValueError);
  }
  CHECK(std::filesystem::is_empty(folder.path()));
  check_export("halved", {open_dim, 2}, {1, 7, 2},
               [](const Tensor& x) -> Tensors { return {slice(x, 1, {.start = x.dim(1) / 2})}; });
}

TEST_CASE("an export says which of its tensors are trainable weights", "[onnx]") {
  const Tensor x = Input({.shape = {3}});
  const Tensor hidden = layers::Dense({.units = 4, .name = "frozen", .trainable = false})(x);
  const Model model(
      x, layers::Dense({.units = 2, .name = "top"})(layers::BatchNormalization({.name = "norm"})(hidden) *
                                                    tensor({0.31415927F, 2.7182817F, 1.4142135F, 1.7320508F})));
  const testing::TempDirectory folder;
  save_model(model, folder.file("model.onnx"));
  const Model again = load_model(folder.file("model.onnx"));
  REQUIRE(again.trainable_weights().size() == 4);
  for (const Variable& weight : again.trainable_weights())
    CHECK_THAT(weight.name(), Catch::Contains("top") || Catch::Contains("norm"));
}

TEST_CASE("what ONNX cannot express is listed before anything is written", "[onnx]") {
  const testing::TempDirectory folder;
  const std::string file = folder.write("model.onnx", "old");
  const Model model =
      formula_model({2, 2}, [](const Tensor& x) -> Tensors { return {erfinv(cast(linalg::inv(x), DType::float64))}; });
  CHECK_ERROR(save_model(model, file), ValueError, "model.onnx", "MatrixInverse, in 'formula/", "Erfinv", ".keras");
  const Model unrolled =
      formula_model({open_dim}, [](const Tensor& x) -> Tensors { return {stack(unstack(x, 1), 1)}; });
  CHECK_ERROR(save_model(unrolled, file), ValueError, "open size");
  CHECK(testing::read_file(file) == "old");
}

}  // namespace tinyml
