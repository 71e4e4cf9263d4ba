// Converts the arguments of a saved op.
#include "io/keras/op_arguments.hpp"

#include <algorithm>
#include <charconv>

#include "io/keras/saved_form.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"

namespace tinyml::detail::keras {
namespace {

// Appends the numbers of nested lists, and returns the narrowest dtype that Python would give them.
DType gather_numbers(const Config& value, std::vector<double>& numbers) {
  if (value.is_list()) {
    DType dtype = DType::boolean;
    for (const Config& inner : value.as_list()) dtype = promote(dtype, gather_numbers(inner, numbers));
    return dtype;
  }
  if (value.kind() == Config::Kind::boolean) {
    numbers.push_back(value.as_bool() ? 1 : 0);
    return DType::boolean;
  }
  numbers.push_back(value.as_real());
  return value.kind() == Config::Kind::integer ? DType::int32 : DType::float32;
}

Tensor constant_of(const Config& value, DType at_least) {
  Shape shape;
  for (const Config* inner = &value; inner->is_list(); inner = inner->as_list().data()) {
    shape.push_back(static_cast<std::int64_t>(inner->as_list().size()));
    if (inner->as_list().empty()) break;
  }
  std::vector<double> numbers;
  const DType dtype = gather_numbers(value, numbers);
  return cast(tinyml::tensor(numbers, shape), dtype == DType::boolean ? dtype : promote(dtype, at_least));
}

Config without_array_tags(const Config& value) {
  return rewritten(value, [](Config& inner) {
    if (is_among(text_of(inner, "class_name"), "__numpy__ __tensor__")) inner = Config(inner.at("config").at("value"));
    return false;
  });
}

}  // namespace

std::int64_t integer_of(const Config& value) {
  if (value.is_string()) {
    const std::string& text = value.as_string();
    std::int64_t result = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), result).ec == std::errc()) return result;
  }
  return value.as_integer();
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

Config OpArguments::value(const Parameter& parameter) {
  if (parameter.position >= 0 && static_cast<std::size_t>(parameter.position) < positional_.size()) {
    return without_array_tags(positional_[static_cast<std::size_t>(parameter.position)]);
  }
  for (const Config::Entry& entry : named_.as_object()) {
    if (!entry.value.is_null() && is_among(entry.key, parameter.names)) {
      return without_array_tags(take_key(named_, std::string(entry.key)));
    }
  }
  return {};
}

Tensor OpArguments::tensor_of(const Config& value) const {
  if (const Config* index = value.find("tensor")) {
    const auto at = static_cast<std::size_t>(index->as_integer());
    if (at >= tensors_.size()) throw ValueError("expected a tensor, got {}", value);
    return tensors_[at];
  }
  DType dtype = DType::boolean;
  for (const Tensor& each : tensors_) dtype = promote(dtype, each.dtype());
  return constant_of(value, dtype);
}

Tensors OpArguments::tensors(const Parameter& parameter) {
  const Config list = value(parameter);
  Tensors result;
  for (const Config& each : list.as_list()) result.push_back(tensor_of(each));
  return result;
}

Tensor OpArguments::indices(const Parameter& parameter) {
  const Config saved = value(parameter);
  const Tensor result = saved.is_object() ? tensor_of(saved) : constant_of(saved, DType::int32);
  return is_integer(result.dtype()) ? result : cast(result, DType::int32);
}

std::optional<int> OpArguments::axis(const Parameter& parameter) {
  const Axes all = axes(parameter);
  if (all.rank() > 1) throw ValueError("expected one axis, got {}", all);
  return all.empty() ? std::nullopt : std::optional<int>(static_cast<int>(all[0]));
}

Axes OpArguments::axes(const Parameter& parameter) {
  Config saved = value(parameter);
  if (saved.is_object()) saved = Config(value_of(saved, "i"));  // A graph node's list.
  Axes result;
  if (saved.is_list()) {
    for (const Config& each : saved.as_list()) result.push_back(integer_of(each));
  } else if (!saved.is_null()) {
    result.push_back(integer_of(saved));
  }
  return result;
}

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
  if (saved.is_null()) return otherwise;
  std::string name = saved.is_object() ? saved.at("config").at("name").as_string() : saved.as_string();
  if (name.starts_with("DT_")) {
    name.erase(0, 3);
    for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  if (is_among(name, "float half float16 bfloat16")) return DType::float32;
  return name == "double" ? DType::float64 : parse_dtype(name);
}

void OpArguments::replace_first(const Tensor& values) {
  positional_.resize(std::max<std::size_t>(positional_.size(), 1));
  positional_.front() = Config::object({{"tensor", 0}});
  tensors_ = {values};
}

void OpArguments::require_all_read() const {
  for (const auto& [key, saved] : named_.as_object()) {
    if (!saved.is_null() && saved != Config(false))
      throw ValueError("the argument {} = {} is not supported", key, saved);
  }
}

}  // namespace tinyml::detail::keras
