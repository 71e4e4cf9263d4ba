// The forms in which Keras's files name an object.
#include "train/catalog.hpp"

namespace tinyml {
namespace {

struct SavedNumbers {
  std::vector<double> values;
  bool single_as_number = false;
};

}  // namespace

template <>
struct OptionCodec<SavedNumbers> {
  static Config write(const SavedNumbers& numbers) {
    if (numbers.values.empty()) return {};
    if (numbers.values.size() == 1 && numbers.single_as_number) return numbers.values.front();
    return OptionCodec<std::vector<double>>::write(numbers.values);
  }
  static SavedNumbers read(const Config& config) {
    if (config.is_null()) return {};
    if (config.is_number()) return {{config.as_real()}};
    if (config.is_list()) return {OptionCodec<std::vector<double>>::read(config)};
    return {OptionCodec<Tensor>::read(config).to_vector<double>()};
  }
};

namespace detail {

SavedObject parse_saved_object(std::string_view kind, const Config& saved) {
  if (saved.is_string()) return {.name = saved.as_string(), .name_only = true};
  const Config* class_name = saved.find("class_name");
  const Config* options = saved.find("config");
  if (class_name == nullptr || !class_name->is_string()) {
    throw ValueError("expected the name of a {}, or an object with a class_name, got {}", kind, saved);
  }
  if (options == nullptr || options->is_null()) return {.name = class_name->as_string()};
  if (*class_name == "function" && options->is_string()) return {.name = options->as_string(), .name_only = true};
  return {.name = class_name->as_string(), .options = *options};
}

std::string_view without_default_package(std::string_view name) {
  constexpr std::string_view package = "Custom>";
  return name.substr(name.starts_with(package) ? package.size() : 0);
}

std::string_view SavedObject::class_name() const { return without_default_package(name); }

void describe_numbers(OptionVisitor& option, std::string_view key, std::vector<double>& values, bool single_as_number) {
  SavedNumbers numbers{values, single_as_number};
  option(key, numbers);
  values = std::move(numbers.values);
}

}  // namespace detail
}  // namespace tinyml
