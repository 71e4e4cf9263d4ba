// load_torch_weights: pairs layers with modules, checks all, and only then assigns.
#include <fmt/ranges.h>

#include <set>

#include "core/variables/transactions.hpp"
#include "io/callbacks/run_identity.hpp"
#include "io/op_graph/imported_model.hpp"
#include "io/safetensors/mismatch.hpp"
#include "io/streams/limited_read.hpp"
#include "recording/phase.hpp"

namespace tinyml {
namespace detail::torch {
namespace {

void require_layers_of_options(const std::vector<Taker>& takers, const LoadTorchWeightsOptions& options) {
  const std::vector<std::string> paths = transformed(takers, &Taker::name);
  const std::vector<std::string> names = transformed(paths, dotted);
  const auto require = [&](std::string_view option, const std::string& path) {
    if (std::ranges::any_of(names, [outer = dotted(path)](const std::string& name) { return lies_in(name, outer); }))
      return;
    throw ValueError("load_torch_weights: the option {} has '{}', which is no layer with weights; those are {}", option,
                     path, fmt::join(paths, ", "));
  };
  for (const auto& [path, module] : options.names) require("names", path);
  for (const std::string& path : options.kept) require("kept", path);
  for (const auto& [path, first] : options.channels_first) require("channels_first", path);
}

void require_modules_of_names(const StateDict& state) {
  const std::vector<std::string> names = transformed(state.modules, &Module::name);
  for (const auto& [layer, module] : state.names) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return lies_in(name, module); })) continue;
    throw FileError("it has no module '{}' for layer '{}'; its modules are {}", module, layer, fmt::join(names, ", "));
  }
}

bool hold_same_values(const Module& a, const Module& b) {
  return std::ranges::equal(a.entries, b.entries, [](const auto& x, const auto& y) {
    if (x.first != y.first || x.second.shape != y.second.shape) return false;
    const Tensor first = x.second.read().contiguous();
    const Tensor second = y.second.read().contiguous();
    return bytes_of(first) == bytes_of(second);
  });
}

std::size_t hash_of_values(const Module& module) {
  std::size_t hash = 0;
  for (const auto& [key, entry] : module.entries)
    hash = hash * 31 + std::hash<std::string_view>()(bytes_of(entry.read().contiguous()));
  return hash;
}

/// A state dict lists a tied weight or a shared module under each of its names, and the model has it once. Of copies
/// with equal values, this keeps one that the model or the options name, or else the first.
void drop_tied_copies(const std::vector<Taker>& takers, const ModelTrace& trace, StateDict& state) {
  std::set<std::string> known;
  for (const Taker& taker : takers)
    known.insert(taker.place.steps.back().names.begin(), taker.place.steps.back().names.end());
  const auto is_known = [&](const Module* module) {
    return known.contains(module->place.steps.back().label) ||
           std::ranges::any_of(state.names, [&](const auto& told) { return told.second == module->name(); });
  };
  std::map<std::size_t, std::size_t> hashes;
  for (const Taker& taker : takers) {
    const std::size_t reads = trace.reads(taker.needs.front().variable);
    if (reads < 2 || state.modules.size() <= takers.size()) continue;
    std::vector<const Module*> fitting;
    for (const Module& module : state.modules) {
      if (taker.fault(module).empty()) fitting.push_back(&module);
    }
    std::ranges::stable_partition(fitting, is_known);
    std::set<std::size_t> copies;
    std::map<std::size_t, const Module*> by_hash;
    for (const Module* module : fitting) {
      const std::size_t node = module->place.steps.back().node;
      if (!hashes.contains(node)) hashes[node] = hash_of_values(*module);
      const auto [first, is_new] = by_hash.emplace(hashes[node], module);
      if (!is_new && copies.size() + 1 < reads && hold_same_values(*first->second, *module)) copies.insert(node);
    }
    std::erase_if(state.modules, [&](const Module& module) { return copies.contains(module.place.steps.back().node); });
  }
}

}  // namespace
}  // namespace detail::torch

void load_torch_weights(const Model& model, const std::filesystem::path& path, const LoadTorchWeightsOptions& options) {
  namespace torch = detail::torch;
  const detail::WholePhase phase(detail::phases::load);
  if (!model.built())
    throw StateError("load_torch_weights: model '{}' has no weights yet; build it first", model.name());
  if (detail::op_graph::is_imported(model))
    throw ValueError("load_torch_weights: model '{}' is an imported graph, which has no layers to pair", model.name());
  torch::StateDict state;
  detail::read_file_within_limits(path, [&] { state = torch::open_state_dict(path, options); });

  const torch::ModelTrace trace(model);
  std::vector<torch::Taker> takers = takers_of(model, weight_orders_of(model, trace), options.channels_first);
  torch::require_layers_of_options(takers, options);
  std::erase_if(takers, [&](const torch::Taker& taker) {
    const auto holds_it = [&](const std::string& kept) {
      return torch::lies_in(torch::dotted(taker.name()), torch::dotted(kept));
    };
    return std::ranges::any_of(options.kept, holds_it);
  });

  std::vector<Tensors> values;
  detail::keras::within(path.string(), [&] {
    torch::require_modules_of_names(state);
    torch::drop_tied_copies(takers, trace, state);
    const std::vector<std::optional<std::size_t>> pairs = pair_takers(takers, state, trace);
    require_complete_pairs(takers, state.modules, pairs);
    for (std::size_t i = 0; i < takers.size(); ++i) values.push_back(takers[i].values(state.modules[pairs[i].value()]));
  });
  const detail::JointAssignment together;
  for (std::size_t i = 0; i < takers.size(); ++i) {
    for (std::size_t j = 0; j < values[i].size(); ++j) takers[i].needs[j].variable.assign(values[i][j]);
  }
  if (options.kept.empty()) detail::note_loaded_weights(model);
}

}  // namespace tinyml
