// Lets the replicas of a model draw different numbers from generators that are in the same state.
#pragma once

namespace tinyml::detail {

/// The stream that this thread's generators draw from, or are traced to draw from. Outside a replica it is 0.
inline constinit thread_local int random_stream = 0;

}  // namespace tinyml::detail
