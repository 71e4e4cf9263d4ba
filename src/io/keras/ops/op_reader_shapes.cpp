// Reads the saved ops that index, reshape, pad, roll and split.
#include <algorithm>
#include <cmath>

#include "io/keras/ops/op_reader.hpp"
#include "io/keras/ops/open_rows.hpp"
#include "io/keras/saved_form.hpp"
#include "platform/checked_math.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/compare.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::keras {
namespace {

// One entry between Python's square brackets.
struct Subscript {
  enum class Kind : std::uint8_t { range, index, new_axis, ellipsis };
  Kind kind = Kind::range;
  Slice range{};  // An index is its start.
};

std::optional<std::int64_t> bound_of(const Config& value) {
  return value.is_null() ? std::nullopt : std::optional(value.as_integer());
}

Subscript subscript_of(const Config& value) {
  if (value.is_null()) return {Subscript::Kind::new_axis};
  if (!value.is_object()) return {Subscript::Kind::index, {value.as_integer()}};
  if (text_of(value, "class_name") == "__ellipsis__") return {Subscript::Kind::ellipsis};
  if (value.find("tensor") != nullptr) throw ValueError("indexing by a tensor is not supported");
  const Config& range = value.find("config") != nullptr ? value.at("config") : value;
  return {Subscript::Kind::range,
          {bound_of(range.at("start")), bound_of(range.at("stop")), bound_of(range.at("step")).value_or(1)}};
}

Tensor subscripted(const Tensor& x, const std::vector<Subscript>& subscripts, const CallSite& site) {
  const auto takes_axis = [](const Subscript& each) { return each.kind <= Subscript::Kind::index; };
  const auto taken = static_cast<int>(std::count_if(subscripts.begin(), subscripts.end(), takes_axis));
  if (taken > x.rank()) throw ShapeError("{} indices are too many for shape {}", taken, x.shape());
  std::vector<Slice> slices;
  Axes dropped;
  Axes added;
  const auto next_axis = [&] { return static_cast<std::int64_t>(slices.size()); };
  for (const Subscript& each : subscripts) {
    if (each.kind == Subscript::Kind::new_axis) {
      added.push_back(next_axis() - dropped.rank() + added.rank());
    } else if (each.kind == Subscript::Kind::ellipsis) {
      slices.resize(slices.size() + static_cast<std::size_t>(x.rank() - taken));
    } else if (each.kind == Subscript::Kind::index) {
      const std::int64_t index = *each.range.start;
      dropped.push_back(next_axis());
      slices.push_back({index, index == -1 ? std::nullopt : std::optional(saturating_sum(index, 1))});
    } else {
      slices.push_back(each.range);
    }
  }
  Tensor result = slice(x, slices, dropped.empty() && added.empty() ? site : site.unnamed());
  if (!dropped.empty()) result = squeeze(result, dropped, added.empty() ? site : site.unnamed());
  return added.empty() ? result : expand_dims(result, added, site);
}

}  // namespace

Tensor read_get_item(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Config key = arguments.value({1, "key slice_spec"});
  const std::vector<Config> entries = key.is_list() ? key.as_list() : std::vector<Config>{key};
  return subscripted(x, transformed(entries, subscript_of), arguments.site());
}

Tensor read_strided_slice(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Axes begin = arguments.axes({1, "begin"});
  const Axes end = arguments.axes({2, "end"});
  const Axes strides = arguments.axes({3, "strides"});
  const auto mask = [&](std::string_view name) { return arguments.integer({-1, name}, 0); };
  const std::int64_t from_start = mask("begin_mask"), to_end = mask("end_mask"), ellipsis = mask("ellipsis_mask"),
                     new_axis = mask("new_axis_mask"), index = mask("shrink_axis_mask");
  std::vector<Subscript> subscripts;
  for (int i = 0; i < begin.rank(); ++i) {
    const auto has = [&](std::int64_t bits) { return (bits >> i & 1) != 0; };
    Subscript each{.range = {begin[i], end.at(i), strides.empty() ? 1 : strides.at(i)}};
    if (has(ellipsis)) {
      each.kind = Subscript::Kind::ellipsis;
    } else if (has(new_axis)) {
      each.kind = Subscript::Kind::new_axis;
    } else if (has(index)) {
      each.kind = Subscript::Kind::index;
    } else {
      if (has(from_start)) each.range.start.reset();
      if (has(to_end)) each.range.stop.reset();
    }
    subscripts.push_back(each);
  }
  return subscripted(x, subscripts, arguments.site());
}

Tensor read_slice(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Axes begin = arguments.axes({1, "begin start_indices"});
  const Axes size = arguments.axes({2, "size shape"});
  std::vector<Slice> slices;
  for (int i = 0; i < begin.rank(); ++i) {
    slices.push_back({begin[i], size.at(i) < 0 ? std::nullopt : std::optional(saturating_sum(begin[i], size[i]))});
  }
  return slice(x, slices, arguments.site());
}

Tensor read_reshape(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const Config saved = arguments.value({1, "newshape shape"});
  const std::vector<Config> sizes = saved.is_list() ? saved.as_list() : std::vector<Config>{saved};
  const auto is_open = [](const Config& size) {
    return size.is_null() || size == open_size || size == open_batch_size;
  };
  Shape shape;
  for (const Config& size : sizes) shape.push_back(is_open(size) ? open_dim : size.as_integer());
  // In `(batch, -1, ...)`, the size to be inferred follows from one sample, which leaves only the batch open.
  if (shape.rank() > 1 && (sizes[0].is_null() || sizes[0] == open_batch_size) && x.rank() > 0 &&
      x.shape().slice(1).is_concrete()) {
    std::int64_t* inferred = std::find(shape.begin() + 1, shape.end(), open_dim);
    if (const std::optional<double> rows = inferred != shape.end() ? rows_per_sample(x) : std::nullopt) {
      *inferred = 1;
      const std::int64_t sample = std::llround(*rows * static_cast<double>(x.shape().slice(1).elements()));
      *inferred = sample / std::max<std::int64_t>(shape.slice(1).elements(), 1);
    }
  }
  return reshape(x, shape, arguments.site());
}

Tensor read_pad(OpArguments& arguments) {
  const Tensor x = arguments.x();
  // Keras 3 keeps the widths among the op's options, so there the constant is its second argument.
  const Config option = arguments.value({-1, "pad_width"});
  const Config saved = option.is_null() ? arguments.value({1, "paddings"}) : option;
  const bool nested = saved.is_list() && !saved.as_list().empty() && saved.as_list().front().is_list();
  std::vector<PadWidth> widths;
  for (const Config& each : nested ? saved.as_list() : std::vector<Config>{saved}) {
    const Shape sides = each.is_list() ? each.as_shape() : Shape{each.as_integer()};
    widths.push_back({sides.front(), sides.back()});
  }
  const Config fill = arguments.value({option.is_null() ? 2 : 1, "constant_values"});
  PadOptions options{.constant_values = fill.is_null() || fill == false ? 0 : fill == true ? 1 : fill.as_real()};
  const Config mode = arguments.value({-1, "mode"});
  // A graph node holds the mode in base64.
  const std::string name = mode.is_null() ? "constant" : mode.as_string();
  if (is_among(name, "reflect REFLECT UkVGTEVDVA==")) {
    options.mode = PadMode::reflect;
  } else if (is_among(name, "symmetric SYMMETRIC U1lNTUVUUklD")) {
    options.mode = PadMode::symmetric;
  } else if (!is_among(name, "constant CONSTANT")) {
    throw ValueError("the mode {} is not supported", mode);
  }
  return pad(x, widths, options, arguments.site());
}

Tensor read_roll(OpArguments& arguments) {
  Tensor x = arguments.x();
  const Axes shifts = arguments.axes({1, "shift"});
  const Axes axes = arguments.axes({2, "axis"});
  if (shifts.rank() == 1) return roll(x, shifts[0], axes, arguments.site());
  if (shifts.rank() != axes.rank()) throw ValueError("expected a shift for each of the axes {}, got {}", axes, shifts);
  for (int i = 0; i < axes.rank(); ++i)
    x = roll(x, shifts[i], Axes{axes[i]}, i + 1 == axes.rank() ? arguments.site() : arguments.site().unnamed());
  return x;
}

Tensor read_one_hot(OpArguments& arguments) {
  const Tensor ids = arguments.indices({0, "x indices"});
  const std::int64_t classes = arguments.integer({1, "num_classes depth"}, 0);
  const int axis = arguments.axis({-1, "axis"}).value_or(-1);
  if (arguments.flag({-1, "sparse"})) throw ValueError("a sparse result is not supported");
  // TensorFlow's two values also decide the dtype.
  const Config on = arguments.value({2, "on_value"});
  const Config off = arguments.value({3, "off_value"});
  const Config::Kind kind = (on.is_null() ? off : on).kind();
  const DType implied = kind == Config::Kind::boolean   ? DType::boolean
                        : kind == Config::Kind::integer ? DType::int32
                                                        : DType::float32;
  const DType dtype = arguments.dtype({-1, "dtype"}, implied);
  const auto number = [](const Config& value, double otherwise) {
    if (value.kind() == Config::Kind::boolean) return value.as_bool() ? 1.0 : 0.0;
    return value.is_null() ? otherwise : value.as_real();
  };
  if (number(on, 1) == 1 && number(off, 0) == 0) return one_hot(ids, classes, {axis, dtype}, arguments.site());
  return where(one_hot(ids, classes, {axis}), full({}, number(on, 1), dtype), full({}, number(off, 0), dtype),
               arguments.site());
}

Tensors split_evenly(const Tensor& x, std::int64_t parts, int axis) {
  LoadBudget::spend_steps(parts);
  return split(x, parts, axis);
}

Tensors split_into_entries(const Tensor& x, int axis) {
  LoadBudget::spend_steps(x.dim(axis));
  return unstack(x, axis);
}

Tensors read_split(OpArguments& arguments) {
  const Tensor x = arguments.x();
  const int axis = arguments.axis({2, "axis"}).value_or(0);
  const std::int64_t parts = arguments.integer({-1, "num num_split"}, 0);
  const Config indices = arguments.value({-1, "indices_or_sections"});
  const Config cuts = indices.is_null() ? arguments.value({1, "num_or_size_splits"}) : indices;
  if (!cuts.is_list()) return split_evenly(x, cuts.is_null() ? parts : cuts.as_integer(), axis);
  std::vector<std::int64_t> ends = transformed(cuts.as_list(), &Config::as_integer);
  if (indices.is_null() && !ends.empty()) {
    // TensorFlow gives sizes, one of which may be -1 for the rest.
    std::int64_t rest = x.dim(axis);
    for (const std::int64_t size : ends) rest = saturating_sum(rest, -std::max<std::int64_t>(size, 0));
    std::int64_t end = 0;
    for (std::int64_t& size : ends) size = end = saturating_sum(end, size < 0 ? rest : size);
    ends.pop_back();
  }
  return split(x, ends, axis);
}

}  // namespace tinyml::detail::keras
