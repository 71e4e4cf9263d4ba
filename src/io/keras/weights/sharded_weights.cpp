#include "io/keras/weights/sharded_weights.hpp"

#include <map>
#include <optional>
#include <set>

#include "io/json_files.hpp"
#include "io/keras/saved_form.hpp"
#include "io/keras/weights/weight_layout.hpp"
#include "io/streams/byte_stream.hpp"
#include "io/streams/file_set.hpp"
#include "io/streams/signatures.hpp"
#include "support/json.hpp"
#include "support/limit_checks.hpp"

namespace tinyml::detail::keras {
namespace {

std::set<std::string> listed_shards(const Config& list) {
  std::set<std::string> names;
  for (const auto& [group, shards] : list.at("weight_map").as_object()) {
    for (const Config& shard : shards.is_list() ? shards.as_list() : std::vector<Config>{shards})
      names.insert(shard.as_string());
  }
  return names;
}

struct ShardPlan {
  std::vector<Hdf5Contents> shards = std::vector<Hdf5Contents>(1);
  std::map<std::string, std::set<std::size_t>> groups{};  // With the shards that each is in.
  std::int64_t bytes = 0;
};

ShardPlan plan_shards(const Hdf5Contents& whole, std::int64_t max_shard_bytes) {
  ShardPlan plan;
  std::int64_t filled = 0;
  for (const auto& [name, value] : whole.datasets) {
    const std::int64_t bytes = value.spec().bytes();
    if (filled > 0 && filled + bytes > max_shard_bytes) {
      plan.shards.emplace_back();
      filled = 0;
    }
    filled += bytes;
    plan.bytes += bytes;
    plan.shards.back().datasets.emplace_back(name, value);
    plan.groups[name.substr(0, name.rfind('/'))].insert(plan.shards.size() - 1);
  }
  for (const Hdf5Contents::Attribute& attribute : whole.attributes) {
    const auto found = plan.groups.find(attribute.group);
    for (const std::size_t shard : found != plan.groups.end() ? found->second : std::set<std::size_t>{0})
      plan.shards[shard].attributes.push_back(attribute);
  }
  return plan;
}

}  // namespace

std::vector<std::string> shard_files(const std::filesystem::path& path) {
  if (!is_shard_list(start_of_file(path, 256))) return {};
  const std::set<std::string> names = listed_shards(parse_json(read_json_text(path)));
  return {names.begin(), names.end()};
}

void write_shards(const Hdf5Contents& whole, const std::filesystem::path& path, std::int64_t max_shard_bytes) {
  if (max_shard_bytes < 1) throw ValueError("save_weights: max_shard_bytes must be positive, got {}", max_shard_bytes);
  const ShardPlan plan = plan_shards(whole, max_shard_bytes);
  if (plan.groups.empty()) throw ValueError("{}: the model has no weights to put in shards", path.string());
  require_regular_target(path);
  FileSet files(path, shard_files, [&](const std::filesystem::path& main, int attempt) {
    const std::string stem = main.stem().stem().string();
    // Keras opens the first shard by its usual name, whatever the list says, so no other names will do.
    if (attempt > 0) {
      throw FileError("cannot write '{}': a file that is not its own has the name of a shard, {}_*.weights.h5",
                      path.string(), stem);
    }
    std::vector<std::string> names;
    while (names.size() < plan.shards.size()) names.push_back(fmt::format("{}_{:05}.weights.h5", stem, names.size()));
    return names;
  });
  for (std::size_t i = 0; i < plan.shards.size(); ++i)
    within(path.string(), [&] { plan.shards[i].write(files.part(i).temporary_path()); });
  files.commit([&](const std::vector<std::string>& names) {
    Config map = Config::object();
    for (const auto& [group, places] : plan.groups)
      mutable_entries(map).push_back(
          {"/" + group, transformed(places, [&](std::size_t at) { return Config(names[at]); })});
    return to_string(
        Config::object({{"metadata", Config::object({{"total_size", plan.bytes}})}, {"weight_map", std::move(map)}}));
  });
}

Hdf5File open_shards(const std::filesystem::path& path, const Config& list) {
  const std::set<std::string> names = listed_shards(list);
  require_within(&FileLimits::entries, names.size(), "the number of its shards");
  std::optional<Hdf5File> whole;
  for (const std::string& name : names) {
    within(fmt::format("shard '{}'", name), [&] {
      const std::filesystem::path file = file_beside(path, name);
      if (std::error_code error; !std::filesystem::is_regular_file(file, error)) throw FileError("it is missing");
      credit_file(file);
      if (whole) {
        whole->add_shard(Hdf5File::open(file));
      } else {
        whole.emplace(Hdf5File::open(file));
      }
    });
  }
  if (!whole) throw FileError("entry 'weight_map' lists no shards");
  return std::move(*whole);
}

}  // namespace tinyml::detail::keras
