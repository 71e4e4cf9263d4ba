// Small tools for configs in Keras's form.
#include "io/keras/saved_form.hpp"

#include <algorithm>
#include <map>

namespace tinyml::detail::keras {

void Problems::add(std::string problem) {
  if (known_.insert(problem).second) problems_.push_back(std::move(problem));
}

void Problems::attempt(std::string_view place, FunctionRef<void()> work) try { work(); } catch (const Error& error) {
  add(fmt::format("{}: {}", place, error.message()));
}

std::string Problems::list() const {
  std::string text;
  for (const std::string& problem : problems_) text += "\n  " + problem;
  return text;
}

Reference Reference::from_list(const Config& list) {
  if (!is_reference_list(list)) throw ValueError("expected [layer, call, output], got {}", list);
  const std::vector<Config>& parts = list.as_list();
  return {parts[0].as_string(), parts[1].as_integer(), parts[2].as_integer()};
}

Reference Reference::from_config(const Config& config) { return from_list(config.at("config").at("keras_history")); }

Config Reference::config() const {
  return Config::object({{"class_name", "__keras_tensor__"}, {"config", Config::object({{"keras_history", list()}})}});
}

bool is_reference(const Config& value) { return text_of(value, "class_name") == "__keras_tensor__"; }

bool is_reference_list(const Config& value) {
  if (!value.is_list()) return false;
  const std::vector<Config>& parts = value.as_list();
  return (parts.size() == 3 || parts.size() == 4) && parts[0].is_string() && parts[1].is_number();
}

std::vector<Config> found_in(const Config& value, bool (*wanted)(const Config&)) {
  if (wanted(value)) return {value};
  std::vector<Config> found;
  const auto add = [&](const Config& inner) { std::ranges::move(found_in(inner, wanted), std::back_inserter(found)); };
  if (value.is_list()) {
    for (const Config& inner : value.as_list()) add(inner);
  } else if (value.is_object()) {
    std::map<std::string_view, const Config*> sorted;
    for (const Config::Entry& entry : value.as_object()) sorted.emplace(entry.key, &entry.value);
    for (const auto& [key, inner] : sorted) add(*inner);
  }
  return found;
}

namespace {

void rewrite_in_place(Config& value, FunctionRef<bool(Config&)> replace) {
  if (replace(value)) return;
  if (value.is_list()) {
    for (Config& inner : value.as_list()) rewrite_in_place(inner, replace);
  } else if (value.is_object()) {
    for (Config::Entry& entry : mutable_entries(value)) rewrite_in_place(entry.value, replace);
  }
}

}  // namespace

Config rewritten(const Config& value, FunctionRef<bool(Config&)> replace) {
  Config result = value;
  rewrite_in_place(result, replace);
  return result;
}

const Config& value_of(const Config& object, std::string_view key) {
  static const Config none;
  const Config* value = object.find(key);
  return value != nullptr ? *value : none;
}

std::string text_of(const Config& object, std::string_view key) {
  const Config& value = value_of(object, key);
  return value.is_string() ? value.as_string() : std::string();
}

Config& mutable_at(Config& object, std::string_view key) { return const_cast<Config&>(object.at(key)); }

Config take_key(Config& object, std::string_view key) {
  Config* found = object.find(key);
  if (found == nullptr) return {};
  Config value = std::move(*found);
  object.erase(key);
  return value;
}

void rename_key(Config& object, std::string_view from, std::string_view to) {
  if (object.find(from) != nullptr) object.set(to, take_key(object, from));
}

void erase_keys(Config& object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) object.erase(key);
}

void set_extra(Config& entry, std::string_view key, Config value) {
  if (entry.find(extras_key) == nullptr) entry.set(extras_key, Config::object({{"version", extras_version}}));
  entry.find(extras_key)->set(key, std::move(value));
}

const Config& extra_of(const Config& entry, std::string_view key) {
  const Config& extras = value_of(entry, extras_key);
  if (!extras.is_null() && extras.at("version").as_integer() > extras_version) {
    throw ValueError("a later tinyml wrote it: its additions have version {}, and this one reads up to {}",
                     extras.at("version"), extras_version);
  }
  return value_of(extras, key);
}

void restore_extra_options(Config& entry) {
  const Config options = extra_of(entry, "config");
  if (options.is_null()) return;
  for (const auto& [key, value] : options.as_object()) mutable_at(entry, "config").set(key, value);
}

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

bool is_model_entry(const Config& entry) { return is_among(text_of(entry, "class_name"), "Sequential Functional"); }

std::string label_of(const Config& entry) {
  const std::string name =
      entry.find("name") != nullptr ? text_of(entry, "name") : text_of(value_of(entry, "config"), "name");
  return fmt::format("layer '{}' ({})", name, text_of(entry, "class_name"));
}

}  // namespace tinyml::detail::keras
