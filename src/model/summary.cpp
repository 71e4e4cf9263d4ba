// The table that `Model::summary` gives.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <unordered_map>

#include "layers/base/layer_state.hpp"
#include "model/graph_network.hpp"
#include "model/model_runtime.hpp"
#include "support/lists.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml {
namespace {

using SummaryRow = std::vector<std::string>;
constexpr std::size_t params_column = 2;

std::string with_commas(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string params_text(const Variables& weights, bool with_bytes) {
  std::int64_t count = 0;
  double bytes = 0;
  for (const Variable& weight : weights) {
    count += weight.size();
    bytes += static_cast<double>(weight.spec().bytes());
  }
  if (!with_bytes) return with_commas(count);
  std::size_t unit = 0;
  constexpr std::array<std::string_view, 4> units{"B", "KB", "MB", "GB"};
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{} ({:.2f} {})", with_commas(count), bytes, units[unit]);
}

std::string cell_of(const auto& items, std::string_view if_empty) {
  return items.empty() ? std::string(if_empty) : fmt::format("{}", fmt::join(items, ", "));
}

SummaryRow layer_row(const Layer& layer, const Shapes& outputs) {
  return {fmt::format("{} ({})", layer.name(), layer.class_name()), cell_of(outputs, "?"),
          layer.built() ? params_text(layer.weights(), false) : "0 (unbuilt)"};
}

std::vector<SummaryRow> graph_rows(const Topology& graph, bool sequential) {
  std::unordered_map<const Layer*, std::vector<const Topology::Node*>> calls;
  for (const Topology::Node& node : graph.nodes) {
    if (node.layer.defined()) calls[&*node.layer].push_back(&node);
  }
  std::vector<SummaryRow> rows;
  for (const std::size_t index : graph.operations) {
    if (sequential && index < graph.input_count) continue;
    const Topology::Node& node = graph.nodes[index];
    const Shapes outputs = detail::transformed(node.outputs, &TensorSpec::shape);
    rows.push_back(node.op ? SummaryRow{fmt::format("{} ({})", node.name, node.op->name()), cell_of(outputs, ""), "0"}
                           : layer_row(*node.layer, outputs));
    if (sequential) continue;
    std::vector<std::string_view> producers;
    for (const Topology::Node* call : node.op ? std::vector{&node} : calls.at(&*node.layer)) {
      detail::for_each_source(*call, [&](const Topology::Source& source) {
        if (source.node) producers.push_back(graph.nodes[*source.node].name);
      });
    }
    rows.back().push_back(cell_of(producers, "-"));
  }
  return rows;
}

std::vector<SummaryRow> subclass_rows(const Model& model) {
  std::vector<SummaryRow> rows;
  for (const LayerHandle& layer : model.layers()) {
    Shapes outputs = detail::LayerAccess::state(*layer).first_outputs;
    if (layer.is<Model>() && layer.as<Model>().has_topology())
      outputs = detail::transformed(layer.as<Model>().outputs(), &Tensor::shape);
    for (Shape& shape : outputs) {
      if (!shape.empty()) shape[0] = open_dim;
    }
    rows.push_back(layer_row(*layer, outputs));
  }
  return rows;
}

std::vector<SummaryRow> op_rows(const detail::OpNetwork& graph) {
  std::vector<SummaryRow> rows;
  for (const detail::OpNetwork::Row& row : graph.rows()) {
    rows.push_back({fmt::format("{} ({})", row.name, row.type), cell_of(row.outputs, "?"),
                    params_text(row.weights, false), cell_of(row.producers, "-")});
  }
  return rows;
}

std::string table_text(const SummaryRow& header, const std::vector<SummaryRow>& rows) {
  constexpr std::size_t widest_last_column = 48;  // One long list of producers should not stretch the rules.
  std::vector<std::size_t> widths;
  std::size_t total = 0;
  for (std::size_t column = 0; column < header.size(); ++column) {
    std::size_t width = header[column].size();
    for (const SummaryRow& row : rows) width = std::max(width, row[column].size());
    widths.push_back(column > params_column ? std::min(width, widest_last_column) : width);
    total += widths.back() + (column == 0 ? 0 : 2);
  }
  const auto line = [&](const SummaryRow& row) {
    std::string text;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(column > params_column ? 0 : widths[column] - row[column].size(), ' ');
      text += (column == 0 ? "" : "  ") + (column == params_column ? gap + row[column] : row[column] + gap);
    }
    return text + '\n';
  };
  const std::string rule = std::string(total, '-') + '\n';
  std::string text = line(header) + rule;
  for (const SummaryRow& row : rows) text += line(row);
  return text + rule;
}

}  // namespace

std::string Model::summary() const {
  static_cast<void>(input_specs());  // Throws unless the model is built.
  const bool sequential = is<Sequential>();
  const detail::OpNetwork* ops = runtime().op_network;
  SummaryRow header{ops != nullptr ? "Node (op)" : "Layer (type)", "Output shape", "Params"};
  if (ops != nullptr || (has_topology() && !sequential)) header.emplace_back("Connected to");
  const std::vector<SummaryRow> rows = ops != nullptr   ? op_rows(*ops)
                                       : has_topology() ? graph_rows(topology(), sequential)
                                                        : subclass_rows(*this);
  return fmt::format("Model: \"{}\"\n{}Total params: {}\nTrainable params: {}\nNon-trainable params: {}\n", name(),
                     table_text(header, rows), params_text(weights(), true), params_text(trainable_weights(), true),
                     params_text(non_trainable_weights(), true));
}

void Model::print_summary() const { std::fputs(summary().c_str(), stdout); }

}  // namespace tinyml
