#include "io/keras/kept/lambda_layers.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/keras/kept/kept_layer.hpp"

namespace tinyml::detail::keras {
namespace {

bool is_saved_shape(const Config& value) {
  const auto is_size = [](const Config& size) { return size.is_null() || size.is_number(); };
  return value.is_list() && std::ranges::all_of(value.as_list(), is_size);
}

// The shapes that the option `output_shape` gives, with the batch axis that it leaves out. None if it is a function.
std::vector<Config> declared_shapes(const Config& config) {
  const Config& declared = value_of(config, "output_shape");
  if (!declared.is_list() || is_among(text_of(config, "output_shape_type"), "lambda function")) return {};
  std::vector<Config> shapes = is_saved_shape(declared) ? std::vector<Config>{declared} : declared.as_list();
  if (!std::ranges::all_of(shapes, is_saved_shape)) return {};
  for (Config& shape : shapes) shape.as_list().insert(shape.as_list().begin(), Config());
  return shapes;
}

class LambdaLayer final : public KeptLayer {
 public:
  struct Options {
    Config entry{};
    int major = 3;
    LambdaCall call{};
    LambdaCall mask{};
  };

  explicit LambdaLayer(const Options& options)
      : KeptLayer(options.entry, options.major),
        call_(options.call),
        mask_(options.mask),
        shapes_(declared_shapes(options.entry.at("config"))) {}

  Config describe(const Dialect& dialect, const Warn& warn) const override {
    Config entry = KeptLayer::describe(dialect, warn);
    warn(fmt::format("layer '{}' is saved with its Python code, so loading it needs the C++ function again", name()));
    return entry;
  }

 private:
  // As in Keras, an output that has a mask already, because it is an input or a layer's result, keeps it.
  Tensors call_all(TensorSpan inputs, const CallContext& context) const override {
    Tensors outputs = call_(inputs, context);
    if (outputs.empty() || !std::ranges::all_of(outputs, &Tensor::defined))
      throw ValueError("the function that replaces it returned no tensor");
    if (!shapes_.empty() && shapes_.size() != outputs.size()) {
      throw ShapeError("the file has {} outputs for layer '{}', but the function that replaces it gives {}",
                       shapes_.size(), name(), outputs.size());
    }
    for (std::size_t i = 0; i < shapes_.size(); ++i) require_saved_shape(name(), outputs[i].shape(), shapes_[i]);
    if (!mask_) return outputs;
    const Tensors masks = mask_(inputs, context);
    if (masks.size() != outputs.size())
      throw ValueError("expected a mask for each of its {} outputs, got {}", outputs.size(), masks.size());
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (masks[i].defined() && masks[i].dtype() != DType::boolean)
        throw TypeError("expected a boolean mask, got {}", masks[i].spec());
      if (!mask_of(outputs[i]).defined()) outputs[i] = with_mask(outputs[i], masks[i]);
    }
    return outputs;
  }

  LambdaCall call_;
  LambdaCall mask_;
  std::vector<Config> shapes_;
};

std::string call_that_replaces(const Config& entry, const std::string& name) {
  const Config& nodes = value_of(entry, "inbound_nodes");
  const bool several = nodes.is_list() && !nodes.as_list().empty() &&
                       references_in(value_of(nodes.as_list().front(), "args")).size() > 1;
  const std::string_view parameter = several ? "TensorSpan x" : "const Tensor& x";
  std::string function = fmt::format("[]({}) {{ return ...; }}", parameter);
  if (!value_of(entry.at("config"), "mask").is_null())
    function = fmt::format("{{{}, []({}) {{ return mask_of(...); }}}}", function, parameter);
  return fmt::format("load_model(path, {{.lambdas = {{{{\"{}\", {}}}}}}})", name, function);
}

}  // namespace

bool LambdaLayers::has_function_for(const Config& entry, const std::string& path) const {
  return functions_.contains(path) || functions_.contains(text_of(entry, "name"));
}

LayerHandle LambdaLayers::make(const Config& entry, const std::string& path, const Dialect& dialect) {
  paths_.insert(path);
  const Config& config = entry.at("config");
  const auto found = functions_.find(functions_.contains(path) ? path : text_of(entry, "name"));
  if (found == functions_.end()) {
    throw ValueError("it holds Python code, which is never run; replace it with {}", call_that_replaces(entry, path));
  }
  const auto& [name, function] = *found;
  const Config code = Config::list({value_of(config, "function"), value_of(config, "arguments")});
  if (replaced_code_.emplace(name, code).first->second != code) {
    throw ValueError("another Lambda layer has its name but other code; replace those inside models by path, as in {}",
                     call_that_replaces(entry, path == name ? "model/" + name : path));
  }
  if (const bool has_mask = !value_of(config, "mask").is_null(); has_mask != static_cast<bool>(function.mask({}))) {
    throw ValueError("it has {} function for its mask; replace it with {}", has_mask ? "a second" : "no",
                     call_that_replaces(entry, name));
  }
  LambdaLayer::Options options{entry, dialect.major, function.call({}), function.mask({})};
  options.entry.erase("inbound_nodes");
  return tinyml::make<LambdaLayer>(options);
}

void LambdaLayers::require_all_used() const {
  std::vector<std::string_view> unused;
  for (const auto& [name, function] : functions_) {
    if (!replaced_code_.contains(name)) unused.push_back(name);
  }
  if (unused.empty()) return;
  throw ValueError(
      "`lambdas` names '{}', but the model has {}", fmt::join(unused, "', '"),
      paths_.empty() ? "no Lambda layer" : fmt::format("the Lambda layers '{}'", fmt::join(paths_, "', '")));
}

bool holds_lambda(const LayerHandle& layer) {
  const auto is_lambda = [](const LayerHandle& each) { return each.is<Handle<LambdaLayer>>(); };
  return is_lambda(layer) || std::ranges::any_of(layer->nested_layers(), is_lambda);
}

void require_saved_shape(std::string_view layer, const Shape& result, const Config& saved) {
  if (!is_saved_shape(saved)) return;
  const Shape expected = saved.as_shape();
  bool fits = expected.rank() == result.rank();
  for (int axis = 1; fits && axis < result.rank(); ++axis)
    fits = result[axis] == expected[axis] || result[axis] == open_dim || expected[axis] == open_dim;
  if (fits) return;
  throw ShapeError("the file has the shape {} for the result of layer '{}', but the function in `lambdas` gives {}",
                   expected, layer, result.empty() ? result : result.with(0, open_dim));
}

}  // namespace tinyml::detail::keras
