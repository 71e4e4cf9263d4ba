// tinyml's side of open_sizes.py: it times one job on an ONNX file, and prints the figures as JSON.
//
//     open_sizes_speed FILE passed | kept CAPACITY     256 tokens after a prompt of 16, in milliseconds a token
//     open_sizes_speed FILE shapes BATCH LENGTH ...    requests of these shapes, in milliseconds for all
#include <chrono>
#include <string>

#include "platform/memory.hpp"
#include "tinyml/io.hpp"
#include "tinyml/tinyml.hpp"

using namespace tinyml;

namespace {

constexpr std::int64_t prompt_length = 16;
constexpr std::int64_t token_count = 256;

double milliseconds_of(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

Tensor counting_row(std::int64_t first, std::int64_t count) {
  return expand_dims(arange(static_cast<double>(first), static_cast<double>(first + count), 1, DType::int64), 0);
}

/// `step` takes the tokens, which are also their positions, and gives the logits.
void time_tokens(FunctionRef<Tensor(const Tensor&)> step) {
  Tensor logits = step(counting_row(0, prompt_length));
  const double time = milliseconds_of([&] {
    for (std::int64_t i = 0; i < token_count; ++i) logits = step(counting_row(prompt_length + i, 1));
  });
  fmt::print(R"({{"time": {}, "check": {}}})", time / token_count, sum(abs(logits)).item<double>());
}

void time_passed_cache(const Model& model) {
  Tensors inputs;
  for (const TensorSpec& spec : model.input_specs())
    inputs.push_back(spec.rank() == 4 ? zeros(spec.shape.with(0, 1).with(2, 0)) : Tensor());
  time_tokens([&](const Tensor& tokens) {
    inputs[0] = inputs[2] = tokens;
    inputs[1] = ones({1, inputs[3].dim(2) + tokens.dim(1)}, DType::int64);
    const Tensors outputs = model.predict_all(inputs);
    std::copy(outputs.begin() + 1, outputs.end(), inputs.begin() + 3);
    return outputs.front();
  });
}

/// After the first call, the requests come in groups that fit the cache of plans. Each group is timed while its shapes
/// are new, and again when they are warm, so that a change in the machine's speed meets both alike.
void time_shapes(const Model& model, const Shapes& shapes) {
  const auto request = [&](const Shape& shape) {
    const Tensors inputs{full(shape, 7, DType::int64), ones(shape, DType::int64)};
    return milliseconds_of([&] { static_cast<void>(model.predict(inputs)); });
  };
  request({1, 5});
  double time = 0;
  double warm = 0;
  double peak_halfway = 0;
  constexpr std::size_t group = 15;
  for (std::size_t first = 0; first < shapes.size(); first += group) {
    const auto pass = [&] {
      double total = 0;
      for (const Shape& shape : std::span(shapes).subspan(first, std::min(group, shapes.size() - first)))
        total += request(shape);
      return total;
    };
    time += pass();
    pass();
    warm += pass();
    if (first <= shapes.size() / 2) peak_halfway = detail::resident_memory().peak_mebibytes;
  }
  fmt::print(R"({{"time": {}, "warm": {}, "peak_halfway": {}, "peak": {}}})", time, warm, peak_halfway,
             detail::resident_memory().peak_mebibytes);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Model model = load_model(arguments.at(0));
  if (arguments.at(1) == "passed") {
    time_passed_cache(model);
  } else if (arguments[1] == "kept") {
    Decoder decoder(model, {.capacity = std::stoll(arguments.at(2))});
    time_tokens([&](const Tensor& tokens) { return decoder.next(tokens); });
  } else {
    Shapes shapes;
    for (std::size_t i = 2; i < arguments.size(); i += 2)
      shapes.push_back({std::stoll(arguments[i]), std::stoll(arguments.at(i + 1))});
    time_shapes(model, shapes);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
