// The defaults and dtypes of saved ops. The values are those of Keras 3.15 and TensorFlow 2.19, with which
// tests/interop/keras/op_layers.py compares many more calls.
#include <catch2/catch.hpp>

#include "io/containers/zip.hpp"
#include "io/keras/ops/op_reader.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/layers/input.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::testing {
namespace {

// In the JSON, `$0` is the symbolic tensor `inputs[0]`.
detail::keras::Wired saved_call(std::string_view function, const Tensors& inputs, std::string arguments,
                                std::string_view named = "{}") {
  for (std::size_t at = 0; (at = arguments.find('$')) != std::string::npos;)
    arguments.replace(at, 2, fmt::format(R"({{"tensor": {}}})", arguments[at + 1]));
  detail::keras::OpArguments call("", detail::parse_json(arguments).as_list(), detail::parse_json(named), inputs);
  return detail::keras::call_op(function, call).front();
}

Tensor input_like(const Tensor& x) { return Input({.shape = x.shape().slice(1), .dtype = x.dtype()}); }

Tensor saved_op(std::string_view function, const Tensor& x, const std::string& arguments,
                std::string_view named = "{}") {
  const Tensor input = input_like(x);
  return Model(input, saved_call(function, {input}, arguments, named).tensor).predict(x);
}

Tensor op_bytes() { return tensor<std::uint8_t>({200, 100, 3, 250}, {2, 2}); }
Tensor op_reals() { return tensor<float>({1, 4, 3, 2}, {2, 2}); }

void check_exactly(const Tensor& actual, const Tensor& expected) {
  CHECK(actual.dtype() == expected.dtype());
  CHECK_THAT(actual, AllClose(expected, 0));
}

TEST_CASE("an op without an axis takes that of its library", "[op_layers]") {
  check_exactly(saved_op("math.argmax", op_reals(), "[$0]"), tensor<std::int64_t>({1, 0}));
  check_exactly(saved_op("Argmax", op_reals(), "[$0]", R"({"axis": null})"), scalar(1));
  check_exactly(saved_op("math.cumsum", op_reals(), "[$0]"), tensor<float>({1, 4, 4, 6}, {2, 2}));
  check_exactly(saved_op("Cumsum", op_reals(), "[$0]"), tensor<float>({1, 5, 8, 10}));
  check_exactly(saved_op("TakeAlongAxis", op_reals(), "[$0, [3, 0]]"), tensor<float>({2, 1}));
  const Tensor zero = zeros({2, 2});
  CHECK_THAT(saved_op("nn.softmax", zero, "[$0]", R"({"axis": null})"), AllClose(zero + 0.5));
  CHECK_THAT(saved_op("LogSoftmax", zero, "[$0]", R"({"axis": null})"), AllClose(zero - 1.3862944));
  for (const std::string_view function : {"Sum", "math.reduce_max", "Flip"})
    check_exactly(saved_op(function, op_reals(), "[$0]", R"({"axis": []})"), op_reals());
}

TEST_CASE("bytes wrap around where they do in Keras", "[op_layers]") {
  const auto bytes = [](std::initializer_list<std::uint8_t> values) { return tensor<std::uint8_t>(values, {2, 2}); };
  check_exactly(saved_op("Subtract", op_bytes(), "[$0, 300]"), bytes({156, 56, 215, 206}));
  check_exactly(saved_op("math.multiply", op_bytes(), "[$0, [2, 1]]"), bytes({144, 100, 6, 250}));
  check_exactly(saved_op("math.cumsum", op_bytes(), "[$0, 1]"), bytes({200, 44, 3, 253}));
  check_exactly(saved_op("math.reduce_sum", op_bytes(), "[$0, 1]"), tensor<std::uint8_t>({44, 253}));
  check_exactly(saved_op("Cast", op_reals() * 100, "[$0]", R"({"dtype": "uint8"})"), bytes({100, 144, 44, 200}));

  check_exactly(saved_op("Multiply", op_bytes(), "[$0, [2, 1]]"), tensor<std::int32_t>({400, 100, 6, 250}, {2, 2}));
  check_exactly(saved_op("Sum", op_bytes(), "[$0, 1]"), tensor<std::int64_t>({300, 253}));
  check_exactly(saved_op("Less", op_bytes(), "[$0, 300]"), ones({2, 2}, DType::boolean));
  check_exactly(saved_op("Floor", op_bytes(), "[$0]"), tensor<float>({200, 100, 3, 250}, {2, 2}));
}

TEST_CASE("integers are divided as in their library", "[op_layers]") {
  const Tensor x = tensor<std::int32_t>({1, 2, -3, -4}, {2, 2});
  check_exactly(saved_op("math.reduce_mean", x, "[$0, 1]"), tensor<std::int32_t>({1, -3}));
  check_exactly(saved_op("Mean", x, "[$0, 1]"), tensor<float>({1.5, -3.5}));
  check_exactly(saved_op("math.truediv", x, "[$0, 2]"), tensor<double>({0.5, 1, -1.5, -2}, {2, 2}));
  check_exactly(saved_op("FloorDivide", x, "[$0, 0.1]"), tensor<float>({10, 20, -30, -40}, {2, 2}));
  check_exactly(saved_op("Add", cast(x, DType::int64), "[$0, 9007199254740993]") - 9007199254740993,
                cast(x, DType::int64));
}

TEST_CASE("a cast to 16 bits rounds", "[op_layers]") {
  const Tensor x = tensor<float>({2049, 1.001F}, {1, 2});
  check_exactly(saved_op("Cast", x, "[$0]", R"({"dtype": "float16"})"), tensor<float>({2048, 1.0009765625F}, {1, 2}));
  check_exactly(saved_op("cast", x, R"([$0, "bfloat16"])"), tensor<float>({2048, 1}, {1, 2}));
}

TEST_CASE("crossed bounds of a clip give the lower one", "[op_layers]") {
  check_exactly(saved_op("clip_by_value", op_reals(), "[$0, 3, 2]"), full({2, 2}, 3));
}

TEST_CASE("a function or an argument that we do not know is refused", "[op_layers]") {
  for (const std::string_view function : {"strings.split", "ragged.stack", "random.split", "raw_ops.Mod"})
    CHECK_FALSE(detail::keras::is_known_op(function));
  CHECK_ERROR(saved_op("Exp", op_reals(), "[$0, 2]"), ValueError, "argument number 2");
  CHECK_ERROR(saved_op("Exp", op_reals(), "[$0]", R"({"exact": false})"), ValueError, "exact");
  CHECK_ERROR(saved_op("where", op_reals(), "[$0]"), ValueError, "without the argument");
}

TEST_CASE("a reshape to the size of the batch counts the rows that were folded into it", "[op_layers]") {
  const Tensor input = Input({.shape = {3, 2}});
  const Tensor folded = reshape(input, {-1, 2});
  const auto by_rows_of = [&](const Tensor& x, const Tensor& other) {
    const Config rows = saved_call("shape", {other}, "[$0]").numbers.as_list().front();
    return saved_call("reshape", {x}, fmt::format("[$0, [{}, -1]]", rows)).tensor;
  };
  CHECK(by_rows_of(folded, input).shape() == Shape{open_dim, 6});
  CHECK_THROWS_AS(by_rows_of(input, folded), ShapeError);
}

std::string written_config(const Tensor& input, const Tensor& output) {
  const TempDirectory folder;
  save_model(Model(input, output), folder.file("m.keras"));
  std::string text;
  detail::ZipReader::open(folder.file("m.keras")).read("config.json", [&](std::string_view piece) { text += piece; });
  return to_string(detail::parse_json(text));
}

TEST_CASE("ops are written in the form that Keras 3 computes as we do", "[op_layers]") {
  const Tensor ids = Input({.shape = {3}, .dtype = DType::int32});
  CHECK_THAT(written_config(ids, one_hot(ids, 3)), Catch::Contains(R"("axis":-1)"));
  // Keras 3 would add this term along the last axis.
  const Tensor x = Input({.shape = {2, 2}});
  CHECK_THAT(written_config(x, x + tensor<float>({1, 2}, {2, 1})), Catch::Contains(R"("class_name":"Subtract")"));
  // A batch may be as long as axis 1.
  CHECK_THAT(written_config(x, x + max(x, {1, 2}, {.keepdims = true})), Catch::Contains(R"("class_name":"Subtract")"));
}

TEST_CASE("our ops on bytes keep their numbers in a file", "[op_layers]") {
  const Tensor bytes = input_like(op_bytes());
  const Tensor real = cast(bytes, DType::float32);
  const Model model(Tensors{bytes}, Tensors{sum(bytes, 1), bytes % 7 - 5, cast(real * 2, DType::uint8),
                                            take(real, cast(bytes < 150, DType::int32) - 1, 1)});
  const TempDirectory folder;
  const std::string file = folder.file(GENERATE("m.keras", "m.h5"));
  save_model(model, file);
  save_model(load_model(file), file);
  const Tensors y = load_model(file).predict_all(Tensors{op_bytes()});
  check_exactly(y[0], tensor<std::int32_t>({300, 253}));
  check_exactly(y[1], tensor<std::uint8_t>({255, 253, 254, 0}, {2, 2}));
  check_exactly(y[2], tensor<std::uint8_t>({255, 200, 6, 255}, {2, 2}));
  check_exactly(y[3], tensor<float>({100, 200, 200, 100, 250, 3, 3, 250}, {2, 2, 2}));
}

}  // namespace
}  // namespace tinyml::testing
