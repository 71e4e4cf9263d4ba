#include "profiler/records/packed_log.hpp"

#include <algorithm>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <span>
#include <utility>

namespace tinyml::detail {

void join_chunks(const RunLog& log, LogWords& words) {
  words.clear();
  for (const RunLog::Chunk& chunk : log.chunks)
    words.insert(words.end(), chunk.words.get(), chunk.words.get() + chunk.size);
}

RunLog PackedLog::unpack() && {
  if (base == nullptr) return std::move(log);
  const RunLog::Chunk& chunk = log.chunks.emplace_back(
      RunLog::Chunk{std::make_unique_for_overwrite<std::uint64_t[]>(base->size()), base->size()});
  std::uint64_t* word = chunk.words.get();
  std::ranges::copy(*base, word);
  const char* const end = changes.data() + changes.size();
  for (const char* next = changes.data(); next != end; ++word) {
    word += protozero::decode_varint(&next, end);
    *word += static_cast<std::uint64_t>(protozero::decode_zigzag64(protozero::decode_varint(&next, end)));
  }
  return std::move(log);
}

std::shared_ptr<const LogWords> LogPacker::base_for(const RunLog& log, std::size_t words) {
  constexpr std::size_t most_bases = 64;
  const std::scoped_lock lock(mutex_);
  for (const Base& known : bases_) {
    std::shared_ptr<const LogWords> base = known.thread == log.thread ? known.words.lock() : nullptr;
    if (base != nullptr && base->size() == words) return base;
  }
  const auto base = std::make_shared<LogWords>();
  base->reserve(words);
  join_chunks(log, *base);
  if (bases_.size() == most_bases) bases_.erase(bases_.begin());
  bases_.push_back({log.thread, base});
  return base;
}

PackedLog LogPacker::pack(RunLog log) {
  constexpr std::size_t least_words = 256;  // Less than a page is not worth it.
  std::size_t words = 0;
  for (const RunLog::Chunk& chunk : log.chunks) words += chunk.size;
  if (words < least_words) return {std::move(log)};

  std::shared_ptr<const LogWords> base = base_for(log, words);
  std::string changes;
  changes.reserve(2 * words);
  const std::uint64_t* old = base->data();
  std::uint64_t same = 0;
  for (const RunLog::Chunk& chunk : log.chunks) {
    for (const std::uint64_t word : std::span(chunk.words.get(), chunk.size)) {
      if (word == *old) {
        ++same;
      } else {
        protozero::add_varint_to_buffer(&changes, std::exchange(same, 0));
        protozero::add_varint_to_buffer(&changes, protozero::encode_zigzag64(static_cast<std::int64_t>(word - *old)));
      }
      ++old;
    }
  }
  log.chunks = std::vector<RunLog::Chunk>();
  changes.shrink_to_fit();
  return {std::move(log), std::move(base), std::move(changes)};
}

}  // namespace tinyml::detail
