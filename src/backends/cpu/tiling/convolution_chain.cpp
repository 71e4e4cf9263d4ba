#include "backends/cpu/tiling/convolution_chain.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "platform/clock.hpp"
#include "platform/processors.hpp"
#include "runtime/machine_model.hpp"

namespace tinyml::detail::cpu {
namespace {

class ChainFinder {
 public:
  explicit ChainFinder(Plan& plan)
      : plan_(plan), writer_(plan.buffers.size(), no_index), readers_(plan.buffers.size()) {
    for (std::size_t index = 0; index < plan.steps.size(); ++index) {
      for (const Plan::Place& input : plan.steps[index].inputs) readers_[input.buffer].push_back(index);
      for (const Plan::Place& output : plan.steps[index].outputs) writer_[output.buffer] = index;
    }
  }

  void run() {
    for (std::size_t index = 0; index < plan_.steps.size(); ++index) chain_around(index);
    std::erase_if(plan_.steps, [](const Plan::Step& step) { return step.op == nullptr; });
  }

 private:
  using Kind = ConvMethod::Kind;

  /// Of a forward convolution that runs on the given kind of kernel, with its filter ready for that.
  [[nodiscard]] std::optional<ConvShape> shape_of(std::size_t index, Kind kind) const {
    if (index == no_index) return std::nullopt;
    const Plan::Step& step = plan_.steps[index];
    const FusedConv* const conv = step.op == nullptr || step.prepares ? nullptr : step.op->as<FusedConv>();
    if (conv == nullptr || conv->product.result != Convolution::Result::output ||
        (kind == Kind::direct && !conv->fusion.packed_shape))
      return std::nullopt;
    const ConvMethod method =
        conv_method(conv->product, conv->fusion, std::array{step.inputs[0].view.spec, step.inputs[1].view.spec});
    return method.kind == kind ? std::optional(method.shape) : std::nullopt;
  }

  /// The step that takes the whole output of this one as its images, if nothing else needs it.
  [[nodiscard]] std::size_t sole_reader(std::size_t index) const {
    const Plan::Place& output = plan_.steps[index].outputs.front();
    const std::vector<std::size_t>& readers = readers_[output.buffer];
    if (plan_.buffers[output.buffer].kind != Plan::Buffer::Kind::arena || readers.size() != 1) return no_index;
    const Plan::Step& reader = plan_.steps[readers.front()];
    const bool whole = reader.op != nullptr && reader.inputs[0].buffer == output.buffer &&
                       reader.inputs[0].view.spec == output.view.spec;
    return whole ? readers.front() : no_index;
  }

  /// Each band fetches the filters again, and each thread makes again the lines that it shares with the one before.
  [[nodiscard]] bool gains(const ConvShape& centre) const {
    constexpr std::int64_t least_thread_lines = 8;
    const std::int64_t image_bytes =
        (centre.input_pixels() + centre.output_pixels()) * centre.channels * size_of(DType::float32);
    return kernels::ConvChain::can_centre(centre) && image_bytes > cache_bytes_ && centre.axes[1].output > 1 &&
           centre.batch * centre.axes[1].output >= least_thread_lines * plan_.workers.count();
  }
  [[nodiscard]] bool stays_cached(const ConvShape& neighbour) const {
    return neighbour.filter_size() * size_of(DType::float32) <= cache_bytes_ / machine::chain_filter_divisor;
  }

  void chain_around(std::size_t index) {
    const std::optional<ConvShape> centre = shape_of(index, Kind::depthwise);
    if (!centre || !gains(*centre)) return;
    const std::size_t before = writer_[plan_.steps[index].inputs[0].buffer];
    const std::size_t after = sole_reader(index);
    std::optional<ConvShape> leader = shape_of(before, Kind::direct);
    std::optional<ConvShape> follower = shape_of(after, Kind::direct);
    if (leader && !(sole_reader(before) == index && kernels::ConvChain::can_lead(*leader) && stays_cached(*leader)))
      leader.reset();
    if (follower && !(kernels::ConvChain::can_follow(*follower) && stays_cached(*follower))) follower.reset();
    if (!leader && !follower) return;

    ConvolutionChain chain{{},
                           kernels::ConvChain(leader, *centre, follower, cache_bytes_ / machine::chain_lines_divisor)};
    Plan::Step joined;
    if (leader) absorb(before, *leader, chain, joined);
    absorb(index, *centre, chain, joined);
    if (follower) absorb(after, *follower, chain, joined);
    Plan::Part& last = joined.parts.back();
    last.scratch_bytes = chain.kernel.scratch_bytes(plan_.workers);
    last.output_bytes = joined.outputs.front().view.spec.bytes();
    for (std::size_t i = 0; i + 1 < joined.parts.size(); ++i) {
      joined.parts[i].scratch_bytes = chain.kernel.output_bytes(i) * plan_.workers.count();
      last.scratch_bytes -= joined.parts[i].scratch_bytes;
    }
    joined.op = OpAdapter<ConvolutionChain>(std::move(chain)).clone();
    joined.kernel = choose_chain(*joined.op->as<ConvolutionChain>(), {}, plan_.workers);
    joined.scratch = plan_.buffers.size();
    plan_.buffers.push_back({.spec = {DType::uint8, {joined.kernel.scratch_bytes}}});
    plan_.steps[follower ? after : index] = std::move(joined);
  }

  void absorb(std::size_t index, const ConvShape& shape, ConvolutionChain& chain, Plan::Step& joined) {
    const Plan::Step step = std::exchange(plan_.steps[index], {});
    if (joined.inputs.empty()) joined.inputs.push_back(step.inputs.front());
    chain.stages.push_back({step.op->as<FusedConv>()->fusion, joined.inputs.size()});
    joined.parts.push_back({.node = step.node, .kernel = step.kernel.label()});
    chain.output_shape = step.outputs.front().view.shape();
    chain.image_float_ops += 2 * shape.output_pixels() * shape.filter_size();
    joined.inputs.insert(joined.inputs.end(), step.inputs.begin() + 1, step.inputs.end());
    joined.outputs = step.outputs;
    joined.node = step.node;
  }

  Plan& plan_;
  std::int64_t cache_bytes_ = level2_cache_bytes();
  std::vector<std::size_t> writer_;                ///< For each buffer, a step.
  std::vector<std::vector<std::size_t>> readers_;  ///< With an entry for each input slot.
};

}  // namespace

AxisRules ConvolutionChain::axis_rules(SpecSpan /*inputs*/) const {
  AxisRule rule{.input_axes = {0}, .output_axes = {0}, .runs_in_parts = true};
  for (const Stage& stage : stages) {
    rule.input_axes.push_back(AxisRule::none);
    stage.fusion.add_batch_axes(rule);
  }
  return {rule};
}

Kernel choose_chain(const ConvolutionChain& chain, SpecSpan /*inputs*/, Workers workers) {
  const auto run = [&chain](const KernelCall& call, StepContext& context) {
    std::array<kernels::ConvChain::Operands, kernels::ConvChain::most_stages> operands;
    for (std::size_t i = 0; i < chain.stages.size(); ++i) {
      const KernelCall own{.inputs = call.inputs.subspan(chain.stages[i].filter_input - 1)};
      operands[i] = {own.input(1).data<float>(), chain.stages[i].fusion.bind(own)};
    }
    const std::span times = context.part_ticks;
    const std::span inner = times.first(times.empty() ? 0 : times.size() - 1);
    const std::uint64_t start = times.empty() ? 0 : read_ticks();
    chain.kernel.run(call.input().shape()[0], call.input().data<float>(), {operands.data(), chain.stages.size()},
                     call.output().data<float>(), call.scratch, call.workers, inner);
    if (!times.empty()) times.back() = read_ticks() - std::accumulate(inner.begin(), inner.end(), start);
  };
  return {.name = "conv_chain",
          .scratch_bytes = chain.kernel.scratch_bytes(workers),
          .run = run,
          .method = "in a chain of convolutions"};
}

void chain_convolutions(Plan& plan) { ChainFinder(plan).run(); }

}  // namespace tinyml::detail::cpu
