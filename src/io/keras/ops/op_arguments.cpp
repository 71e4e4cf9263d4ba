// Converts the arguments of a saved op.
#include "io/keras/ops/op_arguments.hpp"

#include <algorithm>
#include <charconv>

#include "io/keras/saved_form.hpp"
#include "io/onnx/half_floats.hpp"
#include "io/onnx/schema.hpp"
#include "support/ascii.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::keras {
namespace {

// Appends the numbers of nested lists, and returns the narrowest dtype that Python would give them.
DType gather_numbers(const Config& value, std::vector<const Config*>& numbers) {
  if (value.is_list()) {
    DType dtype = DType::boolean;
    for (const Config& inner : value.as_list()) dtype = promote(dtype, gather_numbers(inner, numbers));
    return dtype;
  }
  numbers.push_back(&value);
  if (value.kind() == Config::Kind::boolean) return DType::boolean;
  if (value.kind() != Config::Kind::integer) return DType::float32;
  return std::in_range<std::int32_t>(value.as_integer()) ? DType::int32 : DType::int64;
}

template <typename T>
Tensor exact_numbers(const std::vector<const Config*>& numbers, const Shape& shape, T (Config::*read)() const) {
  const auto number_of = [&](const Config* each) {
    return each->kind() == Config::Kind::boolean ? static_cast<T>(each->as_bool()) : (each->*read)();
  };
  return tinyml::tensor(transformed(numbers, number_of), shape);
}

// A constant of the file, with all its digits.
struct SavedConstant {
  Tensor exact;
  DType dtype;  // Python's, or the array's.
};

Config without_array_tags(const Config& value) {
  return rewritten(value, [](Config& inner) {
    if (is_among(text_of(inner, "class_name"), "__numpy__ __tensor__")) inner = Config(inner.at("config").at("value"));
    return false;
  });
}

SavedConstant constant_of(const Config& tagged) {
  const Config value = without_array_tags(tagged);
  const std::string declared = text_of(value_of(tagged, "config"), "dtype");
  Shape shape;
  for (const Config* inner = &value; inner->is_list(); inner = inner->as_list().data()) {
    shape.push_back(static_cast<std::int64_t>(inner->as_list().size()));
    if (inner->as_list().empty()) break;
  }
  std::vector<const Config*> numbers;
  const DType dtype = gather_numbers(value, numbers);
  return {is_floating(dtype) ? exact_numbers(numbers, shape, &Config::as_real)
                             : exact_numbers(numbers, shape, &Config::as_integer),
          is_among(declared, "bool uint8 int32 int64 float32 float64") ? parse_dtype(declared) : dtype};
}

std::string dtype_name_of(const Config& saved) {
  const std::string& name = (saved.is_object() ? saved.at("config").at("name") : saved).as_string();
  return name.starts_with("DT_") ? lower_cased(name.substr(3)) : name;
}

DType dtype_named(const std::string& name) {
  if (is_among(name, "float half float16 bfloat16")) return DType::float32;
  return name == "double" ? DType::float64 : parse_dtype(name);
}

bool is_operand(const Config& value) { return value.find("tensor") != nullptr; }

}  // namespace

Tensor saved_cast(const Tensor& x, DType dtype, const CallSite& site) {
  const bool wraps = dtype == DType::uint8 && is_floating(x.dtype());
  return cast(wraps ? cast(x, DType::int32, site.unnamed()) : x, dtype, site);
}

std::int64_t integer_of(const Config& value) {
  if (value.is_string()) {
    const std::string& text = value.as_string();
    std::int64_t result = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), result).ec == std::errc()) return result;
  }
  return value.as_integer();
}

Axes axes_of(const Config& value) {
  const Config& saved =
      value.is_object() && value.find("tensor") == nullptr ? value_of(value, "i") : value;  // A graph node's list.
  if (saved.is_null()) return {};
  Axes result;
  for (const Config& each : saved.is_list() ? saved.as_list() : std::vector<Config>{saved})
    result.push_back(integer_of(each));
  return result;
}

Config numbers_of(const Tensor& values) {
  if (values.rank() == 0) {
    if (values.dtype() == DType::boolean) return values.item<bool>();
    return is_floating(values.dtype()) ? Config(values.item<double>()) : Config(values.item<std::int64_t>());
  }
  std::vector<Config> rows;
  for (std::int64_t i = 0; i < values.dim(0); ++i) rows.push_back(numbers_of(values[i]));
  return rows;
}

OpArguments::OpArguments(std::string name, std::vector<Config> positional, Config named, Tensors tensors)
    : name_(std::move(name)),
      positional_(std::move(positional)),
      named_(std::move(named)),
      tensors_(std::move(tensors)) {
  named_.erase("name");
}

Config OpArguments::tagged(const Parameter& parameter) {
  if (parameter.position >= 0 && static_cast<std::size_t>(parameter.position) < positional_.size()) {
    return std::exchange(positional_[static_cast<std::size_t>(parameter.position)], {});
  }
  for (const Config::Entry& entry : named_.as_object()) {
    if (!entry.value.is_null() && is_among(entry.key, parameter.names)) return take_key(named_, std::string(entry.key));
  }
  return {};
}

Config OpArguments::value(const Parameter& parameter) { return without_array_tags(tagged(parameter)); }

Config OpArguments::required(const Parameter& parameter) {
  Config saved = tagged(parameter);
  if (saved.is_null())
    throw ValueError("it is not supported without the argument '{}'",
                     parameter.names.substr(0, parameter.names.find(' ')));
  return saved;
}

bool OpArguments::is_none(std::string_view name) const {
  const Config* saved = named_.find(name);
  return saved != nullptr && saved->is_null();
}

void OpArguments::ignore(std::string_view names) {
  std::erase_if(mutable_entries(named_), [&](const Config::Entry& entry) { return is_among(entry.key, names); });
}

Tensor OpArguments::tensor_of(const Config& value) const {
  if (is_operand(value)) {
    const auto at = static_cast<std::size_t>(value.at("tensor").as_integer());
    if (at >= tensors_.size()) throw ValueError("expected a tensor, got {}", value);
    return tensors_[at];
  }
  // NumPy's reals are float64 unless told otherwise, which is no reason to compute a model in that.
  const auto is_double = [](const Tensor& each) { return each.dtype() == DType::float64; };
  const auto [exact, dtype] = constant_of(value);
  return cast(exact, !is_floating(dtype)                        ? dtype
                     : std::ranges::any_of(tensors_, is_double) ? DType::float64
                                                                : DType::float32);
}

Tensors OpArguments::together(const std::vector<Config>& values, Integers integers) const {
  Tensors result;
  DType of_tensors = DType::boolean;
  for (const Config& each : values) {
    result.push_back(tensor_of(each));
    if (is_operand(each)) of_tensors = promote(of_tensors, result.back().dtype());
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_operand(values[i])) continue;
    const bool adapts = in_tensorflow() || (integers == Integers::wrap && values[i].is_number());
    if (is_floating(of_tensors) || (adapts && is_integer(of_tensors) && is_integer(result[i].dtype())))
      result[i] = cast(result[i], of_tensors);
  }
  return result;
}

Tensor OpArguments::tensor(const Parameter& parameter) { return tensor_of(required(parameter)); }

std::pair<Tensor, Tensor> OpArguments::operands(const Parameter& left, const Parameter& right, Integers integers) {
  const Tensors both = together({required(left), required(right)}, integers);
  return {both[0], both[1]};
}

Tensor OpArguments::beside(const Tensor& other, const Parameter& parameter) {
  const Config saved = required(parameter);
  const Tensor operand = tensor_of(saved);
  const bool fits = is_floating(other.dtype()) || (is_integer(other.dtype()) && !is_floating(operand.dtype()));
  return !is_operand(saved) && fits ? cast(operand, other.dtype()) : operand;
}

Tensors OpArguments::tensors(const Parameter& parameter) {
  return together(required(parameter).as_list(), Integers::widen);
}

Tensor OpArguments::indices(const Parameter& parameter) {
  const Tensor result = tensor(parameter);
  return is_integer(result.dtype()) ? result : cast(result, DType::int32);
}

std::optional<int> OpArguments::axis(const Parameter& parameter) {
  const Axes all = axes(parameter);
  if (all.rank() > 1) throw ValueError("expected one axis, got {}", all);
  return all.empty() ? std::nullopt : std::optional<int>(static_cast<int>(all[0]));
}

Axes OpArguments::axes(const Parameter& parameter) { return axes_of(value(parameter)); }

std::int64_t OpArguments::integer(const Parameter& parameter, std::int64_t otherwise) {
  const Config saved = value(parameter);
  return saved.is_null() ? otherwise : integer_of(saved);
}

double OpArguments::real(const Parameter& parameter, double otherwise) {
  const Config saved = value(parameter);
  return saved.is_null() ? otherwise : saved.as_real();
}

bool OpArguments::flag(const Parameter& parameter) {
  const Config saved = value(parameter);
  return saved.is_number() ? saved.as_real() != 0 : !saved.is_null() && saved.as_bool();
}

DType OpArguments::dtype(const Parameter& parameter, DType otherwise) {
  const Config saved = value(parameter);
  return saved.is_null() ? otherwise : dtype_named(dtype_name_of(saved));
}

Tensor OpArguments::cast_to(const Tensor& x, const Parameter& parameter) {
  const Config saved = value(parameter);
  if (saved.is_null()) return x;
  const std::string name = dtype_name_of(saved);
  if (!is_among(name, "half float16 bfloat16")) return saved_cast(x, dtype_named(name), site());
  return onnx::rounded_to_half(x, name == "bfloat16" ? onnx::bfloat16_type : onnx::float16_type);
}

void OpArguments::replace_first(const Tensor& values) {
  positional_.resize(std::max<std::size_t>(positional_.size(), 1));
  positional_.front() = Config::object({{"tensor", 0}});
  tensors_ = {values};
}

void OpArguments::require_all_read() const {
  for (std::size_t i = 0; i < positional_.size(); ++i) {
    if (!positional_[i].is_null())
      throw ValueError("its argument number {}, {}, is not supported", i + 1, positional_[i]);
  }
  for (const auto& [key, saved] : named_.as_object()) {
    if (!saved.is_null()) throw ValueError("the argument {} = {} is not supported", key, saved);
  }
}

}  // namespace tinyml::detail::keras
