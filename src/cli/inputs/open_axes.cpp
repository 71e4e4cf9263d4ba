#include "open_axes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "cli/commands.hpp"
#include "size_formula.hpp"
#include "tinyml/io/axis_names.hpp"

namespace tinyml::cli {
namespace {

constexpr std::int64_t default_length = 64;

/// Some exporters write one of these for every open axis, whatever its size.
bool is_no_axis_name(std::string_view name) { return name.empty() || name == "?" || name == "-1" || name == "None"; }

/// Nothing for a name that is no arithmetic on the names of other axes.
std::optional<SizeFormula> formula_of_axis(const std::string& name, FunctionRef<bool(const std::string&)> is_axis) {
  std::optional<SizeFormula> formula = parse_size_formula(name);
  const auto is_other_axis = [&](const auto& term) { return term.first != name && is_axis(term.first); };
  if (formula && (formula->factors.empty() || !std::ranges::all_of(formula->factors, is_other_axis))) formula.reset();
  return formula;
}

}  // namespace

OpenAxes::OpenAxes(const Model& model) : specs_(model.input_specs()), names_(detail::stated_axis_names(model)) {
  const std::vector<std::string> inputs = model.input_names();
  // A file may put its "batch" behind the steps of a sequence.
  const bool batch_is_taken = std::ranges::any_of(names_, [](const std::vector<std::string>& names) {
    return std::ranges::find(names, "batch") != names.end() && names.front() != "batch";
  });
  for (std::size_t i = 0; i < specs_.size(); ++i) {
    for (int axis = 0; axis < specs_[i].rank(); ++axis) {
      std::string& name = names_[i][static_cast<std::size_t>(axis)];
      if (specs_[i].shape[axis] != open_dim) {
        name.clear();
        continue;
      }
      if (is_no_axis_name(name))
        name = axis == 0 && !batch_is_taken ? "batch" : fmt::format("{}_size_{}", inputs[i], axis);
      if (index_of(name) == axes_.size())
        axes_.push_back({.name = name, .place = fmt::format("axis {} of {}", axis, inputs[i])});
      if (axis == 0) axes_[index_of(name)].comes_first = true;
    }
  }
}

std::size_t OpenAxes::index_of(std::string_view name) const {
  return static_cast<std::size_t>(std::ranges::find(axes_, name, &Axis::name) - axes_.begin());
}

std::size_t OpenAxes::batch_index() const {
  return static_cast<std::size_t>(std::ranges::find_if(axes_, &Axis::comes_first) - axes_.begin());
}

bool OpenAxes::has_batch() const { return batch_index() < axes_.size(); }

bool OpenAxes::has_lengths(std::size_t input) const {
  return std::ranges::any_of(names_[input],
                             [&](const std::string& name) { return !name.empty() && index_of(name) != batch_index(); });
}

void OpenAxes::refuse(const std::string& cause) const {
  if (axes_.empty()) throw UsageError(cause + "; the model has no open axes");
  std::vector<std::string> listed;
  for (const Axis& axis : axes_) {
    const std::string size = axis.size ? fmt::format(" = {}", *axis.size) : "";
    listed.push_back(fmt::format("'{}'{} ({})", axis.name, size, axis.place));
  }
  throw UsageError(fmt::format("{}; the open axes are {}", cause, fmt::join(listed, ", ")));
}

void OpenAxes::take_flag(Axis& axis, std::int64_t size, const std::string& flag) {
  if (axis.size && *axis.size != size) refuse(fmt::format("{} contradicts {}", flag, axis.source));
  axis.size = size;
  axis.source = flag;
  axis.from_flag = true;
}

void OpenAxes::take_size_flag(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const std::string_view digits = equals == std::string::npos ? "" : std::string_view(text).substr(equals + 1);
  int size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  if (error != std::errc() || end != digits.data() + digits.size() || size < 0)
    refuse(fmt::format("--size needs NAME=N, with N from 0 to {}, got '{}'", std::numeric_limits<int>::max(), text));
  const std::string name = text.substr(0, equals);
  if (index_of(name) == axes_.size()) refuse(fmt::format("--size {}: no open axis is named '{}'", text, name));
  take_flag(axes_[index_of(name)], size, "--size " + text);
}

void OpenAxes::take_batch_size_flag(std::int64_t size) {
  if (has_batch()) take_flag(axes_[batch_index()], size, fmt::format("--batch-size {}", size));
}

void OpenAxes::take_file(std::size_t input, const Shape& shape, const std::string& path) {
  if (shape.rank() != specs_[input].rank()) return;
  for (int at = 0; at < shape.rank(); ++at) {
    const std::string& name = names_[input][static_cast<std::size_t>(at)];
    if (name.empty()) continue;
    Axis& axis = axes_[index_of(name)];
    if (!axis.size) {
      axis.size = shape[at];
      axis.source = fmt::format("'{}'", path);
    } else if (*axis.size != shape[at]) {
      axis.dispute = fmt::format("{} contradicts '{}', whose shape {} gives '{}' the size {}", axis.source, path, shape,
                                 name, shape[at]);
      if (axis.from_flag) refuse(axis.dispute);
    }
  }
}

/// If this axis is named by a formula in which one size is unknown, it finds that size.
bool OpenAxes::solve(std::size_t index) {
  const std::string& name = axes_[index].name;
  std::optional<SizeFormula> zero =
      formula_of_axis(name, [&](const std::string& other) { return index_of(other) < axes_.size(); });
  if (!zero) return false;
  zero->factors[name] = -1;
  Axis* unknown = nullptr;
  for (const auto& [other, factor] : zero->factors) {
    Axis& axis = axes_[index_of(other)];
    if (!axis.size && unknown != nullptr) return false;
    if (!axis.size) unknown = &axis;
    zero->constant += factor * static_cast<double>(axis.size.value_or(0));
  }
  if (unknown == nullptr) return false;
  const double size = -zero->constant / zero->factors.at(unknown->name);
  if (!(size >= 0 && size <= std::numeric_limits<int>::max()) || size != std::trunc(size))
    refuse(fmt::format("by the axis '{}', '{}' would have the size {}", name, unknown->name, size));
  unknown->size = static_cast<std::int64_t>(size);
  unknown->source = fmt::format("'{}'", name);
  return true;
}

std::string OpenAxes::lengths_not_given() const {
  std::vector<std::string> names;
  for (const Axis& axis : axes_) {
    if (!axis.comes_first && axis.source.empty()) names.push_back(fmt::format("'{}'", axis.name));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void OpenAxes::complete(std::int64_t batch_size, std::optional<std::int64_t> open_size) {
  const auto solve_all = [&] {
    for (std::size_t i = 0; i < axes_.size();) i = solve(i) ? 0 : i + 1;
  };
  const auto is_axis = [&](const std::string& name) { return index_of(name) < axes_.size(); };
  const bool has_default = std::ranges::none_of(axes_, [](const Axis& axis) { return !axis.comes_first && axis.size; });
  solve_all();
  if (has_batch()) batch_size = axes_[batch_index()].size.value_or(batch_size);
  // A formula's terms are plain names, so this leaves none unsolved.
  for (Axis& axis : axes_) {
    if (axis.size || formula_of_axis(axis.name, is_axis)) continue;
    if (!axis.comes_first && !open_size && !has_default) {
      refuse(
          fmt::format("no size was given for {}, and a default might not fit the sizes that were; give --size NAME=N "
                      "or --open-size N",
                      lengths_not_given()));
    }
    axis.size = axis.comes_first ? batch_size : open_size.value_or(default_length);
    if (!axis.comes_first && open_size) axis.source = "--open-size";
    solve_all();
  }
}

Shape OpenAxes::shape_of(std::size_t input) const {
  Shape shape = specs_[input].shape;
  for (int at = 0; at < shape.rank(); ++at) {
    if (shape[at] != open_dim) continue;
    const Axis& axis = axes_[index_of(names_[input][static_cast<std::size_t>(at)])];
    if (!axis.dispute.empty()) refuse(axis.dispute + ", so the other inputs cannot be generated");
    shape[at] = axis.size.value();
  }
  return shape;
}

void OpenAxes::refuse_sizes(std::string_view cause) const {
  const std::string unsized = lengths_not_given();
  if (unsized.empty()) refuse(fmt::format("the model does not run at these sizes ({})", cause));
  refuse(fmt::format(
      "no size was given for {}, and the model does not run at the default ({}); give --size NAME=N or --input",
      unsized, cause));
}

}  // namespace tinyml::cli
