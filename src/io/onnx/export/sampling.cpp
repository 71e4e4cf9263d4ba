// Fourier transforms, and the ops that read pixels by position.
#include "io/onnx/export/writer.hpp"
#include "tinyml/core/creation.hpp"

namespace tinyml::detail::onnx {
namespace {

/// A short transform is a product, which is quicker and more exact in ONNX Runtime than its DFT.
void write_fourier(Writer& w) {
  constexpr std::int64_t longest_product = 1024;
  const std::int64_t length = w.attribute("length").as_integer();
  if (length <= longest_product && !w.input().size(-2).is_open()) return w.decompose();
  std::string x = w.add("Reshape", {w.in(), w.sizes({{-1, -1}, w.input().size(-2), w.input().size(-1)})});
  // The inverse is the conjugate of the transform of the conjugate.
  const bool inverse = w.attribute("inverse").as_bool();
  const auto conjugate = [&](const std::string& z) {
    return w.add("Mul", {z, w.cast_to(w.integers({1, -1}), w.input().dtype)});
  };
  if (inverse && w.input().size(-1).first == 2) x = conjugate(x);
  std::string y = w.add("DFT", {x, w.number(static_cast<double>(length), DType::int64)}, Config::object({{"axis", 1}}));
  if (inverse) y = conjugate(y);
  y = w.add("Slice", {y, w.integers({0, 0}), w.integers(w.output().first.slice(-2)), w.integers({1, 2})});
  w.out(w.add("Reshape", {y, w.shape_of(w.output())}));
}

/// The frames of a signal of open length, whose places the file must compute. The decomposition has them as constants.
void write_unfold(Writer& w) {
  const Shape kernel = w.attribute("kernel_size").as_shape();
  const Config none = Config::list({0});
  if (w.attribute("pad_before") != none || w.attribute("pad_after") != none || !w.input().size(-2).is_open())
    return w.decompose();
  const std::int64_t dilation = w.attribute("dilation_rate").as_shape()[0];
  const std::int64_t span = (kernel[0] - 1) * dilation + 1;
  const int axis = w.input().rank() - 2;
  const std::string length = w.add("Shape", {w.in()}, Config::object({{"start", axis}, {"end", axis + 1}}));
  const std::string limit = w.add("Squeeze", {w.add("Sub", {length, w.integers({span - 1})})});
  const std::string stride = w.constant(scalar(w.attribute("strides").as_shape()[0]));
  const std::string starts = w.add("Range", {w.number(0, DType::int64), limit, stride});
  const std::string places = w.add(
      "Add", {w.add("Unsqueeze", {starts, w.integers({1})}), w.constant(arange(0, span, dilation, DType::int64))});
  const std::string frames = w.add("Gather", {w.in(), places}, Config::object({{"axis", axis}}));
  // A 0 keeps the size that is there.
  w.out(w.add("Reshape", {frames, w.integers(concatenate(Shape::filled(axis + 1, 0), Shape{-1}))}));
}

void write_grid_sample(Writer& w) {
  // The opset that is written has only images of two axes.
  if (w.input().rank() != 4 || w.input(1).rank() != 4 || w.input().dtype != DType::float32) return w.decompose();
  const Config fill = w.attribute("fill_mode");
  const Config attributes = Config::object({{"mode", w.attribute("interpolation")},
                                            {"padding_mode", fill == "constant"  ? "zeros"
                                                             : fill == "nearest" ? "border"
                                                                                 : "reflection"},
                                            {"align_corners", w.attribute("align_corners")}});
  w.out(w.add("GridSample", {w.in(0, true), w.in(1)}, attributes), true);
}

void write_roi_align(Writer& w) {
  const Shape size = w.attribute("size").as_shape();
  const Config attributes = Config::object(
      {{"coordinate_transformation_mode", w.attribute("aligned").as_bool() ? "half_pixel" : "output_half_pixel"},
       {"mode", w.attribute("pooling") == "max" ? "max" : "avg"},
       {"output_height", size[0]},
       {"output_width", size[1]},
       {"sampling_ratio", w.attribute("sampling_ratio")},
       {"spatial_scale", w.attribute("spatial_scale")}});
  w.out(w.add("RoiAlign", {w.in(0, true), w.in(1), w.in(2)}, attributes), true);
}

}  // namespace

void add_sampling_translations(Translations& table) {
  table.insert({{"Fold", write_decomposition},
                {"Fourier", write_fourier},
                {"GridSample", write_grid_sample},
                {"RoiAlign", write_roi_align},
                {"Unfold", write_unfold}});
}

}  // namespace tinyml::detail::onnx
