// Follows one axis through a graph by the axis rules of its ops, to tell whether a function may be run on parts of it.
//
// A trace has fixed sizes, and what the traced code made of a size is only a constant in it. So the function is traced
// twice, for a part and for a longer whole, and the part's graph must be the whole's with fewer entries.
#pragma once
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "graph/graph.hpp"

namespace tinyml::detail {

/// Where the entries, which are samples or blocks of a stream, lie in a value. Each is `inner` neighbouring indices of
/// `axis`. If a reshape has merged an earlier axis into that one, it holds all the entries several times over.
struct AxisPlace {
  int axis = 0;
  std::int64_t inner = 1;
  /// How many more indices each copy has than its entries make, or fewer. In a stream, padding and windows change it.
  std::int64_t extra = 0;

  [[nodiscard]] AxisPlace on(int other_axis) const { return {other_axis, inner, extra}; }
  [[nodiscard]] std::int64_t size(std::int64_t entries) const { return entries * inner + extra; }
  [[nodiscard]] bool operator==(const AxisPlace& other) const = default;
};

/// What a value has to do with the followed axis.
struct AxisFlow {
  enum class Kind : std::uint8_t {
    unrelated,  ///< It depends on no entry.
    along,      ///< It has the entries at `place`.
    earliest,   ///< The first part gives it as the whole does.
    latest,     ///< Each part gives it as the whole up to that part does.
    mixed,
  };

  Kind kind = Kind::unrelated;
  AxisPlace place{};
  bool fresh = false;  ///< It comes from state that each run advances, as the key of a random draw does.
};

struct AxisQuestion {
  /// The same function, traced for so many entries. Where it takes only one size, both are that trace.
  Graph whole;
  std::int64_t whole_entries = 1;
  Graph part;
  std::int64_t part_entries = 1;
  std::vector<AxisFlow> inputs{};
  /// The parts run in order, so an op may get from earlier ones what it needs of them.
  bool in_order = false;
};

/// Why the parts would not give what the whole gives.
struct AxisObstacle {
  GraphNode node;  ///< Of the whole's graph.
  std::string reason;
};

inline constexpr std::string_view mixes_entries = "it mixes the entries along that axis";
inline constexpr std::string_view depends_on_size = "it depends on the size of that axis";
inline constexpr std::string_view depends_on_position = "it depends on the position along that axis";

/// Ends a walk over a graph. Whoever starts the walk catches it.
struct AxisBlocked : std::exception {
  explicit AxisBlocked(AxisObstacle found) : obstacle(std::move(found)) {}

  AxisObstacle obstacle;
};

struct AxisAnswer {
  struct Value {
    AxisFlow flow;
    std::int64_t copies = 1;  ///< How many times over it has the entries.
  };
  /// The rule by which each op takes the entries, under its first output in the part's graph. A loop has one only if it
  /// takes a step for each index.
  using Rules = std::unordered_map<ValueId, AxisRule>;

  std::optional<AxisObstacle> obstacle{};  ///< With one, the rest is empty.
  /// Of the defined outputs. One that has the entries has them once.
  std::vector<AxisFlow> outputs{};
  /// For each value of the part's graph; none if no output needs it.
  std::vector<std::optional<Value>> values{};
  Rules rules{};
};

[[nodiscard]] AxisAnswer follow_axis(AxisQuestion question);

}  // namespace tinyml::detail
