// What the readers and writers of Keras's files share.
//
// Between a file and a Model stands the model's config in Keras 3's form, made regular:
//
//   entry  {"class_name", "config", "name", "inbound_nodes": [node...]}; an op has "op" too, which names its function
//   node   {"args": [...], "kwargs": {...}}, in which a tensor is a reference
//   model  an entry whose config has "layers", and for a Functional "input_layers" and "output_layers": references, or
//          lists or objects of them
//
// A reference counts only the calls that its own model lists. An entry's "tinyml" holds what Keras has no key for;
// Keras ignores it.
#pragma once
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "layers/base/mask_dialect.hpp"
#include "support/config_entries.hpp"
#include "support/lists.hpp"
#include "tinyml/core/error.hpp"
#include "tinyml/core/function_ref.hpp"

namespace tinyml::detail::keras {

/// The key of our own additions to an entry, and the version of their layout.
inline constexpr std::string_view extras_key = "tinyml";
inline constexpr std::int64_t extras_version = 1;

/// Who wrote a file.
struct Dialect {
  int major = 3;
  /// Theano's convolution flips its kernel.
  bool theano = false;
  /// TensorFlow.js, whose configs are otherwise Keras 2's.
  bool tfjs = false;
  /// The file has the form of that version, but we wrote it.
  bool by_tinyml = false;
  /// A release from 3.0 to 3.5.
  bool early_keras3 = false;

  [[nodiscard]] std::string tool_name() const { return tfjs ? "TensorFlow.js" : fmt::format("Keras {}", major); }
  [[nodiscard]] MaskDialect tool_masks() const {
    return tfjs ? MaskDialect::tfjs : major < 3 ? MaskDialect::keras2 : MaskDialect::keras3;
  }
};

/// The first number of a version such as "2.19.0".
[[nodiscard]] inline int major_version(std::string_view version, int otherwise) {
  return version.size() > 1 && version[0] >= '1' && version[0] <= '9' && version[1] == '.' ? version[0] - '0'
                                                                                           : otherwise;
}

[[nodiscard]] inline bool is_early_keras3(std::string_view version) {
  return version.size() > 3 && version.starts_with("3.") && version[2] < '6' && version[3] == '.';
}

using Warn = std::function<void(std::string_view)>;

/// An option that a tool lacks, and the one value under which it behaves alike.
struct FixedOption {
  std::string_view classes;  ///< Separated by spaces; empty for all.
  std::string_view key;
  Config value;
};

/// Collects all that stands in the way of reading or writing a model, so that one error can list it.
class Problems {
 public:
  void add(std::string problem);
  /// Runs `work`, and adds the message of any error, with `place` ahead of it.
  void attempt(std::string_view place, FunctionRef<void()> work);
  [[nodiscard]] bool empty() const { return problems_.empty(); }
  /// One indented line for each, after a line break.
  [[nodiscard]] std::string list() const;

 private:
  std::vector<std::string> problems_;
  std::set<std::string> known_;
};

/// Output `tensor` of call `node` of a layer.
struct Reference {
  std::string layer{};
  std::int64_t node = 0;
  std::int64_t tensor = 0;

  /// From `[layer, node, tensor, ...]`.
  [[nodiscard]] static Reference from_list(const Config& list);
  /// From what `config` gives.
  [[nodiscard]] static Reference from_config(const Config& config);
  [[nodiscard]] Config list() const { return Config::list({layer, node, tensor}); }
  [[nodiscard]] Config config() const;
};

[[nodiscard]] bool is_reference(const Config& value);
/// Whether it is `[layer, node, tensor]`, perhaps with a fourth entry.
[[nodiscard]] bool is_reference_list(const Config& value);
/// The `wanted` values in lists and objects, in Python's order of flattening: an object's by sorted key.
[[nodiscard]] std::vector<Config> found_in(const Config& value, bool (*wanted)(const Config&));
[[nodiscard]] inline std::vector<Config> references_in(const Config& value) { return found_in(value, is_reference); }
/// Keras gives a list of one item as that item.
[[nodiscard]] inline Config one_or_list(const std::vector<Config>& items) {
  return items.size() == 1 ? items.front() : Config(items);
}

/// A copy in which `replace` has had the chance to change each value, outermost first. It returns true if it did, and
/// then the inside of that value is left alone.
[[nodiscard]] Config rewritten(const Config& value, FunctionRef<bool(Config&)> replace);

/// The value of a key, or null if it is missing.
[[nodiscard]] const Config& value_of(const Config& object, std::string_view key);
/// The string under a key, or "" if there is none.
[[nodiscard]] std::string text_of(const Config& object, std::string_view key);
/// Throws ValueError, naming the key, if it is missing.
[[nodiscard]] Config& mutable_at(Config& object, std::string_view key);
/// Removes a key and returns its value, or null.
Config take_key(Config& object, std::string_view key);
void rename_key(Config& object, std::string_view from, std::string_view to);
void erase_keys(Config& object, std::initializer_list<std::string_view> keys);
/// Sets a key among the entry's extras.
void set_extra(Config& entry, std::string_view key, Config value);
/// Null if it is missing. Throws ValueError for extras of a later version.
[[nodiscard]] const Config& extra_of(const Config& entry, std::string_view key);

/// Keeps an option among the entry's extras, where Keras does not look.
inline void set_extra_option(Config& entry, std::string_view key, Config value) {
  set_extra(entry, "config", Config(extra_of(entry, "config")).set(key, std::move(value)));
}
/// Moves the options that are among the entry's extras back into its config.
void restore_extra_options(Config& entry);

/// Whether `word` is one of `words`, which are separated by spaces.
[[nodiscard]] bool is_among(std::string_view word, std::string_view words);
[[nodiscard]] bool is_model_entry(const Config& entry);
/// "layer 'dense' (Dense)".
[[nodiscard]] std::string label_of(const Config& entry);

/// Runs `work`, and puts `place` ahead of the message of any error, which becomes a FileError.
auto within(std::string_view place, const auto& work) try { return work(); } catch (const Error& error) {
  throw FileError("{}: {}", place, error.message());
}

}  // namespace tinyml::detail::keras
