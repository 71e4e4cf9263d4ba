// Keras sorts the layers of a model that it reads, and then takes their weights by position.
#include <algorithm>
#include <map>
#include <numeric>

#include "io/keras/describe.hpp"

namespace tinyml::detail::keras {

std::vector<std::size_t> keras_layer_order(const std::vector<Config>& entries, const Config& outputs) {
  using Call = std::pair<std::size_t, std::size_t>;  // An entry and one of its nodes.
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < entries.size(); ++i) by_name[text_of(entries[i], "name")] = i;
  const auto calls_in = [&](const Config& value) {
    return transformed(references_in(value), [&](const Config& each) {
      const Reference reference = Reference::from_config(each);
      return Call(by_name.at(reference.layer), reference.node);
    });
  };

  std::map<Call, std::vector<Call>> sources;
  std::vector<std::ptrdiff_t> met(entries.size(), -1);
  std::vector<Call> finished;
  std::vector<std::pair<Call, bool>> pending;  // With whether its sources are done.
  const auto walk_next = [&](const std::vector<Call>& calls) {
    for (auto call = calls.rbegin(); call != calls.rend(); ++call) pending.emplace_back(*call, false);
  };
  for (walk_next(calls_in(outputs)); !pending.empty();) {
    const auto [call, done] = pending.back();
    pending.pop_back();
    if (done) finished.push_back(call);
    if (sources.contains(call)) continue;
    if (met[call.first] < 0) met[call.first] = std::ssize(sources);
    const std::vector<Config>& nodes = entries[call.first].at("inbound_nodes").as_list();
    pending.emplace_back(call, true);
    walk_next(sources[call] = nodes.empty() ? std::vector<Call>() : calls_in(nodes[call.second]));
  }

  std::map<Call, std::size_t> call_depths;
  std::vector<std::size_t> depths(entries.size());
  for (auto call = finished.rbegin(); call != finished.rend(); ++call) {
    const std::size_t depth = depths[call->first] = std::max(call_depths[*call], depths[call->first]);
    for (const Call& source : sources[*call]) call_depths[source] = std::max(call_depths[source], depth + 1);
  }

  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  // What only an added loss or metric needs comes last, as it is listed.
  const auto side = std::stable_partition(order.begin(), order.end(), [&](std::size_t at) {
    return met[at] >= 0 || entries[at].at("inbound_nodes").as_list().empty();
  });
  std::stable_sort(order.begin(), side, [&](std::size_t a, std::size_t b) {
    return depths[a] != depths[b] ? depths[a] > depths[b] : met[a] < met[b];
  });
  return order;
}

}  // namespace tinyml::detail::keras
