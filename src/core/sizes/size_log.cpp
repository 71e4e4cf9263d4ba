#include "core/sizes/size_log.hpp"

#include <algorithm>

#include "core/execute.hpp"
#include "core/hooks.hpp"
#include "core/sizes/open_sizes.hpp"
#include "core/tensor_data.hpp"

namespace tinyml::detail {
namespace {

/// A few shapes side by side.
constexpr std::int64_t most_sizes_in_a_tensor = 4 * max_rank;

/// A recipe repeats what its operands share, so a long one could take exponential time.
constexpr std::int64_t most_ops_in_a_recipe = 64;

bool is_small(const TensorSpec& spec) { return spec.size() <= most_sizes_in_a_tensor; }

SizeList all_sizes(SpecSpan specs) {
  SizeList sizes;
  for (const TensorSpec& spec : specs) sizes.insert(sizes.end(), spec.shape.begin(), spec.shape.end());
  return sizes;
}

void append_bytes(std::string& key, std::span<const std::int64_t> numbers) {
  key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

/// Equal for calls of the library's ops that have the same attributes, dtypes and shapes.
std::string key_of(const Op& op, SpecSpan inputs) {
  const std::uint64_t fingerprint = op.fingerprint();
  std::string key = fingerprint != 0 ? std::to_string(fingerprint) : fmt::format("{}{}", op.name(), op.attributes());
  for (const TensorSpec& spec : inputs) {
    key += {static_cast<char>(spec.dtype), static_cast<char>(spec.rank())};
    append_bytes(key, spec.shape);
  }
  return key;
}

}  // namespace

bool SizeFacts::complete(SizeMap& sizes) const {
  try {
    return std::ranges::all_of(steps, [&](const SizeFact& fact) { return fact.redo(sizes); });
  } catch (const Error&) {
    return false;  // A trace for these sizes will say what is wrong, and where.
  }
}

SizeLog* SizeLog::current() {
  const Tracer* const tracer = modes().tracer;
  return tracer != nullptr && tracer->sizes != nullptr && tracer->sizes->was_opened() ? tracer->sizes : nullptr;
}

void SizeLog::open(TensorSpan inputs) {
  if (!std::exchange(may_open_, false)) return;
  sizes_ = {{-1, false}, {0, false}, {1, false}};
  for (const Tensor& input : inputs) {
    for (const std::int64_t size : input.defined() ? input.shape() : Shape()) sizes_.emplace(size, true);
  }
}

bool SizeLog::is_open(std::int64_t size) const {
  const auto found = sizes_.find(size);
  return !all_pinned_ && found != sizes_.end() && found->second;
}

bool SizeLog::stay_open(std::span<const std::int64_t> sizes) {
  if (pinning) pin(sizes);
  for (const std::int64_t size : sizes) sizes_.emplace(size, false);
  return std::ranges::any_of(sizes, [&](std::int64_t size) { return is_open(size); });
}

void SizeLog::pin(std::span<const std::int64_t> sizes) {
  for (const std::int64_t size : sizes) sizes_[size] = false;
}

void SizeLog::add(std::string key, SizeFact fact) {
  if (!stay_open(fact.reads)) return pin(fact.gives);
  if (!key.empty()) {
    append_bytes(key, fact.reads);
    if (!keys_.insert(std::move(key)).second) return;
  }
  for (const std::int64_t size : fact.gives) sizes_.emplace(size, true);
  facts_.push_back(std::move(fact));
}

void SizeLog::add_op(const Op& op, const SizedOp& sized, SpecSpan inputs, SpecSpan outputs) {
  SizeFact fact{all_sizes(inputs), all_sizes(outputs), {}};
  fact.reads.insert(fact.reads.end(), sized.sizes.begin(), sized.sizes.end());
  // An op of the user's may have kept a size that it was made for.
  if (!op.is_builtin()) pin(fact.reads);
  if (!stay_open(fact.reads)) return pin(fact.gives);
  if (only_copies_sizes != nullptr && only_copies_sizes(op)) return;
  fact.redo = [kept = op.clone(), resize = sized.resize, from = std::vector(inputs.begin(), inputs.end()),
               to = std::vector(outputs.begin(), outputs.end())](SizeMap& sizes) {
    SpecList specs;
    for (const TensorSpec& spec : from) specs.push_back(sizes(spec));
    const SpecList results = (resize == nullptr ? kept : resize(*kept, sizes))->infer(specs);
    return std::ranges::equal(to, results, [&](const TensorSpec& traced, const TensorSpec& now) {
      return now.bytes() >= 0 && sizes.learn(traced, now);
    });
  };
  add(key_of(op, inputs) + (sized.resize == nullptr ? 'f' : 'r'), std::move(fact));
}

void SizeLog::mark_as_sizes(const Tensor& x) {
  if (stay_open(x.to_vector<std::int64_t>())) tensors_.insert(id_of(x));
}

SizeList SizeLog::sizes_in(const Tensor& x) const {
  const auto real = reals_.find(id_of(x));
  if (real == reals_.end() && !tensors_.contains(id_of(x))) return {};
  const SizeList sizes = real != reals_.end() ? real->second.reads : x.to_vector<std::int64_t>();
  return std::ranges::any_of(sizes, [&](std::int64_t size) { return is_open(size); }) ? sizes : SizeList();
}

SizedValue SizeLog::recipe_of(const Tensor& x) const {
  if (sizes_in(x).empty()) return [x](const SizeMap& /*sizes*/) { return x; };
  if (is_floating(x.dtype())) return reals_.at(id_of(x)).recipe;
  return [x](const SizeMap& sizes) { return resized_elements(x, sizes); };
}

std::int64_t SizeLog::ops_behind(TensorSpan tensors) const {
  std::int64_t ops = 0;
  for (const Tensor& x : tensors) {
    if (const auto real = reals_.find(id_of(x)); real != reals_.end()) ops += real->second.ops;
  }
  return ops;
}

bool SizeLog::may_fold(TensorSpan inputs, SpecSpan outputs) {
  if (std::ranges::none_of(inputs, [&](const Tensor& x) { return stay_open(sizes_in(x)); })) return true;
  return std::ranges::all_of(outputs, is_small) && std::ranges::all_of(inputs, is_small, &Tensor::spec) &&
         ops_behind(inputs) < most_ops_in_a_recipe;
}

void SizeLog::add_folded(const Op& op, TensorSpan inputs, TensorSpan outputs) {
  if (std::ranges::all_of(inputs, [&](const Tensor& x) { return sizes_in(x).empty(); })) return;
  SizeList reads;
  SizeList constants;
  SpecList specs;
  std::vector<SizedValue> operands;
  std::string roles;
  for (const Tensor& x : inputs) {
    const SizeList sizes = sizes_in(x);
    roles += is_floating(x.dtype()) ? 'r' : sizes.empty() ? 'c' : 'v';
    reads.insert(reads.end(), sizes.begin(), sizes.end());
    if (roles.back() == 'c') std::ranges::copy(x.to_vector<std::int64_t>(), std::back_inserter(constants));
    specs.push_back(x.spec());
    operands.push_back(recipe_of(x));
  }
  std::string key = key_of(op, specs) + roles;
  append_bytes(key, constants);

  const auto run = [kept = op.clone(), operands, specs, results = op.infer(specs)](const SizeMap& sizes) {
    TensorList now;
    for (const SizedValue& operand : operands) now.push_back(operand(sizes));
    return execute(*kept, now, specs, results);
  };
  const auto shared_run = std::make_shared<const decltype(run)>(run);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const SizedValue recipe = [shared_run, k](const SizeMap& sizes) { return (*shared_run)(sizes)[k]; };
    if (is_floating(outputs[k].dtype())) {
      reals_.emplace(id_of(outputs[k]), Real{reads, recipe, 1 + ops_behind(inputs)});
      continue;
    }
    const SizeList gives = outputs[k].to_vector<std::int64_t>();
    // As when a shape is put together from sizes and constants.
    for (const std::int64_t size : gives) {
      if (std::ranges::find(constants, size) != constants.end()) sizes_.emplace(size, false);
    }
    const auto redo = [recipe, gives](SizeMap& sizes) {
      return std::ranges::equal(gives, recipe(sizes).to_vector<std::int64_t>(),
                                [&](std::int64_t traced, std::int64_t now) { return sizes.learn(traced, now); });
    };
    add(roles.find('r') == std::string::npos ? fmt::format("{}{}", k, key) : "", {reads, gives, redo});
    mark_as_sizes(outputs[k]);
  }
}

SizeFacts SizeLog::finish() && {
  // A size may have been pinned after others were made from it, or after one of those met an earlier size.
  for (std::size_t before = 0; before != facts_.size();) {
    before = facts_.size();
    std::erase_if(facts_, [&](const SizeFact& fact) {
      if (stay_open(fact.reads)) return false;
      pin(fact.gives);
      return true;
    });
  }
  SizeFacts facts{.open = {}, .steps = std::move(facts_)};
  for (const auto& entry : sizes_) {
    if (is_open(entry.first)) facts.open.push_back(entry.first);
  }
  return facts;
}

}  // namespace tinyml::detail
