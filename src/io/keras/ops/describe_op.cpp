// Writes a raw op of a functional model as an op layer of Keras 3 or a TFOpLambda of Keras 2.
#include <algorithm>
#include <array>
#include <utility>

#include "io/keras/describe.hpp"
#include "io/keras/ops/op_arguments.hpp"
#include "io/onnx/half_floats.hpp"
#include "io/onnx/schema.hpp"
#include "ops/elementwise/elementwise_op.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail::keras {
namespace {

// What Keras 3 and TensorFlow call one function.
struct OpNames {
  std::string_view ours;
  std::string_view keras;  // "module.Class", under keras.src.ops.
  std::string_view tensorflow;
};

constexpr auto reduction_ops = std::to_array<OpNames>({
    {"Sum", "numpy.Sum", "math.reduce_sum"},
    {"Mean", "numpy.Mean", "math.reduce_mean"},
    {"Prod", "numpy.Prod", "math.reduce_prod"},
    {"Max", "numpy.Max", "math.reduce_max"},
    {"Min", "numpy.Min", "math.reduce_min"},
    {"Any", "numpy.Any", "math.reduce_any"},
    {"All", "numpy.All", "math.reduce_all"},
});

// An argument after the first. Keras 3 gives it to the op's constructor, or to its call if it has no name there.
struct OpOption {
  std::string_view keras;
  std::string_view tensorflow;  // Empty if only Keras 3 has it.
  Config value;
};

class OpWriter {
 public:
  OpWriter(const Topology::Node& node, const std::vector<Config>& operands, TensorSpecs specs, const Dialect& dialect)
      : node_(node),
        row_(element_row_of(*node.op)),
        attributes_(node.op->attributes()),
        operands_(operands),
        specs_(std::move(specs)),
        keras2_(dialect.major < 3),
        name_(node.name),
        result_(node.outputs[0]) {}

  std::vector<Config> write() {
    const DType wanted = result_.dtype;
    prepare_operands();
    if (result_.dtype != wanted) name_ += "_uncast";
    if (!write_arithmetic() && !write_activation() && !write_reduction() && !write_view() && !write_copy()) {
      throw ValueError("Keras has no op layer for it; call it inside a layer of your own");
    }
    if (result_.dtype != wanted) {
      const Config uncast = reference_with_spec({std::exchange(name_, node_.name)}, result_);
      emit("core.Cast", "cast", uncast, {{"dtype", "dtype", wanted}});
    }
    return std::move(entries_);
  }

 private:
  [[nodiscard]] bool is(std::string_view names) const {
    return node_.op->is_builtin() && is_among(node_.op->name(), names);
  }
  [[nodiscard]] const Config& attribute(std::string_view key) const { return attributes_.at(key); }
  [[nodiscard]] int rank() const { return specs_[0].rank(); }

  // Gives the operands dtypes in which Keras computes as we do, and `result_` the dtype that Keras then has.
  void prepare_operands() {
    if (is("IsNan IsInf IsFinite") && !is_floating(specs_[0].dtype)) throw ValueError("Keras has it for reals only");
    if (is("Any All")) convert_operand(0, DType::boolean);
    // TensorFlow lacks most arithmetic on bytes and bools, and its sums of them are not widened.
    const std::size_t first = is("Select") ? 1 : 0;
    const DType dtype = specs_[first].dtype;
    const bool is_wide = size_of(dtype) == 8;
    const bool is_small = dtype == DType::uint8 || (dtype == DType::boolean && !is("Equal NotEqual Select"));
    const bool is_arithmetic = row_ != nullptr ? row_->takes != ElementRow::Takes::booleans && !is("Cast")
                                               : is("MatMul BatchMatMul Sum Prod Max Min ArgMax ArgMin Cumsum");
    if (is_small && is_arithmetic) {
      for (std::size_t i = first; i < operands_.size(); ++i) convert_operand(i, DType::int32);
      if (row_ == nullptr || row_->gives != ElementRow::Gives::truths) result_.dtype = DType::int32;
    }
    if (keras2_ && is_wide && operands_.size() == first + 2 && !is_reference(operands_[first]) &&
        is_reference(operands_[first + 1]) && !is("Concat Gather Embedding"))
      spread_constant(first);
    // Python's numbers have no dtype but for that of a tensor beside them.
    const bool takes_constants = (is("Select") && !is_reference(operands_[1]) && !is_reference(operands_[2])) ||
                                 (keras2_ && is("Gather Embedding") && !is_reference(operands_[0]));
    if (takes_constants && result_.dtype != DType::boolean)
      result_.dtype = is_floating(result_.dtype) ? DType::float32 : DType::int32;
    for (std::size_t i = 0; i < operands_.size() && !keras2_; ++i) {
      const bool is_double = operands_[i].is_number() && specs_[i].dtype == DType::float64 && !is("LeakyRelu Elu");
      if (!operands_[i].is_list() && !is_double) continue;
      const Config array = Config::object({{"value", operands_[i]}, {"dtype", specs_[i].dtype}});
      operands_[i] = Config::object({{"class_name", "__numpy__"}, {"config", array}});
    }
  }

  // TensorFlow takes a constant that comes first for 32 bits, and then finds that the tensor after it does not fit.
  void spread_constant(std::size_t i) {
    if (is("MatMul BatchMatMul")) throw ValueError("Keras 2 has no constant of 64 bits on its left side");
    const Config ones = step("_ones", specs_[i + 1], "", "ones_like", operands_[i + 1]);
    operands_[i] =
        step("_constant", {specs_[i].dtype, result_.shape}, "", "math.multiply", ones, {{"", "y", operands_[i]}});
  }

  void convert_operand(std::size_t i, DType dtype) {
    if (std::exchange(specs_[i].dtype, dtype) == dtype) return;
    if (is_reference(operands_[i])) {
      operands_[i] = step(fmt::format("_operand_{}", i), specs_[i], "core.Cast", "cast", operands_[i],
                          {{"dtype", "dtype", dtype}});
      return;
    }
    operands_[i] = rewritten(operands_[i], [](Config& value) {
      if (value.kind() == Config::Kind::boolean) value = value.as_bool() ? 1 : 0;
      return false;
    });
  }

  // An op on the way to the result.
  Config step(std::string_view suffix, const TensorSpec& spec, std::string_view keras, std::string_view tensorflow,
              const Config& first, const std::vector<OpOption>& options = {}) {
    emit(keras, tensorflow, first, options, suffix);
    return reference_with_spec({name_ + std::string(suffix)}, spec);
  }

  bool emit(std::string_view keras, std::string_view tensorflow, const Config& first,
            const std::vector<OpOption>& options = {}, std::string_view suffix = {}) {
    if (keras2_ && tensorflow.empty()) throw ValueError("Keras 2 has no op layer for it");
    const std::string name = name_ + std::string(suffix);
    Config config = Config::object({{"name", name}});
    Config args = Config::list({first});
    Config kwargs = Config::object();
    for (const OpOption& option : options) {
      if (keras2_) {
        if (!option.tensorflow.empty()) kwargs.set(option.tensorflow, option.value);
      } else if (option.keras.empty()) {
        args.as_list().push_back(option.value);
      } else {
        config.set(option.keras, option.value);
      }
    }
    Config entry;
    if (keras2_) {
      config.set("trainable", true).set("dtype", "float32").set("function", tensorflow);
      entry = Config::object(
          {{"class_name", tensorflow.ends_with("getitem") ? "SlicingOpLambda" : "TFOpLambda"}, {"config", config}});
    } else {
      const std::string_view kind = keras.substr(keras.find('.') + 1);
      entry = object_config(fmt::format("keras.src.ops.{}", keras.substr(0, keras.find('.'))), kind, config);
      entry.set("registered_name", kind);
    }
    const Config call = Config::object({{"args", args}, {"kwargs", kwargs}});
    entries_.push_back(entry.set("name", name).set("op", true).set("inbound_nodes", Config::list({call})));
    return true;
  }

  bool emit_on_input(std::string_view keras, std::string_view tensorflow, const std::vector<OpOption>& options) {
    return emit(keras, tensorflow, operands_[0], options);
  }

  [[nodiscard]] Config only_axis() const {
    const std::vector<Config>& axes = attribute("axes").as_list();
    if (axes.size() != 1 && rank() != 1) throw ValueError("Keras has it for one axis only");
    return axes.empty() ? Config(0) : axes.front();
  }

  // Null stands for all.
  [[nodiscard]] Config axes_or_all() const {
    return attribute("axes").as_list().empty() ? Config() : attribute("axes");
  }

  // Our cast of reals saturates, and TensorFlow's wraps around.
  bool write_cast() {
    Config x = operands_[0];
    if (is_floating(specs_[0].dtype) && result_.dtype == DType::uint8) {
      x = step("_clipped", specs_[0], "numpy.Clip", "clip_by_value", x,
               {{"x_min", "clip_value_min", 0.0}, {"x_max", "clip_value_max", 255.0}});
    }
    return emit("core.Cast", "cast", x, {{"dtype", "dtype", attribute("dtype")}});
  }

  // Keras 3 takes a second term with one long axis for a bias, and may then add it along another axis.
  [[nodiscard]] bool is_mistaken_for_bias() const {
    if (keras2_ || !is("Add")) return false;
    const Shape& term = specs_[1].shape;
    const Shape& first = specs_[0].shape;
    const auto long_axes = std::ranges::count_if(term, [](std::int64_t size) { return size > 1; });
    if (rank() < 2 || long_axes > 1 || term == first) return false;
    if (long_axes == 1 && term.back() > 1 && term.rank() <= rank() && term.back() == first.back()) return false;
    // Keras looks at the sizes of each call, in which an open one may be anything.
    if (!term.is_concrete()) return true;
    const auto may_match = [&](std::int64_t size) { return size == open_dim || size == term.elements(); };
    return long_axes == 1 && (may_match(first[1]) || may_match(first.back()));
  }

  bool write_sum_as_difference() {
    if (is_reference(operands_[1]))
      return emit_on_input("numpy.Subtract", "",
                           {{"", "", step("_negated", specs_[1], "numpy.Negative", "", operands_[1])}});
    const Config negated = rewritten(operands_[1], [](Config& value) {
      if (value.is_number())
        value = value.kind() == Config::Kind::real ? Config(-value.as_real()) : Config(-value.as_integer());
      return false;
    });
    return emit_on_input("numpy.Subtract", "", {{"", "", negated}});
  }

  bool write_arithmetic() {
    if (is_mistaken_for_bias()) return write_sum_as_difference();
    if (is("FloorDiv") && is_floating(result_.dtype)) return false;
    // TensorFlow's truediv takes a Python number for float32.
    if (is("Div") && result_.dtype == DType::float64)
      return emit_on_input("numpy.TrueDivide", "realdiv", {{"", "y", operands_[1]}});
    if (row_ != nullptr && !(keras2_ ? row_->names.keras2 : row_->names.keras3).empty()) {
      std::vector<OpOption> second;
      if (operands_.size() == 2) second.push_back({"", is("Atan2") ? "x" : "y", operands_[1]});
      return emit_on_input(row_->names.keras3, row_->names.keras2, second);
    }
    if (is("StopGradient")) return emit_on_input("core.StopGradient", "stop_gradient", {});
    if (is("MatMul BatchMatMul")) return emit_on_input("numpy.Matmul", "linalg.matmul", {{"", "b", operands_[1]}});
    if (is("Select")) return emit_on_input("numpy.Where", "where", {{"", "x", operands_[1]}, {"", "y", operands_[2]}});
    if (is("Cast")) return write_cast();
    if (!is(onnx::half_rounding_name)) return false;
    const OpOption narrow{"dtype", "dtype", attribute("to") == onnx::float16_type ? "float16" : "bfloat16"};
    return emit("core.Cast", "cast", step("_narrow", result_, "core.Cast", "cast", operands_[0], {narrow}),
                {{"dtype", "dtype", "float32"}});
  }

  bool write_activation() {
    if (is("LeakyRelu Elu") && !operands_[1].is_number()) return false;
    if (is("LeakyRelu"))
      return emit_on_input("nn.LeakyRelu", "nn.leaky_relu", {{"negative_slope", "alpha", operands_[1].as_real()}});
    if (is("Gelu")) return emit_on_input("nn.Gelu", "nn.gelu", {{"approximate", "approximate", false}});
    if (is("Elu") && keras2_ && operands_[1] != 1) return false;
    if (is("Elu")) return emit_on_input("nn.Elu", "nn.elu", {{"alpha", "", operands_[1].as_real()}});
    if (!is("Softmax LogSoftmax") || attribute("axes") != 1) return false;
    if (is("Softmax")) return emit_on_input("nn.Softmax", "nn.softmax", {{"axis", "axis", -1}});
    return emit_on_input("nn.LogSoftmax", "nn.log_softmax", {{"axis", "axis", -1}});
  }

  bool write_reduction() {
    for (const OpNames& op : reduction_ops) {
      if (is(op.ours))
        return emit_on_input(op.keras, op.tensorflow,
                             {{"axis", "axis", axes_or_all()}, {"keepdims", "keepdims", attribute("keepdims")}});
    }
    if (is("Cumsum")) {
      if (!keras2_ && (attribute("exclusive") == true || attribute("reverse") == true)) return false;
      std::vector<OpOption> options{{"axis", "axis", attribute("axis")}};
      for (const std::string_view key : {"exclusive", "reverse"}) {
        if (attribute(key) == true) options.push_back({"", key, true});
      }
      return emit_on_input("numpy.Cumsum", "math.cumsum", options);
    }
    if (!is("ArgMax ArgMin")) return false;
    if (!keras2_)
      return emit_on_input(
          is("ArgMax") ? "numpy.Argmax" : "numpy.Argmin", "",
          {{"axis", "", axes_or_all().is_null() ? Config() : only_axis()}, {"keepdims", "", attribute("keepdims")}});
    return attribute("keepdims") == false && emit_on_input("", is("ArgMax") ? "math.argmax" : "math.argmin",
                                                           {{"", "axis", only_axis()}, {"", "output_type", "int32"}});
  }

  [[nodiscard]] Config python_slice(const Config& range = {}) const {
    Config bounds = range;
    if (range.is_null()) bounds = Config::object({{"start", {}}, {"stop", {}}, {"step", {}}});
    if (keras2_) return bounds;
    return Config::object({{"class_name", "__slice__"}, {"config", bounds}});
  }

  bool write_view() {
    if (is("Reshape Flatten Unflatten")) {
      const Shape shape = is("Reshape") ? attribute("shape").as_shape() : node_.outputs[0].shape;
      if (std::count(shape.begin(), shape.end(), open_dim) > 1) throw ValueError("Keras cannot reshape to {}", shape);
      return emit_on_input("numpy.Reshape", "reshape", {{"newshape", "shape", shape}});
    }
    // Keras 3 squeezes no axis of open size, and takes even one entry of such an axis for open.
    if (is("Squeeze") && (keras2_ || attribute("axes").as_list().empty()))
      return emit_on_input("numpy.Squeeze", "squeeze", {{"axis", "axis", axes_or_all()}});
    if (is("Transpose")) {
      Config order = attribute("permutation");
      if (order.as_list().empty()) order = Config();
      return emit_on_input("numpy.Transpose", "transpose", {{"axes", "perm", order}});
    }
    if (is("BroadcastTo") && node_.outputs[0].shape.is_concrete()) {
      return emit_on_input("numpy.BroadcastTo", "broadcast_to", {{"shape", "shape", node_.outputs[0].shape}});
    }
    if (!is("StridedSlice SliceEntry ExpandDims Reverse Squeeze")) return false;
    // These are all Python's indexing.
    const int axes = is("ExpandDims") ? node_.outputs[0].rank() : rank();
    std::vector<Config> key(static_cast<std::size_t>(axes), python_slice());
    const auto at = [&](const Config& axis) -> Config& {
      return key[static_cast<std::size_t>(normalize_axis("axis", axis.as_integer(), axes))];
    };
    if (is("StridedSlice")) {
      for (std::size_t i = 0; i < attribute("slices").as_list().size(); ++i)
        key[i] = python_slice(attribute("slices").as_list()[i]);
    } else if (is("SliceEntry")) {
      at(attribute("axis")) = attribute("index");
    } else {
      Config entry = is("Squeeze") ? Config(0) : Config();
      if (is("Reverse")) entry = python_slice(Config::object({{"start", {}}, {"stop", {}}, {"step", -1}}));
      if (attribute("axes").as_list().empty() && is("Reverse")) std::fill(key.begin(), key.end(), entry);
      for (const Config& axis : attribute("axes").as_list()) at(axis) = entry;
    }
    return emit_on_input("numpy.GetItem", "__operators__.getitem", {{"", "slice_spec", key}});
  }

  bool write_split() {
    const OpOption axis{"axis", "axis", attribute("axis")};
    Config cuts = attribute("indices").as_list().empty() ? Config(node_.outputs.size()) : attribute("indices");
    if (cuts.is_list()) {
      // Keras 3 takes the ends of the parts, but none that count from the end, and TensorFlow takes their sizes.
      cuts = Config::list();
      std::int64_t end = 0;
      for (const TensorSpec& part : node_.outputs) {
        const std::int64_t size = part.shape.at(static_cast<int>(axis.value.as_integer()));
        if (size == open_dim && !keras2_) throw ValueError("Keras 3 cannot cut an axis of open size at indices");
        cuts.as_list().emplace_back(keras2_ ? size : end += size);
      }
      if (!keras2_) cuts.as_list().pop_back();
    }
    return emit_on_input("numpy.Split", "split", {{"indices_or_sections", "num_or_size_splits", cuts}, axis});
  }

  bool write_pad() {
    const std::string mode = attribute("mode").as_string();
    if (!is_among(mode, "constant reflect symmetric")) throw ValueError("Keras has no padding mode '{}'", mode);
    const Shape before = attribute("before").as_shape();
    const Shape after = attribute("after").as_shape();
    std::vector<Config> widths;
    for (int axis = 0; axis < rank(); ++axis) widths.push_back(Config::list({before.at(axis), after.at(axis)}));
    std::vector<OpOption> options{{"pad_width", "paddings", widths}, {"mode", "", mode}};
    if (mode == "constant")
      options.push_back(
          {"", "constant_values", numbers_of(full({}, attribute("constant_values").as_real(), result_.dtype))});
    if (keras2_ && mode != "constant") options.push_back({"", "mode", mode == "reflect" ? "REFLECT" : "SYMMETRIC"});
    return emit_on_input("numpy.Pad", "pad", options);
  }

  // TensorFlow wants a count for each axis.
  bool write_tile() {
    std::vector<Config> repeats = attribute("repeats").as_list();
    if (std::ssize(repeats) < rank())
      repeats.insert(repeats.begin(), static_cast<std::size_t>(rank()) - repeats.size(), 1);
    if (keras2_ && std::ssize(repeats) > rank()) throw ValueError("Keras 2 cannot tile along new axes");
    return emit_on_input("numpy.Tile", "tile", {{"repeats", "multiples", repeats}});
  }

  // TensorFlow takes no bytes for indices, and its gather none that count from the end.
  bool write_gather() {
    if (specs_[1].dtype == DType::uint8) {
      convert_operand(1, DType::int32);
    } else if (keras2_ && is("Gather")) {
      operands_[1] = indices_from_start();
    }
    return emit_on_input("numpy.Take", "gather", {{"", "indices", operands_[1]}, {"axis", "axis", attribute("axis")}});
  }

  Config indices_from_start() {
    constexpr std::string_view suffix = "_from_start";
    const Config& indices = operands_[1];
    const std::int64_t size = specs_[0].shape.at(static_cast<int>(attribute("axis").as_integer()));
    if (!is_reference(indices)) {
      return rewritten(indices, [&](Config& value) {
        if (!value.is_number() || value.as_integer() >= 0) return false;
        if (size == open_dim) throw ValueError("Keras 2 cannot count from the end of an axis of open size");
        value = value.as_integer() + size;
        return true;
      });
    }
    // A model that was read from such a file has this step already.
    if (size == open_dim || Reference::from_config(indices).layer == name_ + std::string(suffix)) return indices;
    return step(suffix, specs_[1], "", "math.floormod", indices, {{"", "y", size}});
  }

  bool write_one_hot() {
    // Keras 3 knows the last axis only as -1.
    const Config axis = attribute("axis") == rank() ? Config(-1) : attribute("axis");
    std::vector<OpOption> options{{"num_classes", "depth", attribute("num_classes")},
                                  {"axis", "axis", axis},
                                  {"dtype", "dtype", attribute("dtype")}};
    if (keras2_ && result_.dtype == DType::boolean)
      options.insert(options.end(), {{"", "on_value", true}, {"", "off_value", false}});
    return emit_on_input("nn.OneHot", "one_hot", options);
  }

  bool write_copy() {
    if (is("Split")) return write_split();
    if (is("Pad MirrorPad")) return write_pad();
    const auto axis = [&] { return OpOption{"axis", "axis", attribute("axis")}; };
    if (is("Concat")) return emit("numpy.Concatenate", "concat", operands_, {axis()});
    if (is("Tile")) return write_tile();
    if (is("Repeat"))
      return emit_on_input("numpy.Repeat", "repeat", {{"repeats", "repeats", attribute("repeats")}, axis()});
    if (is("Roll") && attribute("axes").as_list().size() == 1) {
      return emit_on_input("numpy.Roll", "roll",
                           {{"shift", "shift", attribute("shift")}, {"axis", "axis", only_axis()}});
    }
    if (is("Roll") && attribute("axes").as_list().empty())
      return emit_on_input("numpy.Roll", "", {{"shift", "", attribute("shift")}});
    if (is("Tril Triu"))
      return emit_on_input(is("Tril") ? "numpy.Tril" : "numpy.Triu", "", {{"k", "", attribute("k")}});
    if (is("Gather Embedding")) return write_gather();
    if (is("GatherElements")) return emit_on_input("numpy.TakeAlongAxis", "", {{"", "", operands_[1]}, axis()});
    return is("OneHot") && write_one_hot();
  }

  const Topology::Node& node_;
  const ElementRow* row_;  // Null unless the op is an elementwise function.
  Config attributes_;
  std::vector<Config> operands_;
  TensorSpecs specs_;
  bool keras2_;
  std::string name_;   // Of the op that is being written.
  TensorSpec result_;  // Its first result in Keras.
  std::vector<Config> entries_;
};

}  // namespace

std::vector<Config> describe_known_op(const Topology::Node& node, const std::vector<Config>& operands,
                                      const TensorSpecs& specs, const Dialect& dialect) {
  return OpWriter(node, operands, specs, dialect).write();
}

}  // namespace tinyml::detail::keras
