// Memory that a kernel will need soon, which its products fetch a few lines at a time while they compute.
#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

namespace tinyml::kernels {

class PrefetchQueue {
 public:
  /// Forgets what is not fetched yet.
  void clear() { count_ = current_ = 0; }

  /// `rows` runs of `width` floats, `stride` floats apart. Null is ignored, as is what the queue has no room for.
  /// Returns how many lines that is.
  std::int64_t add(const float* data, std::int64_t rows, std::int64_t width, std::int64_t stride) {
    if (data == nullptr || rows == 0 || count_ == stretches_.size()) return 0;
    stretches_[count_++] = {data, rows, width, stride, 0};
    return rows * ((width + line_floats - 1) / line_floats);
  }

  void fetch(std::int64_t lines) {
    while (current_ < count_ && lines > 0) {
      Stretch& stretch = stretches_[current_];
      std::int64_t done = stretch.done;
      for (; done < stretch.width && lines > 0; done += line_floats, --lines)
        __builtin_prefetch(stretch.row + done, 0, 2);
      stretch.done = done < stretch.width ? done : 0;
      if (done < stretch.width) return;
      if (--stretch.rows == 0) {
        ++current_;
      } else {
        stretch.row += stretch.stride;
      }
    }
  }

 private:
  static constexpr std::int64_t line_floats = 16;

  struct Stretch {
    const float* row;
    std::int64_t rows;
    std::int64_t width;
    std::int64_t stride;
    std::int64_t done;
  };

  std::array<Stretch, 12> stretches_;
  std::size_t count_ = 0;
  std::size_t current_ = 0;
};

}  // namespace tinyml::kernels
