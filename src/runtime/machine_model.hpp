// What planning assumes about the machine. Only the ratios of these figures matter, and a port may retune them.
#pragma once
#include <cstdint>

namespace tinyml::detail::machine {

/// One core's rates in a tuned product, and when it reads from outside its own caches.
inline constexpr double float_ops_per_nanosecond = 80;
inline constexpr double bytes_per_nanosecond = 20;
/// Adding one float to another that a different core wrote.
inline constexpr double sum_nanoseconds = 0.15;

/// A tile's own work must take this many times as long as fetching the weights that all tiles share. Weights that
/// fill over half of the level-2 cache also push the tile's values out of it, and need the larger margin.
inline constexpr double tile_margin = 3;
inline constexpr double large_weights_tile_margin = 12;
/// Below this share of busy threads, the rows of a batch divide too unevenly, and each op shares out its own work.
inline constexpr double least_busy_share = 0.85;
/// The parts of the level-2 cache that a chain of convolutions gives to its lines, and to each neighbour's filter.
inline constexpr std::int64_t chain_lines_divisor = 3;
inline constexpr std::int64_t chain_filter_divisor = 6;

/// A step of a loop takes about this long for each element that it writes, and for each byte of weights and row.
inline constexpr double loop_element_nanoseconds = 0.2;
inline constexpr double loop_weight_nanoseconds = 0.005;
/// Each thread of a loop reads all the weights in each step. That pays if they stay in its cache, or it has many rows.
inline constexpr std::int64_t loop_cached_bytes = 512 * std::int64_t{1024};
inline constexpr std::int64_t loop_rows_for_large_weights = 16;

}  // namespace tinyml::detail::machine
