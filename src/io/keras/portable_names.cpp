#include "io/keras/portable_names.hpp"

#include <algorithm>
#include <map>

#include "model/unique_names.hpp"
#include "support/ascii.hpp"
#include "support/unicode.hpp"

namespace tinyml::detail::keras {
namespace {

bool is_named_layer_entry(const Config& value) {
  const Config& config = value_of(value, "config");
  return !text_of(value, "class_name").empty() && !text_of(config, "name").empty() &&
         (config.find("trainable") != nullptr || value.find("inbound_nodes") != nullptr ||
          value.at("class_name") == "InputLayer");
}

// TensorFlow makes a scope of each name.
std::string portable_name(std::string name, const Dialect& dialect) {
  const std::string_view marks = dialect.major < 3 ? "_.->/" : "_.->";
  std::ranges::replace_if(name, [&](char c) { return !is_alphanumeric(c) && marks.find(c) == marks.npos; }, '_');
  return dialect.major < 3 && !is_alphanumeric(name.front()) && name.front() != '.' ? "layer" + name : name;
}

bool is_storable_text(std::string_view text) { return is_utf8(text) && text.find('\0') == std::string_view::npos; }

}  // namespace

void make_names_portable(Config& model, const Dialect& dialect) {
  std::vector<std::string> odd;
  UniqueNames unique;
  static_cast<void>(rewritten(model, [&](Config& value) {
    if (!is_named_layer_entry(value)) return false;
    const std::string name = text_of(value.at("config"), "name");
    unique.reserve(name);
    if (portable_name(name, dialect) != name) odd.push_back(name);
    return false;
  }));
  if (odd.empty()) return;
  std::map<std::string, std::string> renamed;
  for (const std::string& name : odd) {
    if (!renamed.contains(name)) renamed.emplace(name, unique.take(portable_name(name, dialect)));
  }
  const auto rename = [&](Config& name) {
    const auto found = renamed.find(name.as_string());
    if (found != renamed.end()) name = found->second;
    return found != renamed.end();
  };
  model = rewritten(model, [&](Config& value) {
    if (is_reference_list(value)) rename(value.as_list().front());
    if (!is_named_layer_entry(value)) return false;
    const std::string name = text_of(value.at("config"), "name");
    if (!rename(mutable_at(mutable_at(value, "config"), "name"))) return false;
    if (value.find("name") != nullptr) value.set("name", renamed.at(name));
    set_extra_option(value, "name", name);
    return false;
  });
}

void require_storable_text(const Config& value, const std::string& place, Problems& problems) {
  const std::string here = is_named_layer_entry(value) ? label_of(value) : place;
  const auto require = [&](const std::string& text) {
    if (!is_storable_text(text)) problems.add(here + ": a name or an option is not UTF-8, or holds a null character");
  };
  if (value.is_string()) require(value.as_string());
  if (value.is_list()) {
    for (const Config& inner : value.as_list()) require_storable_text(inner, here, problems);
  } else if (value.is_object()) {
    for (const auto& [key, inner] : value.as_object()) {
      require(key);
      if (!is_among(key, "keras_history input_layers output_layers") || inner.is_object())
        require_storable_text(inner, here, problems);
    }
  }
}

}  // namespace tinyml::detail::keras
