// IntegerLookup: its tables, the search in them, and the counts of `adapt`.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "layers/features/encoding.hpp"
#include "tinyml/core/apply.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::layers {
namespace {

using TokenList = std::vector<std::int64_t>;

/// tokens, whether each is known -> the tokens.
struct RequireKnownTokens {
  static constexpr std::string_view name = "RequireKnownTokens";
  static constexpr OpTraits traits{.checks_values = true, .no_gradient = true};

  static TensorSpec infer(SpecSpan inputs) { return inputs[0]; }
  static Cost cost(SpecSpan /*inputs*/, SpecSpan /*outputs*/) { return {}; }
  static bool has_kernel(SpecSpan /*inputs*/) { return true; }
  static void reference(const KernelCall& call) { run(call); }
  static void run(const KernelCall& call) {
    const std::int64_t* const tokens = call.input().data<std::int64_t>();
    for (std::int64_t i = 0; i < call.output().size(); ++i) {
      if (!call.input(1).data<bool>()[i])
        throw IndexError("the token {} is not in the vocabulary, and num_oov_indices is 0", tokens[i]);
      call.output().data<std::int64_t>()[i] = tokens[i];
    }
  }
  /// In an exported file, an unknown token is an index out of range.
  static Tensors decompose(TensorSpan inputs) {
    return {inputs[0] + take(zeros({1}, DType::int64), cast(!inputs[1], DType::int32), 0)};
  }
};

bool mask_has_id(const IntegerLookupOptions& options) {
  return options.mask_token && options.output_mode == OutputMode::integer;
}

std::int64_t special_count(const IntegerLookupOptions& options) {
  return (mask_has_id(options) ? 1 : 0) + options.num_oov_indices;
}

std::int64_t special_token(const IntegerLookupOptions& options, std::int64_t id) {
  return id == 0 && mask_has_id(options) ? options.mask_token.value_or(0) : options.oov_token;
}

/// How many special tokens the vocabulary starts with: all or none.
std::int64_t listed_specials(const IntegerLookupOptions& options, const TokenList& vocabulary) {
  for (std::int64_t id = 0; id < special_count(options); ++id) {
    if (id == std::ssize(vocabulary) || vocabulary[static_cast<std::size_t>(id)] != special_token(options, id))
      return 0;
  }
  return special_count(options);
}

/// The weights of the last ids, with their mean for each id before them, and zeros up to `width`.
Tensor padded_idf_weights(const std::vector<double>& weights, std::int64_t ids, std::int64_t width) {
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  TensorBuilder padded({width}, DType::float64);
  const std::span<double> all = padded.values<double>();
  const auto given = std::fill_n(all.begin(), ids - std::ssize(weights), mean);
  std::fill(std::ranges::copy(weights, given).out, all.end(), 0.0);
  return std::move(padded).build();
}

/// A list, where null stands for an empty one.
template <typename T>
void describe_optional_list(OptionVisitor& option, std::string_view key, std::vector<T>& values) {
  std::optional<std::vector<T>> given;
  if (!values.empty()) given = std::move(values);
  option(key, given);
  values = std::move(given).value_or(std::vector<T>());
}

struct TokenCounts {
  std::int64_t all = 0;
  std::int64_t documents = 0;
  std::int64_t last_document = -1;
};

}  // namespace

void IntegerLookupOptions::describe(OptionVisitor& option) {
  option("invert", invert);
  option("max_tokens", max_tokens);
  option("num_oov_indices", num_oov_indices);
  option("oov_token", oov_token);
  option("mask_token", mask_token);
  option("output_mode", output_mode);
  option("pad_to_max_tokens", pad_to_max_tokens);
  describe_optional_list(option, "idf_weights", idf_weights);
  describe_optional_list(option, "vocabulary", vocabulary);
  option("vocabulary_size", vocabulary_size);
  option.fixed("vocabulary_dtype", "int64");
  option.ignored("sparse");
  option.ignored("salt");  // It is for the other method.
  // The method only chooses among several ids.
  if (num_oov_indices > 1 && !invert) option.assumed("oov_method", "floormod");
  option.ignored("oov_method");
}

IntegerLookupLayer::IntegerLookupLayer(const Options& options) : Configured("integer_lookup", options) {
  constexpr std::int64_t most_ids = std::numeric_limits<std::int32_t>::max();
  require_option(options.max_tokens.value_or(2) > 1, "max_tokens", "above 1", options.max_tokens.value_or(2));
  require_option(options.num_oov_indices >= 0 && options.num_oov_indices < most_ids, "num_oov_indices",
                 "from 0 to 2^31 - 2", options.num_oov_indices);
  require_option(options.vocabulary_size.value_or(0) >= 0, "vocabulary_size", "0 or more",
                 options.vocabulary_size.value_or(0));
  require_option(!options.invert || options.output_mode == OutputMode::integer, "output_mode", "int for `invert`",
                 OptionCodec<OutputMode>::write(options.output_mode));
  if (options.pad_to_max_tokens && !options.max_tokens)
    throw ValueError("{}: pad_to_max_tokens needs the option max_tokens", name());
  set_autocast(false);
  if (!options.vocabulary.empty() || !options.idf_weights.empty())
    set_vocabulary(options.vocabulary, options.idf_weights);
}

std::int64_t IntegerLookupLayer::vocabulary_size() const {
  return tokens_.defined() ? tokens_.size() : special_count(options_);
}

/// 0 while it is unknown.
std::int64_t IntegerLookupLayer::width() const {
  return (options_.pad_to_max_tokens ? options_.max_tokens : options_.vocabulary_size).value_or(0);
}

std::vector<std::int64_t> IntegerLookupLayer::get_vocabulary(bool include_special_tokens) const {
  TokenList tokens = tokens_.defined() ? tokens_.to_vector<std::int64_t>() : TokenList();
  while (std::ssize(tokens) < special_count(options_)) tokens.push_back(special_token(options_, std::ssize(tokens)));
  if (!include_special_tokens) tokens.erase(tokens.begin(), tokens.begin() + special_count(options_));
  return tokens;
}

void IntegerLookupLayer::set_vocabulary(std::vector<std::int64_t> vocabulary, std::vector<double> idf_weights) {
  if (vocabulary.empty()) throw ValueError("{}: the vocabulary is empty", name());
  const bool weighs = options_.output_mode == OutputMode::tf_idf;
  if (idf_weights.size() != (weighs ? vocabulary.size() : 0)) {
    throw ValueError("{}: expected {} idf_weights, got {}; only the output_mode tf_idf has one for each token", name(),
                     weighs ? vocabulary.size() : 0, idf_weights.size());
  }
  const std::int64_t first_id = special_count(options_);
  const auto ordinary = std::span(vocabulary).subspan(static_cast<std::size_t>(listed_specials(options_, vocabulary)));
  const std::int64_t size = first_id + std::ssize(ordinary);
  if (size > options_.max_tokens.value_or(size)) {
    throw ValueError("{}: the vocabulary needs {} ids, with the special ones, and max_tokens is {}", name(), size,
                     options_.max_tokens.value_or(size));
  }
  const std::int64_t new_width = options_.pad_to_max_tokens ? width() : size;
  detail::require_same_width(*this, options_.output_mode, width(), new_width);

  TensorBuilder by_id({size}, DType::int64);
  const std::span<std::int64_t> tokens = by_id.values<std::int64_t>();
  for (std::int64_t id = 0; id < first_id; ++id) tokens[static_cast<std::size_t>(id)] = special_token(options_, id);
  std::ranges::copy(ordinary, tokens.begin() + first_id);

  std::vector<std::pair<std::int64_t, std::int64_t>> table;  // A token and its id.
  table.reserve(ordinary.size() + 1);
  for (std::int64_t id = first_id; const std::int64_t token : ordinary) {
    if (token == options_.mask_token || (options_.invert && token == options_.oov_token)) {
      throw ValueError("{}: the vocabulary holds {}, which is the {}, among its ordinary tokens", name(), token,
                       token == options_.mask_token ? "mask_token" : "oov_token");
    }
    table.emplace_back(token, id++);
  }
  if (options_.mask_token) table.emplace_back(*options_.mask_token, mask_has_id(options_) ? 0 : -1);
  std::ranges::sort(table);
  TokenList keys;
  TokenList ids;
  for (const auto& [token, id] : table) {
    if (!keys.empty() && keys.back() == token) throw ValueError("{}: the vocabulary holds {} twice", name(), token);
    keys.push_back(token);
    ids.push_back(id);
  }

  idf_weights_ = weighs ? padded_idf_weights(idf_weights, size, new_width) : Tensor();
  tokens_ = std::move(by_id).build();
  keys_ = tensor(keys);
  ids_ = tensor(ids);
  options_.vocabulary = std::move(vocabulary);
  options_.idf_weights = std::move(idf_weights);
  options_.vocabulary_size = size;
  retrace();
}

void IntegerLookupLayer::adapt(const Tensor& data) {
  learn([&](detail::BatchVisitor visit) { visit(data.rank() == 1 ? expand_dims(data, 1) : data); });
}

void IntegerLookupLayer::learn(detail::BatchSource source) {
  std::unordered_map<std::int64_t, TokenCounts> counts;
  std::int64_t documents = 0;
  source([&](const Tensor& batch) {
    const std::int64_t rows = batch.rank() > 1 ? batch.dim(0) : 1;
    const TokenList tokens = cast(batch, DType::int64).to_vector<std::int64_t>();
    for (std::int64_t i = 0; const std::int64_t token : tokens) {
      const std::int64_t document = documents + i++ / (batch.size() / rows);
      if (token == options_.mask_token || token == options_.oov_token) continue;
      TokenCounts& seen = counts[token];
      ++seen.all;
      if (std::exchange(seen.last_document, document) != document) ++seen.documents;
    }
    documents += rows;
  });
  if (counts.empty()) throw ValueError("{}: cannot adapt to data that has no tokens but the special ones", name());

  std::vector<std::pair<std::int64_t, std::int64_t>> ranked;  // A count and its token: a tie goes to the larger token.
  ranked.reserve(counts.size());
  for (const auto& [token, seen] : counts) ranked.emplace_back(seen.all, token);
  std::ranges::sort(ranked, std::greater());
  const std::int64_t first_id = special_count(options_);
  if (options_.max_tokens)
    ranked.resize(
        static_cast<std::size_t>(std::clamp<std::int64_t>(*options_.max_tokens - first_id, 0, std::ssize(ranked))));

  TokenList vocabulary;
  std::vector<double> weights;
  for (std::int64_t id = 0; id < first_id; ++id) vocabulary.push_back(special_token(options_, id));
  for (const auto& [count, token] : ranked) {
    vocabulary.push_back(token);
    if (options_.output_mode == OutputMode::tf_idf)
      weights.push_back(std::log1p(static_cast<double>(documents) / static_cast<double>(1 + counts[token].documents)));
  }
  if (!weights.empty())
    weights = padded_idf_weights(weights, std::ssize(vocabulary), std::ssize(vocabulary)).to_vector<double>();
  set_vocabulary(std::move(vocabulary), std::move(weights));
}

Tensor IntegerLookupLayer::ids_of(const Tensor& tokens) const {
  const std::int64_t spare = options_.num_oov_indices;
  const Tensor first_spare = scalar<std::int64_t>(mask_has_id(options_) ? 1 : 0);
  if (keys_.size() == 0) return first_spare + tokens % scalar(spare);
  const Tensor place = minimum(searchsorted(keys_, tokens), keys_.size() - 1);
  const Tensor known = take(keys_, place, 0) == tokens;
  if (spare == 0) return where(known, take(ids_, place, 0), apply(RequireKnownTokens{}, {tokens, known}));
  return where(known, take(ids_, place, 0), spare == 1 ? first_spare : first_spare + tokens % scalar(spare));
}

Tensor IntegerLookupLayer::call(const Tensor& x, const CallContext& /*context*/) const {
  if (!tokens_.defined()) throw StateError("it has no vocabulary yet; call `adapt` or `set_vocabulary` first");
  const Tensor whole = cast(x, DType::int64);
  if (options_.invert) {
    const Tensor inside = whole >= 0 && whole < scalar(tokens_.size());
    return where(inside, take(tokens_, where(inside, whole, 0), 0), scalar(options_.oov_token));
  }
  if (options_.output_mode == OutputMode::integer) return ids_of(whole);
  const Tensor encoded = detail::encode_ids(*this, ids_of(whole), options_.output_mode, width());
  return idf_weights_.defined() ? encoded * cast(idf_weights_, dtype()) : encoded;
}

TensorSpecs IntegerLookupLayer::infer_outputs(const TensorSpecs& inputs, const CallOptions& /*options*/) {
  if (options_.output_mode != OutputMode::integer && width() == 0) {
    throw StateError(
        "the size of its outputs is not known yet; call `adapt` or `set_vocabulary` first, or set pad_to_max_tokens");
  }
  return {detail::encoded_spec(*this, inputs, options_.output_mode, width(), DType::int64)};
}

LayerHandle IntegerLookupLayer::remake(detail::Internal /*only*/) const { return IntegerLookup(options_); }

void IntegerLookupLayer::copy_table(const TableHolder& original) {
  const Options& from = dynamic_cast<const IntegerLookupLayer&>(original).options();
  if (from.vocabulary != options_.vocabulary || from.idf_weights != options_.idf_weights)
    set_vocabulary(from.vocabulary, from.idf_weights);
}

}  // namespace tinyml::layers
