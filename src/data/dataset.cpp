// Dataset: its sources, its passes, and the transformations that hold no elements.
#include "tinyml/data/dataset.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "data/source.hpp"
#include "recording/phase.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml {
namespace {

void require_count_or_infinite(std::string_view who, std::int64_t count) {
  if (count < Dataset::infinite) {
    throw ValueError("{}: the count must be at least 0, or Dataset::infinite, got {}", who, count);
  }
}

/// One of the datasets that `zip` reads.
struct ZipPart {
  Dataset dataset;
  Tensors Example::* role;
  Dataset::Pass pass{};
};

std::int64_t zipped_cardinality(const std::vector<ZipPart>& parts, bool shortest) {
  std::int64_t known = Dataset::infinite;
  bool any_unknown = false;
  for (const ZipPart& part : parts) {
    const std::int64_t count = part.dataset.cardinality();
    any_unknown = any_unknown || count == Dataset::unknown;
    if (count < 0) continue;
    if (known >= 0 && known != count && !shortest) {
      throw ValueError("Dataset::zip: the datasets must have the same number of elements, got {} and {}", known, count);
    }
    known = known < 0 ? count : std::min(known, count);
  }
  return any_unknown ? Dataset::unknown : known;
}

}  // namespace

const Tensor& Example::input(std::size_t index) const {
  if (index >= inputs.size()) throw IndexError("the example has {} inputs, so no input {}", inputs.size(), index);
  return inputs[index];
}

const Tensor& Example::target(std::size_t index) const {
  if (index >= targets.size()) throw IndexError("the example has {} targets, so no target {}", targets.size(), index);
  return targets[index];
}

Dataset detail::DataSource::make(std::string_view kind, Start start, std::int64_t cardinality, const CallSite& site,
                                 std::shared_ptr<const TensorSlices> slices) {
  const auto source = std::make_shared<DataSource>();
  source->phase = fmt::format("{}/{}", phases::data, site.name.empty() ? kind : site.name);
  source->location = site.location;
  source->start = std::move(start);
  source->cardinality = cardinality;
  source->slices = std::move(slices);
  return Dataset(source);
}

const detail::DataSource& Dataset::source() const {
  if (!defined()) throw StateError("the dataset is undefined");
  return *source_;
}

std::int64_t Dataset::cardinality() const { return source().cardinality; }

Dataset::Pass Dataset::pass(std::int64_t number) const {
  // The generator may refer to what its `start` captured, so the source lives as long, and goes last.
  struct Reading {
    std::shared_ptr<const detail::DataSource> source;
    Generator generator;
  };
  const detail::NamingPhase phase(source().phase, source().location);
  const auto reading = std::make_shared<Reading>(Reading{source_, source().start(number)});
  Pass result;
  result.generator_ = {reading, &reading->generator};
  result.source_ = source_.get();
  return result;
}

Dataset::Iterator Dataset::begin() const { return Iterator(pass(source().loops++)); }

bool Dataset::Pass::next(Example& example) const {
  for (const auto role : detail::example_roles) (example.*role).clear();
  if (generator_ == nullptr || *generator_ == nullptr) return false;
  const detail::NamingPhase phase(source_->phase, source_->location);
  if ((*generator_)(example)) return true;
  *generator_ = nullptr;  // Closes files and ends threads.
  return false;
}

Dataset Dataset::from_tensor_slices(TensorSpan inputs, TensorSpan targets, TensorSpan sample_weights) {
  Example tensors{inputs.to_vector(), targets.to_vector(), sample_weights.to_vector()};
  const std::int64_t rows = detail::count_rows("Dataset::from_tensor_slices", tensors);
  return detail::slice_tensors({.tensors = std::move(tensors), .rows = rows});
}

Dataset Dataset::from_generator(std::function<Generator(std::int64_t)> start, std::int64_t cardinality,
                                const CallSite& site) {
  if (start == nullptr) throw ValueError("Dataset::from_generator: the function is empty");
  if (cardinality < unknown) {
    throw ValueError("Dataset::from_generator: the cardinality must be a count, infinite or unknown, got {}",
                     cardinality);
  }
  return detail::DataSource::make("generator", std::move(start), cardinality, site);
}

Dataset Dataset::from_function(std::int64_t count, std::function<Example(std::int64_t)> make, const CallSite& site) {
  require_count_or_infinite("Dataset::from_function", count);
  if (make == nullptr) throw ValueError("Dataset::from_function: the function is empty");
  const auto start = [count, make = std::move(make)](std::int64_t /*pass*/) {
    return [count, make, index = std::int64_t{0}](Example& example) mutable {
      if (index == count) return false;
      example = make(index++);
      return true;
    };
  };
  return detail::DataSource::make("generator", start, count, site);
}

Dataset Dataset::range(std::int64_t count) {
  return from_function(count, [](std::int64_t index) { return Example{.inputs = {scalar(index)}}; }, "range");
}

Dataset Dataset::zip(const Parts& parts) {
  std::vector<ZipPart> all;
  for (const Dataset& dataset : parts.inputs) all.push_back({dataset, &Example::inputs});
  for (const Dataset& dataset : parts.targets) all.push_back({dataset, &Example::targets});
  for (const Dataset& dataset : parts.sample_weights) all.push_back({dataset, &Example::sample_weights});
  if (all.empty()) throw ValueError("Dataset::zip: expected at least one dataset, got none");
  // Each needs a node of its own in a profile.
  std::map<std::string, int> namesakes;
  for (ZipPart& part : all) {
    const detail::DataSource& source = part.dataset.source();
    const int before = namesakes[source.phase]++;
    if (before == 0) continue;
    const std::string name = fmt::format("{}_{}", source.phase.substr(detail::phases::data.size() + 1), before);
    const auto start_part = [named = part.dataset](std::int64_t number) { return named.source().start(number); };
    part.dataset = detail::DataSource::make(name, start_part, source.cardinality, source.location);
  }

  const auto start = [all, shortest = parts.shortest](std::int64_t number) {
    std::vector<ZipPart> readers = all;
    for (ZipPart& reader : readers) reader.pass = reader.dataset.pass(number);
    return [readers, shortest, piece = Example(), count = std::int64_t{0}](Example& example) mutable {
      bool ended = false;
      bool finite_goes_on = false;
      for (const ZipPart& reader : readers) {
        if (!reader.pass.next(piece)) {
          ended = true;
          continue;
        }
        finite_goes_on = finite_goes_on || reader.dataset.cardinality() != infinite;
        Tensors& destination = example.*reader.role;
        for (const auto role : detail::example_roles) {
          destination.insert(destination.end(), (piece.*role).begin(), (piece.*role).end());
        }
      }
      if (ended && finite_goes_on && !shortest) {
        throw ValueError("Dataset::zip: the datasets must have the same number of elements, but only some end after {}",
                         count);
      }
      ++count;
      return !ended;
    };
  };
  return detail::DataSource::make("zip", start, zipped_cardinality(all, parts.shortest));
}

Dataset Dataset::zip(const Dataset& inputs, const Dataset& targets) {
  return zip(Parts{.inputs = {inputs}, .targets = {targets}});
}

Dataset Dataset::map(std::function<Example(Example)> transform, const CallSite& site) const {
  if (transform == nullptr) throw ValueError("Dataset::map: the function is empty");
  const auto start = [self = *this, transform = std::move(transform)](std::int64_t number) {
    return [upstream = self.pass(number), transform](Example& example) {
      if (!upstream.next(example)) return false;
      example = transform(std::move(example));
      return true;
    };
  };
  return detail::DataSource::make("map", start, cardinality(), site);
}

Dataset Dataset::filter(std::function<bool(const Example&)> keep, const CallSite& site) const {
  if (keep == nullptr) throw ValueError("Dataset::filter: the function is empty");
  const auto start = [self = *this, keep = std::move(keep)](std::int64_t number) {
    return [upstream = self.pass(number), keep](Example& example) {
      while (upstream.next(example)) {
        if (keep(example)) return true;
      }
      return false;
    };
  };
  return detail::DataSource::make("filter", start, cardinality() == infinite ? infinite : unknown, site);
}

Dataset Dataset::repeat(std::int64_t count) const {
  require_count_or_infinite("Dataset::repeat", count);
  const std::int64_t once = cardinality();
  std::int64_t total = unknown;
  if (count == 0 || once == 0) {
    total = 0;
  } else if (count == infinite || once == infinite) {
    total = infinite;
  } else if (once > 0 && once <= std::numeric_limits<std::int64_t>::max() / count) {
    total = once * count;
  }
  const auto start = [self = *this, count](std::int64_t number) {
    // Each repetition of each pass gets a number of its own, and so its own order.
    const std::uint64_t stride = count == infinite ? std::uint64_t{1} << 32U : static_cast<std::uint64_t>(count);
    const std::uint64_t first = static_cast<std::uint64_t>(number) * stride;
    return [self, count, first, upstream = Pass(), started = std::int64_t{0}](Example& example) mutable {
      if (upstream.next(example)) return true;
      while (started != count) {
        upstream = self.pass(static_cast<std::int64_t>(first + static_cast<std::uint64_t>(started++)));
        if (upstream.next(example)) return true;
        if (count == infinite) break;  // Repeating nothing would never return.
      }
      return false;
    };
  };
  return detail::DataSource::make("repeat", start, total);
}

Dataset Dataset::take(std::int64_t count) const {
  require_count_or_infinite("Dataset::take", count);
  const std::int64_t all = cardinality();
  if (count == infinite) return *this;
  const auto start = [self = *this, count](std::int64_t number) {
    return [upstream = self.pass(number), left = count](Example& example) mutable {
      return left-- > 0 && upstream.next(example);
    };
  };
  return detail::DataSource::make("take", start, all == infinite ? count : std::min(all, count));
}

Dataset Dataset::skip(std::int64_t count) const {
  if (count < 0) throw ValueError("Dataset::skip: the count must be at least 0, got {}", count);
  const auto start = [self = *this, count](std::int64_t number) {
    return [upstream = self.pass(number), left = count](Example& example) mutable {
      while (left > 0 && upstream.next(example)) --left;
      return upstream.next(example);
    };
  };
  const std::int64_t all = cardinality();
  return detail::DataSource::make("skip", start, all < 0 ? all : std::max<std::int64_t>(all - count, 0));
}

Dataset Dataset::shard(std::int64_t num_shards, std::int64_t index) const {
  if (index < 0 || index >= num_shards) {
    throw ValueError("Dataset::shard: the index must be in [0, num_shards), got {} of {}", index, num_shards);
  }
  const auto start = [self = *this, num_shards, index](std::int64_t number) {
    return [upstream = self.pass(number), num_shards, index, position = std::int64_t{0}](Example& example) mutable {
      while (upstream.next(example)) {
        if (position++ % num_shards == index) return true;
      }
      return false;
    };
  };
  const std::int64_t all = cardinality();
  return detail::DataSource::make("shard", start,
                                  all < 0 ? all : all / num_shards + (index < all % num_shards ? 1 : 0));
}

}  // namespace tinyml
