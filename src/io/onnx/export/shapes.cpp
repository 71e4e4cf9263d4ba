// The ops that rearrange elements.
#include <algorithm>

#include "io/onnx/export/writer.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

constexpr std::int64_t past_the_end = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t before_the_start = std::numeric_limits<std::int64_t>::min();

/// An attribute with a number for each axis, as the shapes of a value, since those numbers may be open sizes.
TracedValue shape_attribute(const Writer& w, std::string_view key) {
  return {.first = w.node().op->attributes().at(key).as_shape(),
          .second = w.node().second_op->attributes().at(key).as_shape()};
}

void write_identity(Writer& w) {
  const bool moved = w.prefers_channels_first(w.output().rank());
  w.out(w.in(0, moved), moved);
}

/// The last open size is left to be inferred, which is right however it came about.
void write_reshape(Writer& w) {
  std::vector<Size> sizes = w.output().sizes();
  const auto last_open = std::ranges::find_if(sizes.rbegin(), sizes.rend(), &Size::is_open);
  const bool empty = w.output().first.elements() == 0;
  if (last_open != sizes.rend() && !empty) *last_open = {-1, -1};
  w.out(w.add("Reshape", {w.in(), w.sizes(sizes)}, empty ? Config::object({{"allowzero", 1}}) : Config::object()));
}

void write_transpose(Writer& w) {
  const int rank = w.input().rank();
  const bool moved = w.prefers_channels_first(rank);
  Shape permutation = normalize_axes("transpose", Axes(w.attribute("permutation").as_shape()), rank);
  for (std::int64_t& axis : permutation) axis = moved ? channels_first_axis(axis, rank) : axis;
  w.out(std::ranges::is_sorted(permutation) ? w.in(0, moved) : w.transposed(w.in(0, moved), permutation));
}

/// The slices that the node's attributes name, of `x`.
std::string sliced(Writer& w, const std::string& x, bool moved = false) {
  const std::vector<Config> first = w.node().op->attributes().at("slices").as_list();
  const std::vector<Config> second = w.node().second_op->attributes().at("slices").as_list();
  std::vector<Size> starts;
  std::vector<Size> stops;
  Shape axes;
  Shape steps;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const std::int64_t step = first[i].at("step").as_integer();
    if (step == 1 && first[i].at("start").is_null() && first[i].at("stop").is_null()) continue;
    const auto bound = [&](std::string_view key, std::int64_t otherwise) {
      return first[i].at(key).is_null() ? Size{otherwise, otherwise}
                                        : Size{first[i].at(key).as_integer(), second[i].at(key).as_integer()};
    };
    starts.push_back(bound("start", step > 0 ? 0 : -1));
    stops.push_back(bound("stop", step > 0 ? past_the_end : before_the_start));
    axes.push_back(moved ? channels_first_axis(static_cast<std::int64_t>(i), w.input().rank())
                         : static_cast<std::int64_t>(i));
    steps.push_back(step);
  }
  if (axes.empty()) return x;
  return w.add("Slice", {x, w.sizes(starts), w.sizes(stops), w.integers(axes), w.integers(steps)});
}

void write_slice(Writer& w) {
  const bool moved = w.prefers_channels_first(w.input().rank());
  w.out(sliced(w, w.in(0, moved), moved), moved);
}

/// The same slices of the elements' positions say where the updates go.
void write_slice_update(Writer& w) {
  const std::string flat = w.integers({-1});
  const std::string shape = w.add("Shape", {w.in()});
  const std::string all =
      w.add("Range", {w.number(0, DType::int64), w.add("Size", {w.in()}), w.number(1, DType::int64)});
  const std::string positions = sliced(w, w.add("Reshape", {all, shape}));
  const std::string updates = w.add("Expand", {w.in(1), w.add("Shape", {positions})});
  w.out(
      w.add("Reshape", {w.add("ScatterElements", {w.add("Reshape", {w.in(), flat}), w.add("Reshape", {positions, flat}),
                                                  w.add("Reshape", {updates, flat})}),
                        shape}));
}

void write_slice_entry(Writer& w) {
  const Size index = w.node().size_attribute("index");
  const std::string entry = index.is_open() ? w.add("Squeeze", {w.sizes({index})}) : w.constant(scalar(index.first));
  w.out(w.add("Gather", {w.in(), entry}, Config::object({{"axis", w.attribute("axis")}})));
}

void write_concat(Writer& w) {
  const int rank = w.output().rank();
  const bool moved = w.prefers_channels_first(rank);
  const std::int64_t axis = w.attribute("axis").as_integer();
  Names parts;
  for (std::size_t i = 0; i < w.node().inputs.size(); ++i) parts.push_back(w.in(i, moved));
  w.out(w.add("Concat", parts, Config::object({{"axis", moved ? channels_first_axis(axis, rank) : axis}})), moved);
}

void write_split(Writer& w) {
  const int axis = static_cast<int>(w.attribute("axis").as_integer());
  const std::size_t count = w.node().outputs.size();
  Config attributes = Config::object({{"axis", axis}});
  Names inputs{w.in()};
  if (w.attribute("sections").as_integer() > 0) {
    attributes.set("num_outputs", count);
  } else {
    std::vector<Size> sizes;
    for (std::size_t i = 0; i < count; ++i) sizes.push_back(w.output(i).size(axis));
    inputs.push_back(w.sizes(sizes));
  }
  const Names parts = w.add_many("Split", inputs, count, attributes).outputs;
  for (std::size_t i = 0; i < count; ++i) w.out(parts[i], false, i);
}

/// The entries `first`, `first + 1`, ... of an axis of `x` that goes on in both directions, as a mode of `pad` has it.
std::string continued(Writer& w, const std::string& x, int axis, std::int64_t first, std::int64_t extra,
                      std::string_view mode, bool moved) {
  const auto whole = [&](std::int64_t number) { return w.constant(scalar(number)); };
  const std::string size = w.add("Squeeze", {w.sizes({w.input().size(axis)})});
  const std::string places = w.add("Range", {whole(first), w.add("Add", {size, whole(first + extra)}), whole(1)});
  std::string indices;
  if (mode == "wrap") {
    indices = w.add("Mod", {places, size});
  } else {
    const bool repeats_edge = mode == "symmetric";
    const std::string period =
        w.add("Max", {w.add("Sub", {w.add("Add", {size, size}), whole(repeats_edge ? 0 : 2)}), whole(1)});
    const std::string ahead = w.add("Mod", {places, period});
    indices = w.add("Min", {ahead, w.add("Sub", {w.add("Sub", {period, whole(repeats_edge ? 1 : 0)}), ahead})});
  }
  return w.add("Gather", {x, indices},
               Config::object({{"axis", moved ? channels_first_axis(axis, w.input().rank()) : axis}}));
}

/// Opset 18 lacks two modes, and ONNX Runtime reflects rightly only by less than the size of the axis.
bool has_pad_of_onnx(const Writer& w, std::string_view mode) {
  if (mode != "reflect") return mode != "symmetric" && mode != "wrap";
  const Config attributes = w.node().op->attributes();
  if (attributes != w.node().second_op->attributes()) return true;  // Only Pad takes amounts that are computed.
  for (int axis = 0; axis < w.input().rank(); ++axis) {
    const std::int64_t most =
        std::max(attributes.at("before").as_shape()[axis], attributes.at("after").as_shape()[axis]);
    if (most >= (w.input().size(axis).is_open() ? 1 : w.input().first[axis])) return false;
  }
  return true;
}

void write_pad(Writer& w) {
  const std::string mode = w.attribute("mode").as_string();
  const int rank = w.input().rank();
  const bool moved = w.prefers_channels_first(rank);
  if (!has_pad_of_onnx(w, mode)) {
    const Shape before = w.attribute("before").as_shape();
    const Shape after = w.attribute("after").as_shape();
    std::string y = w.in(0, moved);
    for (int axis = 0; axis < before.rank(); ++axis) {
      if (before[axis] + after[axis] > 0)
        y = continued(w, y, axis, -before[axis], before[axis] + after[axis], mode, moved);
    }
    return w.out(y, moved);
  }
  std::vector<Size> amounts;
  for (const std::string_view side : {"before", "after"}) {
    const TracedValue widths = shape_attribute(w, side);
    for (int place = 0; place < rank; ++place)
      amounts.push_back(widths.size(moved ? static_cast<int>(to_channels_first(rank)[place]) : place));
  }
  const std::string fill = w.number(w.attribute("constant_values").as_real(), w.input().dtype);
  w.out(w.add("Pad", {w.in(0, moved), w.sizes(amounts), fill}, Config::object({{"mode", mode}})), moved);
}

void write_tile(Writer& w) { w.out(w.add("Tile", {w.in(), w.sizes(shape_attribute(w, "repeats").sizes())})); }

void write_roll(Writer& w) {
  const Axes given(w.attribute("axes").as_shape());
  const std::int64_t shift = w.attribute("shift").as_integer();
  if (given.empty()) return w.decompose();
  std::string y = w.in();
  for (const std::int64_t axis : given) y = continued(w, y, static_cast<int>(axis), -shift, 0, "wrap", false);
  w.out(y);
}

void write_triangle(Writer& w) {
  w.out(w.add("Trilu", {w.in(), w.add("Squeeze", {w.sizes({w.node().size_attribute("k")})})},
              Config::object({{"upper", !w.attribute("lower").as_bool()}})));
}

}  // namespace

void add_shape_translations(Translations& table) {
  table.insert(
      {{"BroadcastTo", [](Writer& w) { w.out(w.add("Expand", {w.in(), w.shape_of(w.output())})); }},
       {"Concat", write_concat},
       {"ExpandDims",
        [](Writer& w) { w.out(w.add("Unsqueeze", {w.in(), w.integers(w.attribute("axes").as_shape())})); }},
       {"Flatten", write_reshape},
       {"Identity", write_identity},
       {"MirrorPad", write_pad},
       {"Pad", write_pad},
       {"Repeat", write_decomposition},
       {"Reshape", write_reshape},
       {"Reverse", write_decomposition},
       {"Roll", write_roll},
       {"SliceEntry", write_slice_entry},
       {"Split", write_split},
       {"Squeeze", [](Writer& w) { w.out(w.add("Squeeze", {w.in(), w.integers(w.attribute("axes").as_shape())})); }},
       {"StopGradient", write_identity},
       {"StridedSlice", write_slice},
       {"StridedSliceUpdate", write_slice_update},
       {"Tile", write_tile},
       {"Transpose", write_transpose},
       {"Tril", write_triangle},
       {"Triu", write_triangle},
       {"Unflatten", write_reshape}});
}

}  // namespace tinyml::detail::onnx
