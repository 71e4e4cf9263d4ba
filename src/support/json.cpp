// Builds a Config from the events of nlohmann's parser.
#include "support/json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "platform/clock.hpp"
#include "support/config_entries.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/error.hpp"

namespace tinyml::detail {
namespace {

void require_json_within(Limit limit, std::size_t count, std::string_view what) {
  if (std::cmp_greater(count, value_of_limit(limit))) throw ValueError("{}", past_limit_text(limit, what));
}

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
  bool number_float(double value, std::string text) {
    // The parser asks `localeconv` for the point, whose answer a thread in another locale can overwrite.
    if (const std::size_t point = text.find_first_not_of("0123456789+-eE"); point != std::string::npos)
      text[point] = '.';
    std::from_chars(text.data(), text.data() + text.size(), value);
    return add(value);
  }
  bool string(std::string& value) {
    for (const NonFiniteWord& each : non_finite_words) {
      if (value.starts_with('\0') && std::string_view(value).substr(1) == each.word) return add(each.value);
    }
    return add(std::move(value));
  }
  bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }
  bool key(std::string& name) {
    open_.back().entries.push_back({std::move(name), {}});
    return true;
  }
  bool end_object() {
    Container done = std::move(open_.back());
    open_.pop_back();
    return add(done.is_object ? object_of(std::move(done.entries)) : Config(std::move(done.values)));
  }
  bool end_array() { return end_object(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const nlohmann::json::exception& error) {
    std::string_view reason = error.what();
    reason = reason.substr(reason.find("] ") + 2);  // Drops the library's error number.
    throw ValueError("not valid JSON: {}", reason.substr(0, reason.find("; last read")));
  }

 private:
  struct Container {
    bool is_object = false;
    std::vector<Config> values{};
    std::vector<Config::Entry> entries{};  // The last waits for its value.
  };

  bool open(bool is_object) {
    require_json_within(&FileLimits::json_depth, open_.size() + 1, "the depth to which the JSON is nested");
    open_.push_back({is_object});
    return true;
  }
  bool add(Config value) {
    require_json_within(&FileLimits::entries, ++count_, "the number of values in the JSON");
    LoadBudget::spend(sizeof(Config));
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Container& parent = open_.back(); parent.is_object) {
      parent.entries.back().value = std::move(value);
    } else {
      parent.values.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
  std::size_t count_ = 0;
  Config result_;
};

}  // namespace

Config parse_json(std::string_view text) {
  require_json_within(&FileLimits::text_bytes, text.size(), "the size of the JSON");
  ConfigBuilder builder;
  const std::string strict = quote_non_finite(text);
  // The parser reads numbers with strtod, after putting in the first byte of the locale's decimal point. That fails
  // where the point has several bytes.
  with_plain_locale([&] {
    if (!nlohmann::json::sax_parse(strict.data(), strict.data() + strict.size(), &builder))
      throw ValueError("not valid JSON");
  });
  return builder.take();
}

}  // namespace tinyml::detail
