#include "io/keras/weights/sharded_weights.hpp"

#include <optional>
#include <set>

#include "io/keras/saved_form.hpp"
#include "io/streams/byte_stream.hpp"
#include "support/limit_checks.hpp"

namespace tinyml::detail::keras {

Hdf5File open_shards(const std::filesystem::path& path, const Config& list) {
  std::set<std::string> names;
  for (const auto& [group, shards] : list.at("weight_map").as_object()) {
    for (const Config& shard : shards.is_list() ? shards.as_list() : std::vector<Config>{shards})
      names.insert(shard.as_string());
  }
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
