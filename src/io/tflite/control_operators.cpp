// The ops of control flow and of variables. Those without a rule leave no node: graph_reader.cpp carries them out.
#include "io/tfjs/graph/graph_rules.hpp"
#include "io/tflite/list_writes.hpp"
#include "io/tflite/operators.hpp"
#include "tinyml/ops.hpp"

namespace tinyml::detail::tflite {

Operators control_operators() {
  using enum Arithmetic;
  const Option decomposition = integer_option("decomposition");
  return {
      {"IF",
       "",
       real,
       {92, {integer_option("then_branch"), integer_option("else_branch")}},
       op_graph::lower_if,
       "",
       false},
      {"WHILE",
       "While",
       real,
       {93, {integer_option("cond"), integer_option("body")}},
       [](Call c) { return tfjs::find_graph_rule("While")->lower(c); }},
      {"CALL_ONCE", "", real, {103, {integer_option("init")}}},
      // Its name and attributes are for a kernel that would take the place of its subgraph.
      {"STABLEHLO_COMPOSITE",
       "",
       real,
       {21, {redundant_option, decomposition, redundant_option, redundant_option, redundant_option}, true}},
      {"VAR_HANDLE", "", real, {111, {{"container", Option::Kind::text}, {"shared_name", Option::Kind::text}}}},
      {"READ_VARIABLE"},
      {"ASSIGN_VARIABLE"},

      // These are in no file.
      {"Identity", "Identity"},
      {list_write_type,
       "",
       joins,
       {},
       [](Call c) -> Values { return dynamic_update_slice(c.tensor(0), c.tensor(2), c.tensor(1)); }},
  };
}

}  // namespace tinyml::detail::tflite
