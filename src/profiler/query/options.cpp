// Options as text, and their checks.
#include "tinyml/profiler/options.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "profiler/query/query.hpp"
#include "profiler/values.hpp"
#include "support/lists.hpp"

namespace tinyml {
namespace {

using OutputFormat = ProfileOutput::Format;

// Each in the order of its enum.
constexpr std::array<std::string_view, 4> view_names{"scope", "graph", "op", "code"};
constexpr std::array<std::string_view, 7> output_kinds{"none", "file", "json", "csv", "folded", "timeline", "pprof"};
constexpr auto column_names = std::to_array<std::string_view>(
    {"name", "params", "float_ops", "bytes", "peak_bytes", "residual_bytes", "output_bytes", "micros",
     "accelerator_micros", "cpu_micros", "occurrence", "device", "op_types", "input_shapes", "tensor_value",
     "heap_allocations", "statistics", "throughput", "automatic"});
constexpr std::span<const std::string_view> order_keys(column_names.data(), 11);
constexpr std::span<const std::string_view> select_keys(column_names.data() + 1, column_names.size() - 2);
constexpr std::array<std::string_view, 2> style_names{"table", "tfprof"};

constexpr std::array<std::pair<std::string_view, std::int64_t ProfileOptions::*>, 12> number_options{{
    {"step", &ProfileOptions::step},
    {"max_depth", &ProfileOptions::max_depth},
    {"min_bytes", &ProfileOptions::min_bytes},
    {"min_peak_bytes", &ProfileOptions::min_peak_bytes},
    {"min_residual_bytes", &ProfileOptions::min_residual_bytes},
    {"min_output_bytes", &ProfileOptions::min_output_bytes},
    {"min_micros", &ProfileOptions::min_micros},
    {"min_accelerator_micros", &ProfileOptions::min_accelerator_micros},
    {"min_cpu_micros", &ProfileOptions::min_cpu_micros},
    {"min_params", &ProfileOptions::min_params},
    {"min_float_ops", &ProfileOptions::min_float_ops},
    {"min_occurrence", &ProfileOptions::min_occurrence},
}};

constexpr std::array<std::pair<std::string_view, ProfileOptions::Regexes ProfileOptions::*>, 5> regex_options{{
    {"account_type_regexes", &ProfileOptions::account_type_regexes},
    {"start_name_regexes", &ProfileOptions::start_name_regexes},
    {"trim_name_regexes", &ProfileOptions::trim_name_regexes},
    {"show_name_regexes", &ProfileOptions::show_name_regexes},
    {"hide_name_regexes", &ProfileOptions::hide_name_regexes},
}};

/// The length of the first piece of a regular expression: an escape, a class, a count or a single character.
std::size_t first_piece_length(std::string_view text) {
  const auto through = [&](std::string_view closing, std::size_t from) {
    return std::min(text.find(closing, from), text.size() - closing.size()) + closing.size();
  };
  if (text.starts_with("\\Q")) return through("\\E", 2);
  if (text.starts_with('\\')) return std::min<std::size_t>(2, text.size());
  if (text.starts_with('{')) return through("}", 1);
  if (!text.starts_with('[')) return 1;
  const std::size_t first = text.starts_with("[^") ? 2 : 1;
  for (std::size_t at = first; at < text.size();) {
    if (text[at] == ']' && at > first) return at + 1;
    at = text.substr(at).starts_with("[:") ? through(":]", at) : at + (text[at] == '\\' ? 2 : 1);
  }
  return text.size();
}

/// Splits at the commas that are no part of a regular expression.
std::vector<std::string> split_option_list(std::string_view text) {
  std::vector<std::string> parts(1);
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = first_piece_length(text);
    if (text.starts_with(',')) {
      parts.emplace_back();
    } else {
      parts.back() += text.substr(0, length);
    }
  }
  std::erase(parts, "");
  return parts;
}

ProfileColumn parse_column(std::string_view option, std::string_view name, std::span<const std::string_view> allowed) {
  if (std::find(allowed.begin(), allowed.end(), name) == allowed.end()) {
    throw ValueError("{}: expected one of {}, got '{}'", option, fmt::join(allowed, ", "), name);
  }
  return static_cast<ProfileColumn>(std::find(column_names.begin(), column_names.end(), name) - column_names.begin());
}

std::int64_t parse_option_number(std::string_view option, std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw ValueError("{}: expected a whole number, got '{}'", option, text);
  }
  return value;
}

bool parse_option_flag(std::string_view option, std::string_view text) {
  if (text.empty() || text == "true" || text == "True" || text == "1") return true;
  if (text == "false" || text == "False" || text == "0") return false;
  throw ValueError("{}: expected true or false, got '{}'", option, text);
}

void set_unchecked(ProfileOptions& options, std::string_view name, std::string_view value) {
  for (const auto& [known, member] : number_options) {
    if (name != known) continue;
    options.*member = parse_option_number(name, value);
    return;
  }
  for (const auto& [known, member] : regex_options) {
    if (name != known) continue;
    options.*member = split_option_list(value);
    const detail::NamePattern trial(name, options.*member);
    return;
  }
  if (name == "account_displayed_op_only") {
    options.account_displayed_op_only = parse_option_flag(name, value);
  } else if (name == "order_by") {
    options.order_by = value == column_names.back() ? ProfileColumn::automatic : parse_column(name, value, order_keys);
  } else if (name == "phases") {
    options.phases = parse_option_flag(name, value);
  } else if (name == "style") {
    const auto* const style = std::ranges::find(style_names, value);
    if (style == style_names.end()) throw ValueError("style: expected table or tfprof, got '{}'", value);
    options.style = static_cast<ProfileStyle>(style - style_names.begin());
  } else if (name == "select") {
    const auto column_of = [&](const std::string& key) { return parse_column(name, key, select_keys); };
    options.select = detail::transformed(split_option_list(value), column_of);
  } else if (name == "output") {
    options.output = ProfileOutput::parse(value);
  } else {
    throw ValueError("there is no option '{}'; there are: {}", name, fmt::join(ProfileOptions::names(), ", "));
  }
}

std::string output_description(const ProfileOutput& output) {
  const std::string_view kind = output_kinds.at(static_cast<std::size_t>(output.format));
  if (!output.path.empty()) return fmt::format("{}:outfile={}", kind, output.path);
  return std::string(output.format == OutputFormat::text ? "stdout" : kind);
}

}  // namespace

std::string_view to_string(View view) {
  const auto index = static_cast<std::size_t>(view);
  return index < view_names.size() ? view_names[index] : "unknown";
}

std::string_view to_string(ProfileColumn column) {
  const auto index = static_cast<std::size_t>(column);
  return index < column_names.size() ? column_names[index] : "unknown";
}

ProfileOutput ProfileOutput::parse(std::string_view description) {
  if (description == "stdout") return {OutputFormat::text};
  constexpr std::string_view marker = ":outfile=";
  const std::size_t split = description.find(marker);
  const std::string_view path = split == std::string_view::npos ? "" : description.substr(split + marker.size());
  const auto* const kind = std::find(output_kinds.begin(), output_kinds.end(), description.substr(0, split));
  const auto format = static_cast<OutputFormat>(kind - output_kinds.begin());
  const bool needs_path =
      split != std::string_view::npos || format == OutputFormat::text || format >= OutputFormat::timeline;
  if (kind == output_kinds.end() || (path.empty() ? needs_path : format == OutputFormat::none)) {
    throw ValueError(
        "output: expected none, stdout, json, csv, folded, or KIND:outfile=PATH with the kind file, json, csv, folded, "
        "timeline or pprof; got '{}'",
        description);
  }
  return {format, std::string(path)};
}

void ProfileOptions::set(std::string_view name, std::string_view value) {
  ProfileOptions changed = *this;
  set_unchecked(changed, name, value);
  detail::require_valid_options(changed);
  *this = std::move(changed);
}

std::vector<std::string> ProfileOptions::names() {
  std::vector<std::string> all;
  for (const auto& [name, member] : number_options) all.emplace_back(name);
  for (const auto& [name, member] : regex_options) all.emplace_back(name);
  all.insert(all.end(), {"account_displayed_op_only", "order_by", "select", "output", "style", "phases"});
  return all;
}

std::string to_string(const ProfileOptions& options) {
  std::string text;
  const auto line = [&](std::string_view name, const std::string& value) {
    text += fmt::format("-{:<27}{}\n", name, value.empty() ? "''" : value);
  };
  for (const auto& [name, member] : number_options) line(name, std::to_string(options.*member));
  for (const auto& [name, member] : regex_options) line(name, fmt::format("{}", fmt::join(options.*member, ",")));
  line("account_displayed_op_only", options.account_displayed_op_only ? "true" : "false");
  line("order_by", std::string(to_string(options.order_by)));
  const auto columns = detail::transformed(options.select, [](ProfileColumn column) { return to_string(column); });
  line("select", fmt::format("{}", fmt::join(columns, ",")));
  line("output", output_description(options.output));
  line("style", std::string(style_names[options.style == ProfileStyle::tfprof ? 1 : 0]));
  line("phases", options.phases ? "true" : "false");
  return text;
}

void detail::require_valid_options(const ProfileOptions& options) {
  for (const auto& [name, member] : number_options) {
    const std::int64_t least = member == &ProfileOptions::step ? -1 : 0;
    if (options.*member < least) throw ValueError("{}: expected {} or more, got {}", name, least, options.*member);
  }
  if (options.order_by != ProfileColumn::automatic) parse_column("order_by", to_string(options.order_by), order_keys);
  for (const ProfileColumn column : options.select) parse_column("select", to_string(column), select_keys);
}

void detail::require_supported_output(View view, const ProfileOptions& options) {
  if (view > View::code) throw ValueError("profile: there is no view {}", static_cast<int>(view));
  const ProfileOutput& output = options.output;
  if (output.format > OutputFormat::pprof)
    throw ValueError("output: there is no format {}", static_cast<int>(output.format));
  if (output.format >= OutputFormat::timeline && output.path.empty()) {
    throw ValueError("output: {} needs a path", output_description(output));
  }
  if (output.format == OutputFormat::timeline && view == View::op) {
    throw ValueError("output: the op view has no timeline; use the graph, scope or code view");
  }
  if (output.format != OutputFormat::pprof) return;
  if (view != View::code) throw ValueError("output: pprof needs the code view, got the {} view", to_string(view));
  if (options.select.size() != 1 || field_of(options.select.front()) == nullptr) {
    throw ValueError("output: pprof needs select to be exactly one time, size, params or float_ops");
  }
}

}  // namespace tinyml
