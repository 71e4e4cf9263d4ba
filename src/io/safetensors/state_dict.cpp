#include "io/safetensors/state_dict.hpp"

#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <set>

#include "io/keras/saved_form.hpp"
#include "io/safetensors/safetensors_file.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/limited_read.hpp"
#include "io/streams/signatures.hpp"
#include "support/json.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/math.hpp"
#include "tinyml/ops/reductions.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail {
namespace torch {
namespace {

using Entries = std::map<std::string, StoredWeight>;

bool starts_as_safetensors(std::string_view start) {
  return start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

void add_entries_of_file(const std::filesystem::path& path, Entries& entries) {
  const std::string start = start_of_file(path, 256);
  if (!starts_as_safetensors(start) && (is_zip_signature(start) || start.starts_with('\x80'))) {
    throw FileError(
        "this is a pickle or an archive, as torch.save writes, which only Python can read; there, save the weights "
        "with safetensors.torch.save_file(model.state_dict(), \"model.safetensors\")");
  }
  if (start.empty() || start.starts_with("version https://git-lfs")) refuse_unknown_content(start);
  const SafetensorsFile file = open_safetensors(path);
  for (const StoredWeight& weight : file.weights) {
    if (!entries.emplace(weight.name, weight).second) throw FileError("entry '{}' is there twice", weight.name);
  }
  if (!file.metadata.is_object()) return;
  // Of tensors that are tied, `save_model` writes one, and notes its name under those of the others.
  for (const auto& [name, written] : file.metadata.as_object()) {
    const auto found = written.is_string() ? entries.find(written.as_string()) : entries.end();
    if (found != entries.end()) entries.emplace(name, found->second);
  }
}

/// The shard of each entry.
Config read_weight_map(const std::filesystem::path& index) {
  const std::int64_t size = open_joined_files({index}, "the index")->max_size();
  require_within(&FileLimits::text_bytes, size, "its size");
  return parse_json(start_of_file(index, static_cast<std::uint64_t>(size))).at("weight_map");
}

std::set<std::string> shards_in(const Config& weight_map) {
  std::set<std::string> shards;
  for (const Config::Entry& entry : weight_map.as_object()) shards.insert(entry.value.as_string());
  require_within(&FileLimits::entries, shards.size(), "the number of its shards");
  return shards;
}

Entries entries_of_files(const std::filesystem::path& path) {
  Entries entries;
  if (!has_ending(path, ".json")) {
    add_entries_of_file(path, entries);
    return entries;
  }
  const Config weight_map = read_weight_map(path);
  for (const std::string& shard : shards_in(weight_map))
    keras::within(fmt::format("shard '{}'", shard), [&] { add_entries_of_file(file_beside(path, shard), entries); });
  for (const auto& [name, shard] : weight_map.as_object()) {
    if (!entries.contains(name)) throw FileError("shard '{}' lacks entry '{}'", shard.as_string(), name);
  }
  return entries;
}

std::vector<std::string> steps_of_name(std::string_view name) {
  std::vector<std::string> steps;
  for (std::size_t start = 0, end = 0; start < name.size(); start = end + 1) {
    end = std::min(name.find('.', start), name.size());
    steps.emplace_back(name.substr(start, end - start));
  }
  return steps;
}

/// Without the steps that `torch.compile` adds, and if all is `wrapped`, that of `DataParallel`.
std::string without_wrappers(std::string_view name, bool wrapped) {
  std::vector<std::string> steps = steps_of_name(name);
  require_within(&FileLimits::json_depth, steps.size(), "the number of steps in a name");
  std::erase(steps, "_orig_mod");
  if (wrapped && !steps.empty() && steps.front() == "module") steps.erase(steps.begin());
  return fmt::format("{}", fmt::join(steps, "."));
}

/// The length of each slice of `direction` becomes the entry of `length` for it.
std::optional<StoredWeight> weight_of_norm(const StoredWeight& length, const StoredWeight& direction) {
  const Shape& sizes = length.shape;
  if (!sizes.empty() && sizes.rank() != direction.shape.rank()) return std::nullopt;
  Axes summed;
  for (int axis = 0; axis < direction.shape.rank(); ++axis) {
    if (sizes.empty() || sizes[axis] == 1) {
      summed.push_back(axis);
    } else if (sizes[axis] != direction.shape[axis]) {
      return std::nullopt;
    }
  }
  if (summed.rank() + 1 < direction.shape.rank()) return std::nullopt;
  return StoredWeight{direction.name, direction.shape, [=] {
                        const Tensor v = direction.read();
                        const Tensor squares = summed.empty() ? square(v) : sum(square(v), summed, {.keepdims = true});
                        return v * (length.read() / sqrt(squares));
                      }};
}

/// Puts the weight in the place of the two entries that either version of `weight_norm` keeps of it.
void fold_weight_norms(Entries& entries, const std::set<std::string>& named) {
  constexpr std::string_view holder = "parametrizations.";
  for (const auto& [name, length] : Entries(entries)) {
    std::string weight;
    std::string other = name;
    if (const std::size_t at = name.rfind(holder); at != std::string::npos && name.ends_with(".original0")) {
      weight = name.substr(0, name.rfind('.')).erase(at, holder.size());
      other.back() = '1';
    } else if (name.ends_with("_g") && name.substr(name.rfind('.') + 1).starts_with("weight_")) {
      weight = name.substr(0, name.size() - 2);
      other.back() = 'v';
    }
    if (weight.empty() || !entries.contains(other) || entries.contains(weight) || named.contains(name)) continue;
    if (std::optional<StoredWeight> whole = weight_of_norm(length, entries.at(other))) {
      entries.erase(name);
      entries.erase(other);
      entries.emplace(weight, std::move(*whole));
    }
  }
}

std::optional<std::int64_t> index_in_name(std::string_view text) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<std::int64_t>(number) : std::nullopt;
}

Projection projection_named(std::string_view name) {
  if (keras::is_among(name, "query q q_proj q_lin to_q wq")) return Projection::query;
  if (keras::is_among(name, "key k k_proj k_lin to_k wk")) return Projection::key;
  if (keras::is_among(name, "value v v_proj v_lin to_v wv")) return Projection::value;
  return keras::is_among(name, "out o out_proj o_proj out_lin to_out wo") ? Projection::output : Projection::none;
}

class ModuleGrouper {
 public:
  /// With `alone`, it is a bare parameter whatever its name is.
  void add(const std::string& name, const StoredWeight& weight, bool alone) {
    std::vector<std::string> owner = steps_of_name(name);
    const std::string key = owner.empty() ? "" : owner.back();
    if (key == "num_batches_tracked") return;
    if (!owner.empty()) owner.pop_back();
    if (!alone && keras::is_among(key, "weight bias running_mean running_var weight_ih weight_hh bias_ih bias_hh")) {
      module_at(owner).entries.emplace(key, weight);
    } else if (alone || !(add_recurrent(owner, key, weight) || add_attention(owner, key, weight))) {
      Module& parameter = module_at(owner, key);
      parameter.entries.emplace("", weight);
      if (!alone && keras::is_among(key, "bias_k bias_v"))
        parameter.refusal = "no layer has the add_bias_kv of nn.MultiheadAttention";
    }
  }

  [[nodiscard]] std::vector<Module> finish() {
    std::vector<Module> modules;
    for (auto& [node, module] : modules_) modules.push_back(std::move(module));
    std::ranges::sort(modules, [](const Module& a, const Module& b) {
      return std::ranges::lexicographical_compare(a.place.steps, b.place.steps, [](const Step& x, const Step& y) {
        return std::tie(x.number, x.label) < std::tie(y.number, y.label);
      });
    });
    return modules;
  }

 private:
  Module& module_at(std::vector<std::string> labels, const std::optional<std::string>& last = std::nullopt) {
    if (last) labels.push_back(*last);
    Place place{.steps = {Step{}}};
    for (const std::string& label : labels) {
      const std::size_t node = nodes_.try_emplace({place.steps.back().node, label}, nodes_.size() + 1).first->second;
      place.steps.push_back({node, label, {label}, index_in_name(label)});
      place.projection = projection_named(label);
    }
    return modules_.try_emplace(place.steps.back().node, Module{.place = place}).first->second;
  }

  /// For a key such as "weight_ih_l0_reverse".
  bool add_recurrent(const std::vector<std::string>& owner, std::string_view key, const StoredWeight& weight) {
    const std::size_t at = key.find("_l");
    if (at == std::string::npos) return false;
    const std::string kind(key.substr(0, at));
    const bool reverse = key.ends_with("_reverse");
    const std::string_view digits = key.substr(0, reverse ? key.rfind('_') : key.size()).substr(at + 2);
    const std::optional<std::int64_t> layer = index_in_name(digits);
    if (!layer || !keras::is_among(kind, "weight_ih weight_hh bias_ih bias_hh weight_hr")) return false;
    Module& cell = module_at(owner, std::string(key.substr(at + 1)));
    cell.place.steps.back().number = 2 * *layer + (reverse ? 1 : 0);
    cell.reverse = reverse;
    cell.entries.emplace(kind, weight);
    if (kind == "weight_hr") cell.refusal = "no layer has the proj_size of nn.LSTM";
    return true;
  }

  bool add_attention(const std::vector<std::string>& owner, std::string_view key, const StoredWeight& weight) {
    const bool packed =
        keras::is_among(key, "in_proj_weight in_proj_bias") && !weight.shape.empty() && weight.shape.front() % 3 == 0;
    constexpr std::array<std::string_view, 3> parts{"query", "key", "value"};
    for (std::int64_t i = 0; i < 3; ++i) {
      const std::string part(parts[static_cast<std::size_t>(i)]);
      if (packed) {
        const std::int64_t rows = weight.shape.front() / 3;
        const auto read = [=] { return slice(weight.read(), 0, {i * rows, (i + 1) * rows}); };
        module_at(owner, part)
            .entries.emplace(key.substr(key.rfind('_') + 1),
                             StoredWeight{weight.name, weight.shape.with(0, rows), read});
      } else if (key == part.substr(0, 1) + "_proj_weight") {
        module_at(owner, part).entries.emplace("weight", weight);
        return true;
      }
    }
    return packed;
  }

  std::map<std::pair<std::size_t, std::string>, std::size_t> nodes_;  // By parent and label.
  std::map<std::size_t, Module> modules_;
};

}  // namespace

std::string Module::contents() const {
  std::vector<std::string> parts;
  for (const auto& [key, entry] : entries) parts.push_back(key + (key.empty() ? "" : " ") + to_string(entry.shape));
  return fmt::format("{}", fmt::join(parts, ", "));
}

StateDict open_state_dict(const std::filesystem::path& path, const LoadTorchWeightsOptions& options) {
  const Entries stored = entries_of_files(path);
  const bool wrapped = std::ranges::all_of(
      stored, [](const auto& entry) { return without_wrappers(entry.first, false).starts_with("module."); });
  Entries entries;
  for (const auto& [name, weight] : stored) {
    const auto [first, is_new] = entries.emplace(without_wrappers(name, wrapped), weight);
    if (!is_new) throw FileError("entries '{}' and '{}' name one weight", first->second.name, name);
  }

  StateDict state;
  std::set<std::string> named;
  for (const auto& [layer, module] : options.names)
    named.insert(state.names[layer] = without_wrappers(module, wrapped));
  std::vector<std::string> ignored;
  for (const std::string& name : options.ignored) named.insert(ignored.emplace_back(without_wrappers(name, wrapped)));

  fold_weight_norms(entries, named);
  ModuleGrouper grouper;
  for (const auto& [name, weight] : entries) grouper.add(name, weight, named.contains(name));
  state.modules = grouper.finish();
  std::erase_if(state.modules, [&](const Module& module) {
    return std::ranges::any_of(ignored,
                               [name = module.name()](const std::string& each) { return lies_in(name, each); });
  });
  return state;
}

}  // namespace torch

std::vector<std::filesystem::path> files_of_state_dict(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> files;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return files;
  read_file_within_limits(path, [&] {
    if (has_ending(path, ".safetensors.index.json")) {
      files.push_back(path);
      for (const std::string& shard : torch::shards_in(torch::read_weight_map(path)))
        files.push_back(file_beside(path, shard));
    } else if (torch::starts_as_safetensors(start_of_file(path, 16)) &&
               std::ranges::any_of(open_safetensors(path).weights, has_torch_name)) {
      files.push_back(path);
    }
  });
  return files;
}

}  // namespace tinyml::detail
