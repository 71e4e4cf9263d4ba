// Writes the reports for check-report that need a program of their own: report_pages FOLDER.
#include <chrono>
#include <latch>
#include <string>
#include <thread>
#include <tinyml/tinyml.hpp>
#include <vector>

namespace tl = tinyml;
namespace layers = tinyml::layers;

namespace {

constexpr std::int64_t decoder_width = 64;

/// [batch, length, width] -> [batch, length, width]
class DecoderBlock final : public tl::Layer {
 public:
  struct Options {
    int index = 0;
  };
  explicit DecoderBlock(Options options) : Layer(fmt::format("block{}", options.index)) {}

 private:
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext& /*context*/) const override {
    const tl::Tensor normed = attention_norm_(x);
    const tl::Tensor mixed = x + attention_({normed, normed}, layers::AttentionCall{.use_causal_mask = true});
    return mixed + down_(up_(mlp_norm_(mixed)));
  }

  layers::LayerNormalization attention_norm_ =
      track("attention_norm", layers::LayerNormalization({.name = "attention_norm"}));
  layers::MultiHeadAttention attention_ = track(
      "attention", layers::MultiHeadAttention({.num_heads = 4, .key_dim = decoder_width / 4, .name = "attention"}));
  layers::LayerNormalization mlp_norm_ = track("mlp_norm", layers::LayerNormalization({.name = "mlp_norm"}));
  layers::Dense up_ =
      track("up", layers::Dense({.units = 4 * decoder_width, .activation = tl::Activation::relu, .name = "up"}));
  layers::Dense down_ = track("down", layers::Dense({.units = decoder_width, .name = "down"}));
};

tl::Profiler profile_of_calls(const tl::Model& model, const tl::Tensor& x, int steps) {
  static_cast<void>(model.predict(x));
  tl::Profiler profiler;
  for (int step = 0; step < steps; ++step) {
    const auto recording = profiler.record();
    static_cast<void>(model.predict(x));
  }
  return profiler;
}

void write_decoder(const std::string& path) {
  const tl::Tensor ids = tl::Input({.shape = {32}, .dtype = tl::DType::int32, .name = "ids"});
  tl::Tensor x = layers::Embedding({.input_dim = 500, .output_dim = decoder_width, .name = "tokens"})(ids);
  for (int index = 0; index < 30; ++index) x = tl::make<DecoderBlock>({.index = index})(x);
  const tl::Model model(ids, layers::Dense({.units = 500, .name = "logits"})(x));
  profile_of_calls(model, tl::zeros({1, 32}, tl::DType::int32), 3).save_html_report(path, {.title = "A decoder"});
}

tl::Model classifier() {
  return tl::Sequential(tl::Input({.shape = {256}, .name = "pixels"}),
                        layers::Dense({.units = 512, .activation = tl::Activation::relu, .name = "first"}),
                        layers::Dense({.units = 512, .activation = tl::Activation::relu, .name = "second"}),
                        layers::Dense({.units = 1, .name = "last"}));
}

void write_server(const std::string& path) {
  constexpr int clients = 4;
  const tl::Model model = classifier();
  const tl::Tensor x = tl::ones({64, 256});
  const tl::Profiler alone = profile_of_calls(model, x, 5);
  tl::Profiler profiler;
  std::latch ready(clients);
  std::vector<std::thread> threads;
  threads.reserve(clients);
  for (int client = 0; client < clients; ++client) {
    threads.emplace_back([&] {
      ready.arrive_and_wait();
      for (int request = 0; request < 5; ++request) {
        const auto recording = profiler.record();
        static_cast<void>(model.predict(x));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  profiler.save_html_report(path, {.title = "A server", .baseline = &alone, .baseline_name = "<i>one client</i>"});
}

void write_training(const std::string& path) {
  const auto decode = [](std::int64_t index) {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    const float level = static_cast<float>(index % 10) / 10;
    return tl::Example{.inputs = {tl::full({256}, level)}, .targets = {tl::full({1}, level)}};
  };
  const tl::Model model = classifier();
  model.compile({.optimizer = "adam", .loss = "mse"});
  tl::callbacks::ProfileSteps profiled({.steps = {4, 5, 6}});
  model.fit(tl::Dataset::from_function(512, decode, "decode").batch(64).prefetch(),
            {.verbose = 0, .callbacks = {profiled}});
  profiled.profiler().save_html_report(path, {.title = "Training"});
}

/// No run can meet its deadline, and each beats the machine's peak.
void write_runner(const std::string& path) {
  tl::Runner runner(classifier(), {1, 256});
  const tl::RunnerProfiler timing(runner, {.deadline = std::chrono::nanoseconds(1)});
  const std::vector<float> input(256, 0.5f);
  std::vector<float> output(1);
  for (int run = 0; run < 100; ++run) {
    if (runner.run(input, output) != tl::RunStatus::ok) throw tl::ValueError("the Runner failed");
  }
  tl::Profiler snapshot = timing.snapshot();
  snapshot.set_machine({.float_ops_per_second = 1e3, .bytes_per_second = 1e3, .threads = 1, .instruction_set = "none"});
  snapshot.save_html_report(path, {.title = "A Runner"});
}

void write_values(const std::string& path) {
  tl::Profiler profiler({.max_bytes = 0, .values = tl::RecordedValues::summaries});
  for (const float level : {4.0f, 1.0f, -1.0f}) {
    const auto recording = profiler.record();
    static_cast<void>(tl::sum(tl::sqrt(tl::full({4}, level), "root")));
  }
  profiler.save_html_report(path, {.title = "Values"});
}

/// More spans than the timeline takes.
void write_long_run(const std::string& path) {
  const tl::Tensor x = tl::ones({4});
  tl::Profiler profiler;
  for (int step = 0; step < 600; ++step) {
    const auto recording = profiler.record();
    for (int op = 0; op < 100; ++op) static_cast<void>(x + x);
  }
  profiler.save_html_report(path, {.title = "A long run"});
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) throw tl::ValueError("usage: report_pages FOLDER");
  const std::string folder = arguments[1];
  tl::set_num_threads(2);
  write_decoder(folder + "/decoder.html");
  write_server(folder + "/server.html");
  write_training(folder + "/training.html");
  write_runner(folder + "/runner.html");
  write_values(folder + "/values.html");
  write_long_run(folder + "/long_run.html");
  tl::Profiler().save_html_report(folder + "/empty.html");
  return 0;
} catch (const tl::Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
