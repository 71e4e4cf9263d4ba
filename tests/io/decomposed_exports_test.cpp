// Every format of ops falls back on an op's decomposition. With TINYML_KEEP_EXPORTS, the files and their inputs and
// outputs stay in that folder, for other programs to run.
#include <catch2/catch.hpp>

#include "support/data.hpp"
#include "support/decomposed_ops.hpp"
#include "support/element_rows.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

constexpr std::array op_format_files{"model.onnx", "model.json", "model.keras", "model.h5"};

/// Saves `ops` as the raw ops of a functional model, reads that back, and compares the results on `inputs`.
void check_raw_op_export(const std::string& name, std::string_view file, const Tensors& inputs,
                         const GraphFunction::Body& ops) {
  CAPTURE(name, file);
  const TempDirectory scratch;
  const char* kept = std::getenv("TINYML_KEEP_EXPORTS");
  const std::filesystem::path folder = (kept != nullptr ? kept : scratch.path()) / name;
  std::filesystem::create_directories(folder);
  Tensors symbols;
  for (const Tensor& x : inputs) symbols.push_back(Input({.shape = x.shape().slice(1), .dtype = x.dtype()}));
  save_model(Model(symbols, ops(symbols)), folder / file, {.as_graph = file == "model.json"});
  const Tensors expected = ops(inputs);
  const GraphFunction::Results actual = load_model(folder / file).predict_all_on_batch(inputs);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) io::write_npy(folder / fmt::format("input_{}.npy", i), inputs[i]);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(actual[i], AllClose(expected[i]));
    io::write_npy(folder / fmt::format("output_{}.npy", i), expected[i]);
  }
}

TEST_CASE("every elementwise function is exported to every format, and read back with its values", "[elementwise]") {
  const std::string_view file = GENERATE(from_range(op_format_files));
  const DType dtype = GENERATE(DType::float32, DType::int32, DType::boolean);
  // Reals lie inside and outside the functions' domains. The second integers are divisors and exponents.
  const auto operand = [&](std::uint64_t seed, std::int64_t least) {
    if (dtype == DType::boolean) return integer_data({4, 8}, seed, 0, 2, dtype);
    return is_floating(dtype) ? uniform_data({4, 8}, seed, -2, 2) : integer_data({4, 8}, seed, least, 9);
  };
  const std::vector<const detail::ElementRow*> rows = rows_that_take(dtype);
  std::string listed;
  for (std::size_t i = 0; i < rows.size(); ++i) listed += fmt::format("{} {}, ", i, rows[i]->name);
  INFO(listed);
  check_raw_op_export(fmt::format("rows_{}", dtype), file, {operand(1, -9), operand(2, 1)}, [&](TensorSpan x) {
    Tensors results;
    for (const detail::ElementRow* row : rows)
      results.push_back(detail::elementwise(row->function, operands_for(*row, x[0], x[1])));
    return results;
  });
}

TEST_CASE("a user's op is exported to every format as its decomposition, whatever its name", "[decomposition]") {
  check_raw_op_export("own_op", GENERATE(from_range(op_format_files)), {normal_data({2, 3})},
                      [](TensorSpan x) -> Tensors {
                        return {tinyml::apply(Halved{3}, x), tinyml::apply(Halved{0}, x[0] + 1) * 2,
                                tinyml::apply(Halved{1, Halved::Flaw::misleading_name}, x)};
                      });
}

TEST_CASE("the library's ops are exported to every format as their decompositions", "[decomposition]") {
  const Tensor gain = uniform_data({4}, 2, 0.5, 2);
  check_raw_op_export("decomposed", GENERATE(from_range(op_format_files)), {normal_data({5, 3, 4})},
                      [&](TensorSpan in) -> Tensors {
                        const Tensor& x = in[0];
                        return {softmax(x, {1, 2}),
                                log_softmax(x, {1, 2}),
                                layer_norm(x, gain, -gain),
                                rms_norm(x, gain),
                                batch_norm(x, gain, -gain, gain / 2, gain),
                                argmax(x, {1, 2}),
                                roll(x, 1, {1, 2}),
                                tril(x, 1),
                                pad(x, {{0, 0}, {2, 1}, {0, 5}}, {PadMode::edge}),
                                slice_update(x, {{}, {1, 3}}, slice(x, 1, {0, 2})),
                                slice_update(x, {{}, {0, 3, 2}}, gain)};
                      });
}

TEST_CASE("cross-entropies are exported to every format", "[decomposition]") {
  const Tensors inputs{3 * normal_data({5, 3, 4}), uniform_data({5, 3, 4}, 2, 0, 1), integer_data({5, 3}, 3, 0, 4)};
  check_raw_op_export("cross_entropies", GENERATE(from_range(op_format_files)), inputs, [](TensorSpan in) -> Tensors {
    return {softmax_cross_entropy(in[1], in[0]), sparse_softmax_cross_entropy(in[2], in[0]),
            sparse_softmax_cross_entropy(in[2] + 0.5, in[0])};
  });
}

TEST_CASE("signals, patches and rotations are exported to every format", "[decomposition]") {
  check_raw_op_export("signals", GENERATE(from_range(op_format_files)), {normal_data({3, 5, 6, 2})},
                      [](TensorSpan in) -> Tensors {
                        const Tensor& x = in[0];
                        const PatchOptions options{{2, 3}, {2, 1}, {1, 2}, {{1, 0}}};
                        return {fft(x, 7),
                                irfft(x),
                                stft(flatten(x, 1), {8, 3, 10, hann_window(8), true}),
                                unfold(x, options),
                                fold(square(unfold(x, options)), {5, 6}, options),
                                rotary_embedding(x, rotary_angles(arange(5), 2), {.interleaved = true})};
                      });
}

TEST_CASE("writes and attention at offsets that are tensors are exported", "[decomposition]") {
  const std::string file = GENERATE(from_range(op_format_files));
  const Tensors inputs{normal_data({3, 5, 2, 4}), tensor({1, 0, 1, 1, 1, 0}, {3, 2})};
  check_raw_op_export("offsets", file, inputs, [&](TensorSpan in) -> Tensors {
    const Tensor& x = in[0];
    const Tensor start = max(in[1]);
    const Tensor part = dynamic_slice(x, start, 2, 1);
    Tensors results{scatter_update(x, tensor({-1, 2, 4}) * start, slice(x, 1, {0, 3}), 1),
                    dynamic_update_slice(x, start + 2, part, 1)};
    // A Keras file holds attention only as a layer.
    if (!file.ends_with(".keras") && !file.ends_with(".h5"))
      results.push_back(dot_product_attention(part, x, x, {.is_causal = true, .query_offset = start}));
    return results;
  });
}

TEST_CASE("warps are exported to every format", "[decomposition]") {
  const Tensors inputs{normal_data({3, 5, 6, 2}), normal_data({3, 2, 3}, 2),
                       concatenate({uniform_data({3, 2}, 3, -2, 2), uniform_data({3, 2}, 4, 3, 8)}, 1),
                       tensor({2, 0, 2}, {3, 1})};
  check_raw_op_export("warps", GENERATE(from_range(op_format_files)), inputs, [](TensorSpan in) -> Tensors {
    const Tensor grid = affine_grid(in[1], {3, 4});
    const Tensor images = squeeze(in[3], 1);
    return {grid_sample(in[0], grid),
            grid_sample(in[0], flatten(grid, 1, 2), {Interpolation::nearest, FillMode::reflect}),
            roi_align(in[0], in[2], images, {2, 3}, {.sampling_ratio = 2}),
            roi_align(in[0], in[2], images, {2, 3}, {0.5, 1, false, RoiPooling::max})};
  });
}

TEST_CASE("an export refuses a faulty decomposition, and names the op", "[decomposition]") {
  const std::string file = GENERATE(from_range(op_format_files));
  const TempDirectory folder;
  const auto save = [&](Halved::Flaw flaw) {
    const Tensor x = Input({.shape = {3}});
    save_model(Model(x, tinyml::apply(Halved{1, flaw}, x)), folder.file(file), {.as_graph = file == "model.json"});
  };
  CHECK_ERROR(save(Halved::Flaw::circular), ValueError, "Halved", "leads back to itself");
  CHECK_ERROR(save(Halved::Flaw::wrong_shape), ValueError, "Halved", "shapes");
}

TEST_CASE("a Keras file refuses a decomposition that depends on an open size", "[decomposition]") {
  const TempDirectory folder;
  const Tensor x = Input({.shape = {open_dim}});
  CHECK_ERROR(save_model(Model(x, pad(x, {{0, 0}, {1, 1}}, {PadMode::wrap})), folder.file("model.keras")), ValueError,
              "MirrorPad", "open size");
}

}  // namespace
}  // namespace tinyml::testing
