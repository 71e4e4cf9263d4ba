// Builds a Config from the events of nlohmann's parser.
#include "core/json.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

constexpr std::size_t deepest_json = 200;

struct NonFiniteWord {
  std::string_view word;
  double value;
};
constexpr std::array<NonFiniteWord, 3> non_finite_words{{{"NaN", std::numeric_limits<double>::quiet_NaN()},
                                                         {"Infinity", std::numeric_limits<double>::infinity()},
                                                         {"-Infinity", -std::numeric_limits<double>::infinity()}}};

// The parser is strict, so each such word outside a string becomes a string that starts with a null character.
std::string quote_non_finite(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (!in_string && (c == 'N' || c == 'I' || c == '-')) {
      const auto found = std::find_if(non_finite_words.begin(), non_finite_words.end(), [&](const NonFiniteWord& each) {
        return text.substr(at).starts_with(each.word);
      });
      if (found != non_finite_words.end()) {
        result.append("\"\\u0000").append(found->word).push_back('"');
        at += found->word.size() - 1;
        continue;
      }
    }
    result += c;
    if (c == '"') in_string = !in_string;
    if (c == '\\' && in_string && at + 1 < text.size()) result += text[++at];
  }
  return result;
}

class ConfigBuilder {
 public:
  Config take() { return std::move(result_); }

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) {
    for (const NonFiniteWord& each : non_finite_words) {
      if (value.starts_with('\0') && std::string_view(value).substr(1) == each.word) return add(each.value);
    }
    return add(std::move(value));
  }
  bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Config::object()); }
  bool start_array(std::size_t /*size*/) { return open(Config::list()); }
  bool key(std::string& name) {
    open_.back().key = std::move(name);
    return true;
  }
  bool end_object() {
    Config value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }
  bool end_array() { return end_object(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    std::string_view reason = error.what();
    reason = reason.substr(reason.find("] ") + 2);  // Drops the library's error number.
    throw ValueError("not valid JSON: {}", reason.substr(0, reason.find("; last read")));
  }

 private:
  bool open(Config container) {
    if (open_.size() == deepest_json) throw ValueError("the JSON is nested more than {} deep", deepest_json);
    open_.push_back({"", std::move(container)});
    return true;
  }
  bool add(Config value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Config::Entry& parent = open_.back(); parent.value.is_list()) {
      parent.value.as_list().push_back(std::move(value));
    } else {
      parent.value.set(parent.key, std::move(value));
    }
    return true;
  }

  std::vector<Config::Entry> open_;  // Each unfinished container, with the key that its next value takes.
  Config result_;
};

}  // namespace

Config parse_json(std::string_view text) {
  ConfigBuilder builder;
  const std::string strict = quote_non_finite(text);
  if (!nlohmann::json::sax_parse(strict.data(), strict.data() + strict.size(), &builder)) {
    throw ValueError("not valid JSON");
  }
  return builder.take();
}

}  // namespace tinyml::detail
