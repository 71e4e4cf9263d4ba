#include "tinyml/model/decoder.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/sizes/open_sizes.hpp"
#include "core/variables/variable_data.hpp"
#include "model/decoding/growing_cache.hpp"
#include "model/end_names.hpp"
#include "model/model_runtime.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml {
namespace {

using NameList = std::vector<std::string>;

std::vector<CachedInput> cache_by_names(const NameList& inputs, const NameList& outputs) {
  constexpr std::string_view mark = "present";
  std::vector<CachedInput> cache;
  for (const std::string& output : outputs) {
    const std::size_t at = output.find(mark);
    if (at == std::string::npos) continue;
    for (const std::string_view past : {"past_key_values", "past"}) {
      std::string input = fmt::format("{}{}{}", output.substr(0, at), past, output.substr(at + mark.size()));
      if (std::ranges::find(inputs, input) != inputs.end()) cache.push_back({std::move(input), output});
    }
  }
  if (cache.empty()) {
    throw ValueError(
        "Decoder: no output with \"present\" in its name matches an input; give `cache` the pairs among the "
        "inputs {} and the outputs {}",
        fmt::join(inputs, ", "), fmt::join(outputs, ", "));
  }
  return cache;
}

}  // namespace

class detail::DecoderData {
 public:
  DecoderData(const Model& decoded, const DecoderOptions& options) : model(decoded) {
    const OpNetwork* const network = ModelRuntime::of(model).op_network;
    if (network == nullptr || network->needs_values())
      throw ValueError("Decoder: '{}' is no imported graph whose shapes follow from those of its inputs", model.name());
    if (options.capacity < 1 || options.batch < 1)
      throw ValueError("Decoder: expected a positive capacity and batch, got {} and {}", options.capacity,
                       options.batch);
    const NameList all_inputs = model.input_names();
    const NameList all_outputs = model.output_names();
    const TensorSpecs specs = model.input_specs();
    for (const CachedInput& pair : options.cache.empty() ? cache_by_names(all_inputs, all_outputs) : options.cache) {
      const std::size_t input = place_of_end("Decoder", "input", pair.input, all_inputs);
      if (is_cached(&Link::input, input)) throw ValueError("Decoder: two outputs feed the input '{}'", pair.input);
      add_link(input, place_of_end("Decoder", "output", pair.output, all_outputs), pair, specs[input], options);
    }
    std::ranges::sort(links_, {}, &Link::input);
    for (std::size_t i = 0; i < all_inputs.size(); ++i) {
      if (!is_cached(&Link::input, i)) input_names.push_back(all_inputs[i]);
    }
    for (std::size_t i = 0; i < all_outputs.size(); ++i) {
      if (!is_cached(&Link::output, i)) output_names.push_back(all_outputs[i]);
    }
    step = GraphFunction([this](TensorSpan x) { return trace_step(x); }, {.passes = ModelRuntime::of(model).passes()});
  }

  Model model;
  NameList input_names;
  NameList output_names;
  /// Its last input is [length, 0], and its last output the new length.
  GraphFunction step;
  std::int64_t length = 0;

 private:
  struct Link {
    std::size_t input = 0;
    std::size_t output = 0;
    std::string output_name;
    int axis = 0;
    Variable variable;
  };

  [[nodiscard]] bool is_cached(std::size_t Link::* end, std::size_t position) const {
    return std::ranges::find(links_, position, end) != links_.end();
  }

  void add_link(std::size_t input, std::size_t output, const CachedInput& names, const TensorSpec& spec,
                const DecoderOptions& options) {
    const Shape later = spec.shape.slice(1);
    if (std::ranges::count(later, open_dim) != 1 || (spec.shape[0] != open_dim && spec.shape[0] != options.batch)) {
      throw ValueError("Decoder: expected '{}' to have a batch of {}, and then one open axis for the positions, got {}",
                       names.input, options.batch, spec.shape);
    }
    const int axis = 1 + static_cast<int>(std::ranges::find(later, open_dim) - later.begin());
    const EagerScope eager;
    const Variable variable(zeros(spec.shape.with(0, options.batch).with(axis, options.capacity), spec.dtype),
                            {.name = names.input, .trainable = false});
    links_.push_back({input, output, names.output, axis, VariableAccess::as_state(variable)});
  }

  [[nodiscard]] Tensors trace_step(TensorSpan x) const {
    open_input_sizes(x);
    std::vector<GrowingCache> caches;
    Tensors inputs(x.begin(), x.end() - 1);
    for (const Link& link : links_) {
      caches.emplace_back(link.variable, link.axis, x[x.size() - 1].dim(0));
      inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(link.input), caches.back().past());
    }
    const GrowingCache::Offer offer(caches);
    const Tensors all = ModelRuntime::of(model).infer(inputs);
    const std::int64_t new_length = all[links_.front().output].dim(links_.front().axis);
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const Tensor& present = all[links_[i].output];
      if (caches[i].has_grown_into(present) && present.dim(links_[i].axis) == new_length) continue;
      throw ValueError(
          "Decoder: the output '{}' is not the input '{}' with this step's positions appended. If the model keeps only "
          "a window of them, pass its cache through `predict_all`",
          links_[i].output_name, links_[i].variable.name());
    }
    Tensors outputs;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!is_cached(&Link::output, i)) outputs.push_back(all[i]);
    }
    outputs.push_back(size_scalar(new_length));
    return outputs;
  }

  std::vector<Link> links_;
};

Decoder::Decoder(const Model& model, const DecoderOptions& options)
    : data_(std::make_unique<detail::DecoderData>(model, options)) {}
Decoder::Decoder(Decoder&& other) noexcept = default;
Decoder& Decoder::operator=(Decoder&& other) noexcept = default;
Decoder::~Decoder() = default;

detail::DecoderData& Decoder::data() const {
  if (data_ == nullptr) throw StateError("the Decoder was moved from");
  return *data_;
}

const std::vector<std::string>& Decoder::input_names() const { return data().input_names; }
const std::vector<std::string>& Decoder::output_names() const { return data().output_names; }
std::int64_t Decoder::length() const { return data().length; }

Tensors Decoder::run(TensorSpan inputs) {
  const detail::DispatchPhase dispatch;
  detail::DecoderData& own = data();
  if (inputs.size() != own.input_names.size()) {
    throw ValueError("Decoder: expected {} inputs ({}), got {}", own.input_names.size(),
                     fmt::join(own.input_names, ", "), inputs.size());
  }
  if (detail::modes().tracer != nullptr || detail::modes().tape != nullptr)
    throw StateError("Decoder: it cannot run inside a compiled function or under a tape");
  Tensors operands = inputs.to_vector();
  operands.push_back(zeros({own.length, 0}));
  Tensors outputs = TensorSpan(own.step.run(operands)).to_vector();
  own.length = outputs.back().item<std::int64_t>();
  outputs.pop_back();
  return outputs;
}

Tensor Decoder::next(const Tensor& tokens) {
  const detail::DispatchPhase dispatch;
  if (tokens.rank() != 2) throw ShapeError("Decoder: expected tokens [batch, count], got {}", tokens.shape());
  const std::int64_t end = length() + tokens.dim(1);
  Tensors inputs;
  int others = 0;
  for (const std::string& name : input_names()) {
    if (name == "attention_mask") {
      inputs.push_back(ones({tokens.dim(0), end}, DType::int64));
    } else if (name == "position_ids") {
      const Tensor positions = arange(static_cast<double>(length()), static_cast<double>(end), 1, DType::int64);
      inputs.push_back(broadcast_to(positions, tokens.shape()));
    } else {
      inputs.push_back(tokens);
      ++others;
    }
  }
  if (others != 1 || output_names().empty()) {
    throw ValueError("Decoder: `next` needs one input for the tokens and one output, but the inputs are {}; use `run`",
                     fmt::join(input_names(), ", "));
  }
  return run(inputs).front();
}

void Decoder::rewind(std::int64_t length) {
  if (length < 0 || length > data().length)
    throw IndexError("Decoder: cannot rewind to {} positions, as it holds {}", length, data().length);
  data().length = length;
}

}  // namespace tinyml
