#include "run_inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "cli/models.hpp"
#include "open_axes.hpp"
#include "samples.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::cli {
namespace {

bool names_its_input(const std::string& text) {
  std::error_code error;
  return text.find('=') != std::string::npos && !std::filesystem::exists(text, error);
}

/// A path for each input of the model, which is empty if that input is to be generated.
std::vector<std::string> paths_by_input(const Model& model, const std::vector<std::string>& flags) {
  if (!flags.empty() && std::ranges::none_of(flags, names_its_input)) {
    require_file_for_each_input(model, flags.size());
    return flags;
  }
  const std::vector<std::string> names = model.input_names();
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(fmt::format("{}; the inputs are '{}'", cause, fmt::join(names, "', '")));
  };
  std::vector<std::string> paths(names.size());
  for (const std::string& text : flags) {
    if (!names_its_input(text)) continue;
    const std::string name = text.substr(0, text.find('='));
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse(fmt::format("--input '{}' is no file, and no input is named '{}'", text, name));
    std::string& path = paths[static_cast<std::size_t>(found - names.begin())];
    if (!path.empty()) refuse(fmt::format("--input names '{}' twice", name));
    path = file_of_input_flag(text);
    if (path.empty()) refuse(fmt::format("--input '{}' names no file", text));
  }
  if (!std::ranges::all_of(flags, names_its_input)) refuse("either each --input is NAME=FILE, or none is");
  return paths;
}

/// A tensor for each path, which is undefined for an empty one.
Tensors given_inputs(const Model& model, const RunArguments& run, const SampleFiles& files) {
  if (std::ranges::all_of(files.inputs, &std::string::empty)) return Tensors(files.inputs.size());
  if (!model.is_batched()) return read_whole_inputs(model, files);
  return read_first_batch(model, files, run.batch_size ? run.batch_size : fixed_batch_size(model));
}

void require_asked_batch(const Tensors& inputs, const std::vector<std::string>& paths, const RunArguments& run) {
  for (std::size_t i = 0; i < inputs.size() && run.batch_size; ++i) {
    if (inputs[i].defined() && inputs[i].dim(0) < *run.batch_size) {
      throw UsageError(fmt::format("--batch-size {} contradicts '{}', which has {} samples", *run.batch_size, paths[i],
                                   inputs[i].dim(0)));
    }
  }
}

Tensor generated_input(const Shape& shape, DType dtype) {
  // 0 is the only id that every table has.
  return is_floating(dtype) ? random::uniform(shape, {.dtype = dtype}) : zeros(shape, dtype);
}

/// The first axis that the model leaves open, or else the first that there is.
std::int64_t batch_size_of(const Tensors& inputs, const TensorSpecs& specs) {
  std::optional<std::int64_t> first;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].rank() == 0 || specs[i].rank() == 0) continue;
    if (specs[i].shape[0] == open_dim) return inputs[i].dim(0);
    if (!first) first = inputs[i].dim(0);
  }
  return first.value_or(1);
}

/// No file says how its sizes depend on each other, as a decoder's mask does on its past, so only a run can tell.
void require_fitting_sizes(const Model& model, const Tensors& inputs, const OpenAxes& axes) {
  const auto refuse = [&](const Error& error) {
    const std::string_view text = error.what();
    axes.refuse_sizes(text.substr(text.find(": ") + 2));
  };
  try {
    static_cast<void>(model.predict_all_on_batch(inputs));
  } catch (const ShapeError& error) {
    refuse(error);
  } catch (const IndexError& error) {
    refuse(error);
  } catch (const ValueError& error) {
    refuse(error);
  }
}

}  // namespace

std::string file_of_input_flag(const std::string& text) {
  return names_its_input(text) ? text.substr(text.find('=') + 1) : text;
}

RunInputs inputs_for_run(const Model& model, const RunArguments& run, const InputArguments& arguments) {
  const SampleFiles files{
      .inputs = paths_by_input(model, arguments.files), .csv = arguments.csv, .media = arguments.media};
  if (!model.built()) {
    TensorSpecs found;
    for (const Tensor& x : read_first_batch(model, files, 1))
      found.push_back({model->dtype(), x.shape().with(0, open_dim)});
    model.build_all(found);
  }
  OpenAxes axes(model);
  for (const std::string& size : arguments.sizes) axes.take_size_flag(size);
  if (run.batch_size) axes.take_batch_size_flag(*run.batch_size);

  const TensorSpecs specs = model.input_specs();
  const bool batched = model.is_batched();
  Tensors inputs = given_inputs(model, run, files);
  if (batched) require_asked_batch(inputs, files.inputs, run);
  std::int64_t batch_size = batch_size_for(model, run);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    axes.take_file(i, inputs[i].shape(), files.inputs[i]);
    inputs[i] = cast(inputs[i], specs[i].dtype).contiguous();
    if (batched) batch_size = inputs[i].dim(0);
  }
  axes.complete(batch_size, arguments.open_size);

  bool needs_trial = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined()) continue;
    Shape shape = axes.shape_of(i);
    if (batched && specs[i].shape[0] != open_dim) shape[0] = batch_size;
    inputs[i] = generated_input(shape, specs[i].dtype);
    needs_trial = needs_trial || axes.has_lengths(i);
  }
  batch_size = batch_size_of(inputs, specs);
  if (run.batch_size && !axes.has_batch() && batch_size != *run.batch_size) {
    throw UsageError(fmt::format("--batch-size {} contradicts the model, which runs only with a first axis of {}",
                                 *run.batch_size, batch_size));
  }
  if (needs_trial) require_fitting_sizes(model, inputs, axes);
  return {std::move(inputs), batch_size};
}

Tensors generated_targets(const Model& model, const Tensors& inputs) {
  const PerOutput<LossHandle>& losses = model.compile_options().loss;
  Tensors targets;
  for (const Tensor& output : model.predict_all_on_batch(inputs)) {
    const std::size_t index = losses.size() == 1 ? 0 : targets.size();
    const std::string_view loss = index < losses.size() && losses[index].defined() ? losses[index]->class_name() : "";
    if (loss == "CTC" && output.rank() == 3) {
      targets.push_back(ones({output.dim(0), (output.dim(1) + 3) / 4}, DType::int32));
      continue;
    }
    const bool labels = loss.starts_with("Sparse") || loss == "CategoricalGeneralizedCrossEntropy";
    targets.push_back(labels ? zeros(output.shape().slice(0, -1), DType::int32) : random::uniform(output.shape()));
  }
  return targets;
}

}  // namespace tinyml::cli
