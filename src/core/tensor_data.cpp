#include "core/tensor_data.hpp"

#include <atomic>

#include "core/backend.hpp"
#include "core/scope_stack.hpp"
#include "core/strided.hpp"
#include "platform/build.hpp"
#include "runtime/blocks.hpp"
#include "support/load_budget.hpp"

namespace tinyml::detail {
namespace {

std::uint64_t next_tensor_id() {
  // Threads take ids in runs, to keep off a shared cache line.
  constexpr std::uint64_t run = 1U << 16U;
  static constinit std::atomic<std::uint64_t> next_run = run;
  static constinit thread_local std::uint64_t next = 0;
  if (next % run == 0) next = next_run.fetch_add(run, std::memory_order_relaxed);
  return next++;
}

std::shared_ptr<TensorData> new_tensor_data() {
  std::shared_ptr<TensorData> data = std::allocate_shared<TensorData>(PoolAllocator<TensorData>{});
  data->id = next_tensor_id();
  return data;
}

}  // namespace

void TensorAccess::throw_undefined() { throw StateError("the tensor is undefined: it was never given a value"); }

bool TensorAccess::are_sole_owners(const Tensor& first, const Tensor& second) {
  const TensorData& own = data(first);
  if (own.borrowed || first.data_ != second.data_ || first.data_.use_count() != 2 || own.storage.use_count() != 1)
    return false;
  // `use_count` alone does not order the last reader's reads.
  if constexpr (under_thread_sanitizer) {
    std::shared_ptr<const void>(first.data_).reset();  // The sanitizer follows no fence.
    std::shared_ptr<const void>(own.storage).reset();
  } else {
    std::atomic_thread_fence(std::memory_order_acquire);
  }
  return true;
}

Tensor allocate_tensor(const TensorSpec& spec) {
  LoadBudget::spend(spec.bytes());
  std::shared_ptr<Block> block =
      std::allocate_shared<Block>(PoolAllocator<Block>{}, static_cast<std::size_t>(spec.bytes()));
  if (block->bytes() >= least_labelled_bytes) label_block(*block, spec, ScopeStack::innermost_name());
  std::shared_ptr<TensorData> data = new_tensor_data();
  data->view = {spec, contiguous_strides(spec.shape), block->data()};
  data->storage = std::move(block);
  return TensorAccess::wrap(std::move(data));
}

void label_tensor(const Tensor& tensor, std::string_view name) {
  const TensorData& data = TensorAccess::data(tensor);
  label_block(*static_cast<const Block*>(data.storage.get()), data.view.spec, name);
}

Tensor make_view(const Tensor& owner, const TensorView& view) {
  const TensorData& source = TensorAccess::data(owner);
  std::shared_ptr<TensorData> data = new_tensor_data();
  data->view = view;
  data->storage = source.storage;
  data->borrowed = source.borrowed;
  return TensorAccess::wrap(std::move(data));
}

Tensor borrow(const TensorView& view, std::shared_ptr<const void> owner) {
  if (view.strides.rank() != view.spec.rank()) {
    throw ShapeError("borrow: expected a stride for each axis of {}, got {}", view.shape(), Axes(view.strides));
  }
  if (view.spec.bytes() != 0 && view.pointer == nullptr)
    throw ValueError("borrow: the pointer to {} is null", view.spec);
  std::shared_ptr<TensorData> data = new_tensor_data();
  data->view = view;
  data->storage = std::move(owner);
  data->borrowed = true;
  return TensorAccess::wrap(std::move(data));
}

Tensor make_placeholder(const TensorSpec& spec) { return make_symbolic(spec, nullptr); }

Tensor owned_alias(const Tensor& tensor) {
  const TensorView& view = tensor.view();
  if (view.is_contiguous() && !TensorAccess::data(tensor).borrowed) {
    return make_view(tensor, {view.spec, contiguous_strides(view.shape()), view.pointer});
  }
  Tensor copy = allocate_tensor(view.spec);
  copy_strided(view, writable(copy), contiguous_strides(view.shape()), Workers());
  return copy;
}

Tensor make_symbolic(const TensorSpec& spec, std::shared_ptr<const Symbol> symbol) {
  std::shared_ptr<TensorData> data = new_tensor_data();
  data->view.spec = spec;
  data->has_value = false;
  data->symbol = std::move(symbol);
  return TensorAccess::wrap(std::move(data));
}

const std::shared_ptr<const Symbol>& symbol_of(const Tensor& tensor) { return TensorAccess::data(tensor).symbol; }

Tensor annotate(const Tensor& tensor, const Annotations& annotations) {
  std::shared_ptr<TensorData> data =
      std::allocate_shared<TensorData>(PoolAllocator<TensorData>{}, TensorAccess::data(tensor));
  data->annotations = annotations;
  return TensorAccess::wrap(std::move(data));
}

const Annotations& annotations_of(const Tensor& tensor) { return TensorAccess::data(tensor).annotations; }

}  // namespace tinyml::detail
