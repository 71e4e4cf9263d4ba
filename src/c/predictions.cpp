#include <algorithm>

#include "c/boundary.hpp"
#include "tinyml/core/creation.hpp"

using namespace tinyml;

struct tinyml_prediction {  // NOLINT(readability-identifier-naming)
  Tensors outputs;
  TensorSpecs specs;
};

namespace {

/// An output or a model's state may be a view of an input, and would then outlive the caller's memory.
Tensor owned_copy(const Tensor& borrowed) {
  TensorBuilder copy(borrowed.shape(), borrowed.dtype());
  std::copy_n(borrowed.view().data<std::byte>(), copy.bytes().size(), copy.bytes().begin());
  return std::move(copy).build();
}

}  // namespace

tinyml_status tinyml_model_predict(const tinyml_model* model, const tinyml_spec* specs, const tinyml_input* inputs,
                                   size_t input_count, tinyml_prediction** prediction) {
  return c::create(prediction, [&] {
    const tinyml_model& loaded = c::required(model, "model");
    if (input_count != loaded.inputs.specs.size())
      throw ValueError("expected {} inputs, got {}", loaded.inputs.specs.size(), input_count);
    Tensors x = c::borrowed_inputs(c::from_c(specs, input_count), inputs);
    std::ranges::transform(x, x.begin(), owned_copy);
    tinyml_prediction made;
    for (const Tensor& output : loaded.model.predict_all(x)) {
      made.outputs.push_back(output.contiguous());
      made.specs.push_back(output.spec());
    }
    return made;
  });
}

void tinyml_prediction_free(tinyml_prediction* prediction) { delete prediction; }

tinyml_status tinyml_prediction_output(const tinyml_prediction* prediction, size_t index, tinyml_spec* spec,
                                       const void** data, size_t* bytes) {
  return c::guarded([&] {
    const tinyml_spec found = c::spec_at(c::required(prediction, "prediction").specs, index);
    if (spec != nullptr) *spec = found;
    if (data != nullptr) *data = prediction->outputs[index].view().pointer;
    if (bytes != nullptr) *bytes = static_cast<size_t>(prediction->specs[index].bytes());
  });
}
