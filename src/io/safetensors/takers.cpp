// Whether a module fits a taker, and the values that it gives.
#include <fmt/ranges.h>

#include <set>

#include "io/keras/saved_form.hpp"
#include "io/safetensors/takers.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops/arithmetic.hpp"
#include "tinyml/ops/indexing.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::detail::torch {
namespace {

const StoredWeight* entry_for(const Taker& taker, const Module& module, const std::string& key) {
  if (taker.any_key && module.entries.size() == 1) return &module.entries.begin()->second;
  const auto found = module.entries.find(key);
  return found == module.entries.end() ? nullptr : &found->second;
}

const Need::Form* form_for(const Need& need, const Shape& shape) {
  const auto found = std::ranges::find_if(need.forms, [&](const Need::Form& form) {
    return need.any_ones ? without_ones(form.shape) == without_ones(shape) : form.shape == shape;
  });
  return found == need.forms.end() ? nullptr : &*found;
}

std::string shapes_needed(const Need& need) {
  return fmt::format("{}", fmt::join(transformed(need.forms, &Need::Form::shape), " or "));
}

Tensor value_for(const Taker& taker, const Need& need, const Module& module) {
  const TensorSpec& spec = need.variable.spec();
  const Need::Form* form = nullptr;
  Tensors parts;
  for (const std::string& key : need.keys) {
    const StoredWeight* entry = entry_for(taker, module, key);
    if (entry == nullptr) continue;
    form = form_for(need, entry->shape);
    keras::within(fmt::format("entry '{}'", entry->name), [&] {
      const Tensor stored = entry->read();
      if (is_floating(spec.dtype) && !is_floating(stored.dtype()) && !need.any_ones)
        throw FileError("it holds {}, where a weight has floats; quantized weights are not supported", stored.dtype());
      parts.push_back(reshape(cast(stored, spec.dtype), form->shape));
    });
  }
  if (form == nullptr) return zeros(spec.shape, spec.dtype);
  Tensor value = form->arrange ? form->arrange(parts) : parts.front();
  value = value.size() == spec.size() ? reshape(value, spec.shape) : broadcast_to(value, spec.shape);
  for (const auto& [axis, positions] : need.positions) value = take(value, tensor(positions), axis);
  return value.contiguous();
}

}  // namespace

Shape without_ones(const Shape& shape) {
  Shape rest;
  for (const std::int64_t size : shape) {
    if (size != 1) rest.push_back(size);
  }
  return rest;
}

std::string Taker::contents() const {
  std::set<std::string> parts;
  for (const Need& need : needs) {
    for (const std::string& key : need.keys) parts.insert(key + (key.empty() ? "" : " ") + shapes_needed(need));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Taker::fault(const Module& module) const {
  if (module.reverse && !backwards) return "the module runs backwards, and the layer does not";
  std::set<const StoredWeight*> used;
  for (const Need& need : needs) {
    for (const std::string& key : need.keys) {
      const StoredWeight* entry = entry_for(*this, module, key);
      if (entry == nullptr && need.optional) continue;
      if (entry == nullptr) return key.empty() ? "the module has several entries" : "the module has no " + key;
      // A matrix of a module, unlike a parameter of the user's, is stored for PyTorch's way to multiply.
      if (key.empty() && module.entries.contains("weight") && without_ones(entry->shape).rank() > 1) {
        return fmt::format("'{}' may have to be transposed; name that entry to take it as it is", entry->name);
      }
      if (form_for(need, entry->shape) == nullptr)
        return fmt::format("'{}' gives shape {}, but the layer needs {}", entry->name, entry->shape,
                           shapes_needed(need));
      used.insert(entry);
    }
  }
  for (const auto& [key, entry] : module.entries) {
    if (!used.contains(&entry)) return fmt::format("the layer has no weight for '{}'", entry.name);
  }
  return {};
}

Tensors Taker::values(const Module& module) const {
  return transformed(needs, [&](const Need& need) { return value_for(*this, need, module); });
}

}  // namespace tinyml::detail::torch
