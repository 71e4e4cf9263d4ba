// A log that waits to be read, kept as its differences from an earlier one. Touching new memory is most of what
// recording would cost, and most words are the same from step to step.
#pragma once
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "recording/run_log.hpp"

namespace tinyml::detail {

using LogWords = std::vector<std::uint64_t>;

/// Replaces `words` with those of all chunks.
void join_chunks(const RunLog& log, LogWords& words);

struct PackedLog {
  RunLog log;  ///< It has no chunks, if there is a `base`.
  std::shared_ptr<const LogWords> base{};
  std::string changes{};  ///< Varints: for each word that differs, how many before it do not, and its difference.

  [[nodiscard]] RunLog unpack() &&;
};

/// Any thread may use it.
class LogPacker {
 public:
  [[nodiscard]] PackedLog pack(RunLog log);

 private:
  struct Base {
    std::uint32_t thread = 0;
    std::weak_ptr<const LogWords> words;
  };

  [[nodiscard]] std::shared_ptr<const LogWords> base_for(const RunLog& log, std::size_t words);

  std::mutex mutex_;
  std::vector<Base> bases_;  ///< The latest last.
};

}  // namespace tinyml::detail
