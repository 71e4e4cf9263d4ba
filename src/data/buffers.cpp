// The transformations that hold several elements at once: shuffle, batch and unbatch.
#include <utility>

#include "data/source.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/random.hpp"

namespace tinyml {
namespace {

/// A ring of the next elements. It makes the same choices as the shuffle of tensors in memory.
class ShuffleBuffer {
 public:
  ShuffleBuffer(Dataset::Pass upstream, const detail::Shuffle& shuffle, std::int64_t pass)
      : upstream_(std::move(upstream)), capacity_(shuffle.buffer_size), draws_(shuffle.draws(pass)) {}

  bool operator()(Example& example) {
    while (count_ < capacity_ && upstream_.next(example)) {
      if (ring_.size() < capacity_) ring_.emplace_back();
      std::swap(example, at(count_++));
    }
    if (count_ == 0) return false;
    std::swap(at(0), at(draws_.below(count_)));
    std::swap(example, at(0));
    head_ = (head_ + 1) % ring_.size();
    --count_;
    return true;
  }

 private:
  Example& at(std::size_t offset) { return ring_[(head_ + offset) % ring_.size()]; }

  Dataset::Pass upstream_;
  std::size_t capacity_;
  detail::ShuffleDraws draws_;
  std::vector<Example> ring_;
  std::size_t head_ = 0;
  std::size_t count_ = 0;
};

Tensor stack_elements(std::span<const Example> elements, Tensors Example::* role, std::size_t index) {
  const Tensor& first = (elements.front().*role)[index];
  for (const Example& element : elements) {
    const Tensor& tensor = (element.*role)[index];
    if (tensor.defined() != first.defined()) {
      throw ValueError("Dataset::batch: a tensor is defined in only some elements of a batch");
    }
    if (!first.defined() || tensor.spec() == first.spec()) continue;
    constexpr std::string_view text = "Dataset::batch: the elements of a batch must be alike, got {} and {}";
    if (tensor.dtype() != first.dtype()) throw TypeError(text, first.spec(), tensor.spec());
    throw ShapeError(text, first.spec(), tensor.spec());
  }
  if (!first.defined()) return {};

  TensorBuilder result(concatenate(Shape{static_cast<std::int64_t>(elements.size())}, first.shape()), first.dtype());
  const std::int64_t element_bytes = first.spec().bytes();
  std::byte* next = result.bytes().data();
  for (const Example& element : elements) {
    detail::copy_rows((element.*role)[index].view(), next);
    next += element_bytes;
  }
  return std::move(result).build();
}

void stack_examples(std::span<const Example> elements, Example& batch) {
  for (const auto role : detail::example_roles) {
    const std::size_t count = (elements.front().*role).size();
    for (const Example& element : elements) {
      if ((element.*role).size() != count) {
        throw ValueError("Dataset::batch: the elements of a batch must have the same number of tensors, got {} and {}",
                         count, (element.*role).size());
      }
    }
    for (std::size_t i = 0; i < count; ++i) (batch.*role).push_back(stack_elements(elements, role, i));
  }
}

}  // namespace

Dataset Dataset::shuffle(std::int64_t buffer_size, const ShuffleOptions& options) const {
  if (buffer_size < 1) throw ValueError("Dataset::shuffle: the buffer size must be at least 1, got {}", buffer_size);
  const detail::Shuffle order{static_cast<std::size_t>(buffer_size),
                              static_cast<std::uint64_t>(options.seed ? *options.seed : random::make_seed()),
                              options.reshuffle_each_iteration};
  if (const auto& slices = source().slices; slices != nullptr && slices->batch_size == 0 && !slices->shuffle) {
    return detail::slice_tensors({.tensors = slices->tensors, .rows = slices->rows, .shuffle = order});
  }
  return detail::DataSource::make(
      "shuffle", [self = *this, order](std::int64_t number) { return ShuffleBuffer(self.pass(number), order, number); },
      cardinality());
}

Dataset Dataset::batch(std::int64_t batch_size, const BatchOptions& options) const {
  if (batch_size < 1) throw ValueError("Dataset::batch: the batch size must be at least 1, got {}", batch_size);
  if (const auto& slices = source().slices; slices != nullptr && slices->batch_size == 0) {
    return detail::slice_tensors({slices->tensors, slices->rows, slices->shuffle, batch_size, options.drop_remainder});
  }
  const auto start = [self = *this, size = static_cast<std::size_t>(batch_size), options](std::int64_t number) {
    return [upstream = self.pass(number), size, options, elements = std::vector<Example>()](Example& example) mutable {
      std::size_t count = 0;
      for (; count < size; ++count) {
        if (count == elements.size()) elements.emplace_back();
        if (!upstream.next(elements[count])) break;
      }
      if (count == 0 || (options.drop_remainder && count < size)) return false;
      stack_examples(std::span(elements).first(count), example);
      return true;
    };
  };
  const std::int64_t all = cardinality();
  return detail::DataSource::make("batch", start,
                                  all < 0 ? all : detail::count_batches(all, batch_size, options.drop_remainder));
}

Dataset Dataset::unbatch() const {
  const auto start = [self = *this](std::int64_t number) {
    return [upstream = self.pass(number), rows = Pass()](Example& example) mutable {
      while (!rows.next(example)) {
        Example whole;
        if (!upstream.next(whole)) return false;
        const std::int64_t count = detail::count_rows("Dataset::unbatch", whole);
        rows = detail::slice_tensors({.tensors = std::move(whole), .rows = count}).pass(0);
      }
      return true;
    };
  };
  return detail::DataSource::make("unbatch", start, cardinality() == infinite ? infinite : unknown);
}

}  // namespace tinyml
