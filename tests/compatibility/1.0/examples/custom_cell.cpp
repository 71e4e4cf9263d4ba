// A recurrent cell of your own in an ordinary loop. It learns to add up the marked numbers in sequences of different
// lengths. The same source runs eagerly, and inside `fit` as one loop node with its gradient.
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;

// A cell with one gate: x [batch, steps, features] and lengths [batch] -> the last state of each row, [batch, units].
class GatedLoop final : public tl::Layer {
 public:
  struct Options {
    std::int64_t units = 16;
  };
  explicit GatedLoop(Options options) : Layer("gated_loop"), options_(options) {}

 private:
  void build_all(const tl::Shapes& inputs) override {
    kernel_ = add_weight("kernel", {require_axis(inputs[0], -1) + options_.units, 2 * options_.units},
                         tl::initializers::GlorotUniform{});
    bias_ = add_weight("bias", {2 * options_.units}, tl::initializers::Zeros{});
  }

  [[nodiscard]] tl::Tensor cell(const tl::Tensor& x, const tl::Tensor& h) const {
    const tl::Tensors parts = tl::split(tl::matmul(tl::concatenate({x, h}, 1), kernel_) + bias_, 2, 1);
    return h + tl::sigmoid(parts[0] - 2) * (tl::tanh(parts[1]) - h);
  }

  [[nodiscard]] tl::Tensors call_all(tl::TensorSpan inputs, const tl::CallContext& /*context*/) const override {
    const tl::Tensor steps = tl::swapaxes(inputs[0], 0, 1);
    const tl::Tensor& lengths = inputs[1];
    tl::Tensor state = tl::zeros({lengths.dim(0), options_.units});
    for (const tl::Tensor& t : tl::loop(tl::max(lengths), state)) {
      state = tl::where(tl::expand_dims(t < lengths, 1), cell(steps[t], state), state);
    }
    return {state};
  }

  Options options_;
  tl::Variable kernel_;
  tl::Variable bias_;
};

struct Sums {
  tl::Tensors inputs;  // Numbers beside their marks, and the lengths.
  tl::Tensor targets;
};

Sums make_sums(std::int64_t count) {
  constexpr std::int64_t longest = 12;
  const tl::Tensor numbers = tl::random::uniform({count, longest}, {.minval = -1});
  const tl::Tensor marks = tl::cast(tl::random::uniform({count, longest}) < 0.3, tl::DType::float32);
  const tl::Tensor lengths = tl::random::integers({count}, 4, longest + 1);
  const tl::Tensor counted = tl::arange(longest) < tl::expand_dims(lengths, 1);
  return {{tl::stack({numbers, marks}, -1), lengths}, tl::sum(numbers * marks * counted, 1, {.keepdims = true})};
}

int main() {
  tl::set_seed(1);
  const tl::Tensor x = tl::Input({.shape = {tl::open_dim, 2}});
  const tl::Tensor lengths = tl::Input({.shape = {}, .dtype = tl::DType::int32});
  const tl::Model model({x, lengths},
                        tl::layers::Dense({.units = 1})(tl::make<GatedLoop>({.units = 24})({x, lengths})));
  model.compile({.optimizer = tl::optimizers::Adam({.learning_rate = 0.01}), .loss = "mse"});

  const Sums train = make_sums(2048);
  model.fit(train.inputs, train.targets, {.epochs = 15});

  const Sums test = make_sums(256);
  const tl::Tensor compiled = model.predict(test.inputs);
  const float error = tl::mean(tl::abs(compiled - test.targets)).item<float>();
  const float difference = tl::max(tl::abs(model(test.inputs) - compiled)).item<float>();
  fmt::print("Mean error on new sequences: {:.3f}; always answering 0 gives {:.3f}\n", error,
             tl::mean(tl::abs(test.targets)).item<float>());
  fmt::print("The eager loop and the graph differ by at most {:.1e}\n", difference);
  return error < 0.15f && difference < 1e-4f ? 0 : 1;
}
