// Translates the layers of Keras 1 to Keras 2's names and options.
#include <array>
#include <utility>

#include "io/keras/versions/upgrade.hpp"

namespace tinyml::detail::keras {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr std::array<Renaming, 9> keras1_classes{{{"Convolution1D", "Conv1D"},
                                                  {"Convolution2D", "Conv2D"},
                                                  {"Convolution3D", "Conv3D"},
                                                  {"AtrousConvolution1D", "Conv1D"},
                                                  {"AtrousConvolution2D", "Conv2D"},
                                                  {"Deconvolution2D", "Conv2DTranspose"},
                                                  {"SeparableConvolution2D", "SeparableConv2D"},
                                                  {"TimeDistributedDense", "Dense"},
                                                  {"Input", "InputLayer"}}};

constexpr std::array<Renaming, 17> keras1_options{{{"nb_filter", "filters"},
                                                   {"filter_length", "kernel_size"},
                                                   {"subsample", "strides"},
                                                   {"subsample_length", "strides"},
                                                   {"atrous_rate", "dilation_rate"},
                                                   {"border_mode", "padding"},
                                                   {"pool_length", "pool_size"},
                                                   {"stride", "strides"},
                                                   {"length", "size"},
                                                   {"bias", "use_bias"},
                                                   {"W_regularizer", "kernel_regularizer"},
                                                   {"U_regularizer", "recurrent_regularizer"},
                                                   {"b_regularizer", "bias_regularizer"},
                                                   {"W_constraint", "kernel_constraint"},
                                                   {"b_constraint", "bias_constraint"},
                                                   {"p", "rate"},
                                                   {"sigma", "stddev"}}};

constexpr std::array<Renaming, 7> keras1_merges{{{"sum", "Add"},
                                                 {"mul", "Multiply"},
                                                 {"ave", "Average"},
                                                 {"max", "Maximum"},
                                                 {"concat", "Concatenate"},
                                                 {"dot", "Dot"},
                                                 {"cos", "Dot"}}};

void upgrade_merge(Config& entry, Problems& problems) {
  const Config saved = entry.at("config");
  const std::string mode = text_of(saved, "mode");
  Config config = Config::object({{"name", text_of(saved, "name")}});
  if (mode == "concat") config.set("axis", saved.at("concat_axis"));
  if (mode == "dot" || mode == "cos") config.set("axes", saved.at("dot_axes")).set("normalize", mode == "cos");
  if (saved.find("layers") != nullptr) {
    problems.add(label_of(entry) + ": a Merge of whole models at the start of a Sequential is not supported");
  }
  for (const auto& [name, kind] : keras1_merges) {
    if (name == mode) entry.set("class_name", kind).set("config", config);
  }
  if (text_of(entry, "class_name") == "Merge") entry.set("class_name", "Lambda");  // Its mode is Python code.
}

// Keras 1 writes a regularizer or a constraint as its options, with the class under "name".
void upgrade_keras1_weight_functions(Config& config) {
  for (auto& [key, value] : mutable_entries(config)) {
    if (!value.is_object() || !(key.ends_with("_regularizer") || key.ends_with("_constraint"))) continue;
    Config options = value;
    std::string kind = take_key(options, "name").as_string();
    if (is_among(kind, "WeightRegularizer ActivityRegularizer L1L2Regularizer")) kind = "L1L2";
    rename_key(options, "m", "max_value");
    value = Config::object({{"class_name", kind}, {"config", options}});
  }
}

}  // namespace

void upgrade_keras1_layer(Config& entry, Problems& problems) {
  std::string kind = text_of(entry, "class_name");
  if (kind == "Merge") return upgrade_merge(entry, problems);
  for (const auto& [old_name, name] : keras1_classes) {
    if (kind == old_name) kind = name;
  }
  entry.set("class_name", kind);

  Config& config = mutable_at(entry, "config");
  for (const auto& [old_key, key] : keras1_options) rename_key(config, old_key, key);
  // Weights are loaded, and shapes follow from the input.
  erase_keys(config, {"init", "beta_init", "gamma_init", "input_length", "output_shape"});
  if (kind == "Embedding") {
    rename_key(config, "kernel_regularizer", "embeddings_regularizer");
    rename_key(config, "kernel_constraint", "embeddings_constraint");
    if (value_of(config, "dropout") == 0) config.erase("dropout");
  } else {
    config.erase("input_dim");
    rename_key(config, "output_dim", "units");
  }
  if (kind == "InputLayer") rename_key(config, "input_dtype", "dtype");
  if (kind == "BatchNormalization" && value_of(config, "mode") == 0) config.erase("mode");

  Config kernel_size = Config::list();
  for (const std::string_view key : {"nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3"}) {
    if (config.find(key) != nullptr) kernel_size.as_list().push_back(take_key(config, key));
  }
  if (!kernel_size.as_list().empty()) config.set("kernel_size", kernel_size);
  if (config.find("dim_ordering") != nullptr) {
    config.set("data_format", take_key(config, "dim_ordering") == "th" ? "channels_first" : "channels_last");
  }
  if (const Config& padding = value_of(config, "padding"); kind == "ZeroPadding2D" && padding.is_list()) {
    const std::vector<Config> sides = padding.as_list();  // Top, bottom, left and right.
    if (sides.size() == 4) {
      config.set("padding", Config::list({Config::list({sides[0], sides[1]}), Config::list({sides[2], sides[3]})}));
    }
  }
  upgrade_keras1_weight_functions(config);
}

}  // namespace tinyml::detail::keras
