#include "io/safetensors/mismatch.hpp"

#include <fmt/ranges.h>

#include <list>

namespace tinyml::detail::torch {
namespace {

using Lines = std::vector<std::string>;

std::string section_of(std::string_view title, const Lines& lines) {
  constexpr std::size_t most = 100;
  if (lines.empty()) return {};
  const auto shown = std::span(lines).first(std::min(lines.size(), most));
  return fmt::format("\n  {}:\n    {}{}", title, fmt::join(shown, "\n    "),
                     lines.size() > most ? fmt::format("\n    and {} more", lines.size() - most) : "");
}

void add_option_text(Lines& options, std::string_view name, const Lines& values) {
  if (!values.empty()) options.push_back(fmt::format(".{} = {{{}}}", name, fmt::join(values, ", ")));
}

std::string line_of(const Taker& taker) {
  return fmt::format("'{}' ({}): {}", taker.name(), taker.kind, taker.contents());
}
std::string line_of(const Module& module) { return fmt::format("'{}': {}", module.name(), module.contents()); }

/// The options that would pair what is left: each taker with the first module that fits it, and if
/// possible one that is the same part of an attention, or no such part.
Lines guessed_options(const std::vector<const Taker*>& takers, std::list<const Module*> modules) {
  Lines names;
  Lines kept;
  for (const Taker* taker : takers) {
    const auto fits = [&](const Module* module) {
      const Projection projection = taker->place.projection;
      return (projection == Projection::none || module->place.projection == Projection::none ||
              projection == module->place.projection) &&
             taker->fault(*module).empty();
    };
    auto found = std::ranges::find_if(modules, [&](const Module* module) {
      return module->place.projection == taker->place.projection && fits(module);
    });
    if (found == modules.end()) found = std::ranges::find_if(modules, fits);
    if (found == modules.end()) {
      kept.push_back(fmt::format("\"{}\"", taker->name()));
    } else {
      names.push_back(fmt::format(R"({{"{}", "{}"}})", taker->name(), (*found)->name()));
      modules.erase(found);
    }
  }
  Lines options;
  add_option_text(options, "names", names);
  add_option_text(options, "kept", kept);
  add_option_text(options, "ignored",
                  transformed(modules, [](const Module* each) { return '"' + each->name() + '"'; }));
  return options;
}

}  // namespace

void require_complete_pairs(const std::vector<Taker>& takers, const std::vector<Module>& modules,
                            const std::vector<std::optional<std::size_t>>& pairs) {
  Lines refusals;
  Lines faults;
  Lines doubts;
  Lines lost;
  Lines orders;
  std::vector<const Taker*> lone_takers;
  std::vector<bool> taken(modules.size());
  for (std::size_t i = 0; i < takers.size(); ++i) {
    const Taker& taker = takers[i];
    if (!taker.refusal.empty()) refusals.push_back(fmt::format("layer '{}': {}", taker.name(), taker.refusal));
    if (taker.in_doubt) {
      (taker.order_lost ? lost : doubts).push_back(line_of(taker));
      orders.push_back(fmt::format(R"({{"{}", {}}})", taker.name(), !taker.order_lost));
    }
    if (const std::optional<std::size_t>& index = pairs[i]) {
      const Module& module = modules[*index];
      taken[*index] = true;
      if (const std::string fault = taker.fault(module); !fault.empty())
        faults.push_back(fmt::format("layer {}\n    module {}\n      {}", line_of(taker), line_of(module), fault));
    } else {
      lone_takers.push_back(&taker);
    }
  }
  std::list<const Module*> lone_modules;
  for (std::size_t i = 0; i < modules.size(); ++i) {
    const Module& module = modules[i];
    if (!module.refusal.empty()) {
      refusals.push_back(fmt::format("module '{}': {}", module.name(), module.refusal));
    } else if (!taken[i]) {
      lone_modules.push_back(&module);
    }
  }

  const auto line_at = [](const auto* each) { return line_of(*each); };
  std::string text =
      section_of("not supported", refusals) + section_of("pairs that do not fit", faults) +
      section_of("layers whose module is missing, or could be one of several", transformed(lone_takers, line_at)) +
      section_of("modules that no layer has taken", transformed(lone_modules, line_at)) +
      section_of("layers on an image whose channels PyTorch may have had first (true) or where they are here (false)",
                 doubts) +
      section_of("layers on a flattened image whose order cannot be followed; give it PyTorch's order, and say false",
                 lost);
  if (text.empty()) return;
  Lines options = guessed_options(lone_takers, std::move(lone_modules));
  add_option_text(options, "channels_first", orders);
  if (!options.empty()) {
    text += fmt::format(
        "\n  These options settle what is open. They are a guess, so check each against the PyTorch model:\n"
        "    load_torch_weights(model, path, {{{}}});",
        fmt::join(options, ", "));
  }
  throw FileError("PyTorch's weights do not fit the model:{}", text);
}

}  // namespace tinyml::detail::torch
