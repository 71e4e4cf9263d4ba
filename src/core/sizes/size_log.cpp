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

bool could_hold_sizes(const TensorSpec& spec) {
  return !is_floating(spec.dtype) && spec.size() <= most_sizes_in_a_tensor;
}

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
  if (!tensors_.contains(id_of(x))) return {};
  const SizeList sizes = x.to_vector<std::int64_t>();
  return std::ranges::any_of(sizes, [&](std::int64_t size) { return is_open(size); }) ? sizes : SizeList();
}

bool SizeLog::may_fold(TensorSpan inputs, SpecSpan outputs) {
  if (std::ranges::none_of(inputs, [&](const Tensor& x) { return stay_open(sizes_in(x)); })) return true;
  return std::ranges::all_of(outputs, could_hold_sizes) && std::ranges::all_of(inputs, could_hold_sizes, &Tensor::spec);
}

void SizeLog::add_folded(const Op& op, TensorSpan inputs, TensorSpan outputs) {
  if (std::ranges::all_of(inputs, [&](const Tensor& x) { return sizes_in(x).empty(); })) return;
  SizeFact fact;
  SizeList constants;
  SpecList specs;
  std::vector<bool> varies;
  std::string roles;
  for (const Tensor& x : inputs) {
    varies.push_back(!sizes_in(x).empty());
    roles += varies.back() ? 'v' : 'c';
    specs.push_back(x.spec());
    std::ranges::copy(x.to_vector<std::int64_t>(), std::back_inserter(varies.back() ? fact.reads : constants));
  }
  for (const Tensor& y : outputs) std::ranges::copy(y.to_vector<std::int64_t>(), std::back_inserter(fact.gives));
  // As when a shape is put together from sizes and constants.
  for (const std::int64_t size : fact.gives) {
    if (std::ranges::find(constants, size) != constants.end()) sizes_.emplace(size, false);
  }
  fact.redo = [kept = op.clone(), operands = inputs.to_vector(), varies, specs, results = op.infer(specs),
               gives = fact.gives](SizeMap& sizes) {
    Tensors now = operands;
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (varies[i]) now[i] = resized_elements(now[i], sizes);
    }
    auto traced = gives.begin();
    for (const Tensor& y : execute(*kept, now, specs, results)) {
      for (const std::int64_t size : y.to_vector<std::int64_t>()) {
        if (!sizes.learn(*traced++, size)) return false;
      }
    }
    return true;
  };
  std::string key = key_of(op, specs) + roles;
  append_bytes(key, constants);
  add(std::move(key), std::move(fact));
  for (const Tensor& y : outputs) mark_as_sizes(y);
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
