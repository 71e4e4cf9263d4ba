// Everything in tinyml::io: model files, data files, images and sounds, and the callbacks that write files.
#pragma once
#include "tinyml/core/limits.hpp"
#include "tinyml/io/checkpoints.hpp"
#include "tinyml/io/data_files.hpp"
#include "tinyml/io/logging.hpp"
#include "tinyml/io/media.hpp"
#include "tinyml/io/model_files.hpp"
#include "tinyml/io/onnx_ops.hpp"
#include "tinyml/io/safetensors.hpp"
#include "tinyml/tinyml.hpp"
