// TensorFlow has unlike functions of one last name, so a symbol counts only in the modules where we know them all.
#include "io/keras/ops/op_names.hpp"

#include <array>
#include <utility>

#include "io/keras/saved_form.hpp"
#include "support/ascii.hpp"

namespace tinyml::detail::keras {
namespace {

constexpr std::string_view known_modules =
    "math nn linalg __operators__ raw_ops compat.v1 compat.v1.math compat.v1.nn compat.v1.linalg image compat.v1.image";

// These are not what their last name is elsewhere.
constexpr auto namesakes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"compat.v1.where", "whererows"},
    {"raw_ops.Select", "whererows"},
    {"compat.v1.image.resize", "resizeimages"},
    {"image.rot90", "imagerot90"},
    {"image.transpose", "imagetranspose"},
    {"keras.backend.batch_flatten", "batchflatten"},
    {"linalg.normalize", "normalizewithnorm"},
    {"compat.v1.linalg.transpose", "matrixtranspose"},
    {"linalg.transpose", "matrixtranspose"},
    {"raw_ops.Concat", ""},
    {"raw_ops.Mod", ""},
    {"raw_ops.Reverse", ""},
    {"raw_ops.Split", ""},
    {"raw_ops.Where", ""},
});

}  // namespace

OpName identify_op(std::string_view function) {
  for (const auto& [symbol, name] : namesakes) {
    if (function == symbol) return {std::string(name), OpLibrary::tensorflow};
  }
  const std::size_t last = function.rfind('.') + 1;
  if (function.empty() || (last > 0 && !is_among(function.substr(0, last - 1), known_modules))) return {};
  const bool is_class = last == 0 && is_upper(function.front());
  return {folded_name(function.substr(last)), is_class ? OpLibrary::keras : OpLibrary::tensorflow};
}

}  // namespace tinyml::detail::keras
