// Layers that turn the columns of a table into ids, and ids into vectors. No gradient passes through their inputs.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tinyml/layers/detail/batches.hpp"
#include "tinyml/layers/detail/configured.hpp"
#include "tinyml/layers/detail/table_holder.hpp"

namespace tinyml::layers {

/// What a layer makes of its ids. All but the first give the layer's dtype, and a last axis with an entry for each id.
enum class OutputMode : std::uint8_t {
  integer,  ///< The ids themselves. Keras calls it "int".
  one_hot,  ///< [...] -> [..., ids], with a 1 at each id. A last axis of size 1 is replaced, unless it is the batch's.
  multi_hot,  ///< [batch, length] -> [batch, ids], with a 1 at each id of the sample. A vector is one sample.
  count,      ///< The same, with how often the sample has each id.
  tf_idf,     ///< The counts, each times the id's `idf_weights`. Only IntegerLookup has it.
};
[[nodiscard]] OptionNames option_names(OutputMode mode);

struct CategoryEncodingOptions {
  std::int64_t num_tokens = 0;
  OutputMode output_mode = OutputMode::multi_hot;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option) {
    option("num_tokens", num_tokens);
    option("output_mode", output_mode);
    option.ignored("sparse");
  }
};

/// Encodes ids. Floating ones lose their fraction, and one outside [0, num_tokens) is left out. With
/// `OutputMode::count` it takes the named tensor "count_weights", which has the shape of the ids and says what each
/// counts for.
class CategoryEncodingLayer final : public detail::Configured<CategoryEncodingOptions> {
 public:
  explicit CategoryEncodingLayer(const Options& options);

 private:
  Tensor call(const Tensor& ids, const CallContext& context) const override;
};
using CategoryEncoding = Handle<CategoryEncodingLayer>;

struct DiscretizationOptions {
  std::vector<double> bin_boundaries{};    ///< In rising order.
  std::optional<std::int64_t> num_bins{};  ///< How many bins `adapt` makes.
  double epsilon = 0.01;                   ///< The share of the data by which `adapt` may miss a quantile.
  OutputMode output_mode = OutputMode::integer;
  std::string name{};
  bool trainable = true;

  void describe(OptionVisitor& option);
};

/// Gives each number the int32 id of its bin, which is the count of the boundaries that are not above it. NaN is in the
/// last bin. A call throws StateError while the layer has no boundaries.
class DiscretizationLayer final : public detail::Configured<DiscretizationOptions>, public detail::TableHolder {
 public:
  explicit DiscretizationLayer(const Options& options);

  /// Sets the boundaries to quantiles of all the numbers in `data`. With fewer numbers than `num_bins`, it makes fewer
  /// bins. Throws StateError without `num_bins`, and ValueError if there are no numbers or one is not finite.
  void adapt(const Tensor& data) {
    learn([&](detail::BatchVisitor visit) { visit(data); });
  }
  /// The same for batches, in one pass: a batched Dataset, whose first inputs it reads, or any range of tensors.
  template <detail::BatchRange Batches>
  void adapt(Batches&& batches) {
    learn([&](detail::BatchVisitor visit) { detail::visit_batches(batches, visit); });
  }

  [[nodiscard]] const std::vector<double>& bin_boundaries() const { return options_.bin_boundaries; }
  /// Throws ValueError unless they are in order, and StateError if the outputs of a built layer would change in size.
  void set_bin_boundaries(std::vector<double> boundaries);

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
  [[nodiscard]] LayerHandle remake(detail::Internal /*only*/) const override;
  void copy_table(const TableHolder& original) override;

  void learn(detail::BatchSource source);
  [[nodiscard]] std::int64_t bin_count() const;

  Tensor boundaries_;  // Undefined until there are some.
};
using Discretization = Handle<DiscretizationLayer>;

struct IntegerLookupOptions {
  std::optional<std::int64_t> max_tokens{};  ///< The most ids, with those of the mask and of unknown tokens.
  /// The ids that unknown tokens share, by their remainder. With 0, an unknown token throws IndexError.
  std::int64_t num_oov_indices = 1;
  std::optional<std::int64_t> mask_token{};  ///< Gets the id 0. In the other output modes, it is left out.
  std::int64_t oov_token = -1;               ///< What `invert` gives for an id that has no token.
  /// The tokens in the order of their ids. It may start with the special ones, as `get_vocabulary` gives them.
  std::vector<std::int64_t> vocabulary{};
  /// For `OutputMode::tf_idf`, one for each entry of `vocabulary`. Unknown tokens without one get their mean.
  std::vector<double> idf_weights{};
  bool invert = false;  ///< Maps ids to tokens.
  OutputMode output_mode = OutputMode::integer;
  bool pad_to_max_tokens = false;  ///< Encoded outputs have `max_tokens` entries, however small the vocabulary is.
  std::string name{};
  bool trainable = true;
  /// The size of a vocabulary that comes later, so that a model can be made before that.
  std::optional<std::int64_t> vocabulary_size{};

  void describe(OptionVisitor& option);
};

/// Maps any integers, called tokens, to int64 ids from 0 on: first that of the mask, then those of unknown tokens, then
/// those of the vocabulary. Floating tokens lose their fraction. A call throws StateError while it has no vocabulary.
class IntegerLookupLayer final : public detail::Configured<IntegerLookupOptions>, public detail::TableHolder {
 public:
  explicit IntegerLookupLayer(const Options& options);

  /// Sets the vocabulary to the tokens of `data`, [samples, ...], the most frequent first. For `OutputMode::tf_idf`,
  /// each sample is a document. Throws ValueError if there are no tokens, and otherwise as `set_vocabulary` does.
  void adapt(const Tensor& data);
  /// The same for batches, in one pass: a batched Dataset, whose first inputs it reads, or any range of tensors. As in
  /// Keras, a batch that is a vector is one document.
  template <detail::BatchRange Batches>
  void adapt(Batches&& batches) {
    learn([&](detail::BatchVisitor visit) { detail::visit_batches(batches, visit); });
  }

  /// Replaces the two options. Throws ValueError for a token that repeats, a special one out of its place, or too many,
  /// and StateError if the outputs of a built layer would change in size.
  void set_vocabulary(std::vector<std::int64_t> vocabulary, std::vector<double> idf_weights = {});
  /// The token of each id.
  [[nodiscard]] std::vector<std::int64_t> get_vocabulary(bool include_special_tokens = true) const;
  /// The number of ids.
  [[nodiscard]] std::int64_t vocabulary_size() const;
  /// One for each entry of an output, or undefined without `OutputMode::tf_idf`.
  [[nodiscard]] const Tensor& idf_weights() const { return idf_weights_; }

 private:
  Tensor call(const Tensor& x, const CallContext& context) const override;
  [[nodiscard]] TensorSpecs infer_outputs(const TensorSpecs& inputs, const CallOptions& options) override;
  [[nodiscard]] LayerHandle remake(detail::Internal /*only*/) const override;
  void copy_table(const TableHolder& original) override;

  void learn(detail::BatchSource source);
  [[nodiscard]] Tensor ids_of(const Tensor& tokens) const;
  [[nodiscard]] std::int64_t width() const;

  Tensor tokens_;  // By id. Undefined until there is a vocabulary.
  Tensor keys_;    // The tokens that are known, in rising order,
  Tensor ids_;     // and the id of each.
  Tensor idf_weights_;
};
using IntegerLookup = Handle<IntegerLookupLayer>;

}  // namespace tinyml::layers
