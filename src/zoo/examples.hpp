// The small models of the benchmark suites. docs/zoo.md describes them.
#pragma once
#include "tinyml/model/model.hpp"

namespace tinyml::zoo::examples {

[[nodiscard]] Model antirectifier();
[[nodiscard]] Model bidirectional_lstm();
[[nodiscard]] Model cifar10_cnn();
[[nodiscard]] Model mnist_conv();
[[nodiscard]] Model mnist_hierarchical_rnn();
[[nodiscard]] Model mnist_irnn();
[[nodiscard]] Model reuters_mlp();
[[nodiscard]] Model text_classification_transformer();
[[nodiscard]] Model mnist_mlp();
[[nodiscard]] Model mnist_convnet();
[[nodiscard]] Model imdb_lstm();
[[nodiscard]] Model attention();

}  // namespace tinyml::zoo::examples
