// The ops that pick, place and order elements by index.
#include "io/onnx/export/writer.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::onnx {
namespace {

std::string indices_at(Writer& w, std::size_t input) {
  return w.input(input).dtype == DType::int64 ? w.in(input) : w.cast_to(w.in(input), DType::int64);
}
Config same_axis(const Writer& w) { return Config::object({{"axis", w.attribute("axis")}}); }

void write_gather(Writer& w) { w.out(w.add("Gather", {w.in(), indices_at(w, 1)}, same_axis(w))); }

/// ONNX does not broadcast the two.
void write_gather_elements(Writer& w) {
  const int axis = static_cast<int>(w.attribute("axis").as_integer());
  TracedValue wanted = w.output();
  const auto expanded = [&](const std::string& name, const TracedValue& x) {
    return x.first == wanted.first ? name : w.add("Expand", {name, w.shape_of(wanted)});
  };
  const std::string indices = expanded(indices_at(w, 1), w.input(1));
  wanted.first[axis] = w.input().first[axis];
  wanted.second[axis] = w.input().second[axis];
  w.out(w.add("GatherElements", {expanded(w.in(), w.input()), indices}, same_axis(w)));
}

/// The inputs are the updates, the indices and the base.
void write_scatter_add(Writer& w) {
  if (w.node().inputs.size() < 3) throw ValueError("the gradient of a gather");
  if (w.attribute("axis") != 0) return w.decompose();
  w.out(w.add("ScatterND", {w.in(2), w.add("Unsqueeze", {indices_at(w, 1), w.integers({-1})}), w.in(0)},
              Config::object({{"reduction", "add"}})));
}

/// ONNX does not say which of several updates of a row stays, so each is replaced by the last of them.
std::string last_updates(Writer& w, const std::string& indices) {
  const auto sizes_of = [&](const std::string& x, const char* bound, int axis) {
    return w.add("Shape", {x}, Config::object({{bound, axis}}));
  };
  const std::string flat = w.add("Reshape", {indices, w.integers({-1})});
  const std::string count = sizes_of(flat, "end", 1);
  const std::string order =
      w.add("Range", {w.number(0, DType::int64), w.add("Squeeze", {count}), w.number(1, DType::int64)});
  const std::string none = w.add("Expand", {w.integers({0}), sizes_of(w.in(0), "end", 1)});
  const std::string last = w.add("ScatterElements", {none, flat, order}, Config::object({{"reduction", "max"}}));
  const std::string shape = w.add("Concat", {count, sizes_of(w.in(0), "start", 1)}, Config::object({{"axis", 0}}));
  const std::string rows = w.add("Reshape", {w.in(2), shape}, Config::object({{"allowzero", 1}}));
  return w.add("Gather", {rows, w.add("Gather", {last, indices})});
}

void write_scatter(Writer& w) {
  if (w.attribute("axis") != 0) return w.decompose();
  const std::string indices = indices_at(w, 1);
  const std::string updates = w.attribute("reduction") == "none" ? last_updates(w, indices) : w.in(2);
  w.out(w.add("ScatterND", {w.in(0), w.add("Unsqueeze", {indices, w.integers({-1})}), updates},
              Config::object({{"reduction", w.attribute("reduction")}})));
}

/// TopK puts the earlier of equal elements first, as both of our ops do.
void write_sort(Writer& w) {
  const int axis = static_cast<int>(w.attribute("axis").as_integer());
  const std::string x = widens_to_int32(w.input().dtype) ? w.cast_to(w.in(), DType::int32) : w.in();
  const Config attributes = Config::object({{"axis", axis}, {"largest", w.node().op->name() == "TopKIndices"}});
  const std::string indices = w.add_many("TopK", {x, w.sizes({w.output().size(axis)})}, 2, attributes).outputs[1];
  w.out(w.cast_to(indices, DType::int32));
}

/// A long vector is halved again and again. The decomposition compares each value with all of its entries.
void write_search_sorted(Writer& w) {
  constexpr std::int64_t longest_compared = 16;
  if (w.input().rank() != 1 || w.input().size(0).is_open() || w.input().size(0).first <= longest_compared)
    return w.decompose();
  const bool right = w.attribute("right").as_bool();
  w.expand([&](TensorSpan inputs) -> Tensors {
    const DType dtype = promote(inputs[0].dtype(), DType::int32);
    const Tensor sorted = cast(inputs[0], dtype);
    const Tensor values = cast(inputs[1], dtype);
    Tensor low = zeros({}, DType::int32);
    for (std::int64_t length = sorted.size(); length > 0; length /= 2) {
      const std::int64_t half = (length + 1) / 2;
      const Tensor entry = take(sorted, low + (half - 1), 0);
      Tensor goes_after = right ? entry <= values : entry < values;
      if (is_floating(dtype)) goes_after = goes_after || (right ? isnan(values) : isnan(values) && !isnan(entry));
      low += cast(goes_after, DType::int32) * half;
    }
    return {low};
  });
}

void write_cumsum(Writer& w) {
  const std::string x = w.input().dtype == w.output().dtype ? w.in() : w.cast_to(w.in(), w.output().dtype);
  w.out(w.add("CumSum", {x, w.constant(scalar(w.attribute("axis").as_integer()))},
              Config::object({{"exclusive", w.attribute("exclusive")}, {"reverse", w.attribute("reverse")}})));
}

}  // namespace

void add_indexing_translations(Translations& table) {
  table.insert({{"ArgSort", write_sort},
                {"Cumsum", write_cumsum},
                {"Embedding", write_gather},
                {"Gather", write_gather},
                {"GatherElements", write_gather_elements},
                {"OneHot", write_decomposition},
                {"Positions", write_decomposition},
                {"Scatter", write_scatter},
                {"ScatterAdd", write_scatter_add},
                {"SearchSorted", write_search_sorted},
                {"TopKIndices", write_sort}});
}

}  // namespace tinyml::detail::onnx
