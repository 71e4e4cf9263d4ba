// The profile.proto of pprof.
#include <algorithm>
#include <charconv>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "profiler/output/units.hpp"
#include "profiler/output/write_output.hpp"
#include "profiler/query/mean_sum.hpp"
#include "profiler/records/gzip.hpp"
#include "support/lists.hpp"

namespace tinyml::detail {
namespace {

using protozero::pbf_writer;

/// The field numbers of the message Profile. Those of the others stand beside their use.
struct ProfileField {
  static constexpr protozero::pbf_tag_type sample_type = 1, sample = 2, location = 4, function = 5, string_table = 6;
};

class PprofWriter {
 public:
  PprofWriter() { string_number(""); }

  void add_sample_type(std::string_view type, std::string_view unit) {
    const std::int64_t type_number = string_number(type);
    const std::int64_t unit_number = string_number(unit);
    pbf_writer value_type(profile_, ProfileField::sample_type);
    value_type.add_int64(1, type_number);
    value_type.add_int64(2, unit_number);
  }

  void add_sample(const StackSample& stack, std::int64_t value) {
    const auto locations = transformed(stack.frames, [&](const std::string& frame) { return location_of(frame); });
    const std::array<std::int64_t, 2> values{1, value};
    const std::int64_t key = string_number("node");
    const std::int64_t name = string_number(stack.node);
    pbf_writer message(profile_, ProfileField::sample);
    message.add_packed_uint64(1, locations.begin(), locations.end());
    message.add_packed_int64(2, values.begin(), values.end());
    pbf_writer label(message, 3);
    label.add_int64(1, key);
    label.add_int64(2, name);
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::int64_t string_number(std::string_view text) {
    const auto [place, is_new] = strings_.try_emplace(valid_utf8(text), std::ssize(strings_));
    if (is_new) profile_.add_string(ProfileField::string_table, place->first);
    return place->second;
  }

  /// Each frame, "file:line:function", is a function and a location with the same id.
  std::uint64_t location_of(const std::string& frame) {
    const auto [place, is_new] = locations_.try_emplace(frame, locations_.size() + 1);
    const std::uint64_t id = place->second;
    if (!is_new) return id;
    const std::size_t colon = frame.find(':');
    std::int64_t line_number = 0;
    std::from_chars(frame.data() + colon + 1, frame.data() + frame.size(), line_number);
    const std::int64_t name = string_number(frame);
    const std::int64_t file = string_number(frame.substr(0, colon));
    {
      pbf_writer message(profile_, ProfileField::function);
      message.add_uint64(1, id);
      message.add_int64(2, name);
      message.add_int64(4, file);
    }
    pbf_writer message(profile_, ProfileField::location);
    message.add_uint64(1, id);
    pbf_writer line(message, 4);
    line.add_uint64(1, id);
    line.add_int64(2, line_number);
    return id;
  }

  std::string bytes_;
  pbf_writer profile_{bytes_};
  std::map<std::string, std::int64_t> strings_;
  std::map<std::string, std::uint64_t> locations_;
};

}  // namespace

std::string pprof_profile(const std::vector<StackSample>& samples, ProfileColumn metric) {
  const std::string_view name = to_string(metric);
  PprofWriter writer;
  writer.add_sample_type("nodes", "count");
  writer.add_sample_type(name, name.ends_with("micros") ? "microseconds" : name.ends_with("bytes") ? "bytes" : "count");
  // pprof adds up the samples under each frame, so those are rounded as one stretch.
  std::vector<const StackSample*> ordered = transformed(samples, [](const StackSample& stack) { return &stack; });
  std::ranges::stable_sort(ordered, [](const StackSample* a, const StackSample* b) {
    return std::lexicographical_compare(a->frames.rbegin(), a->frames.rend(), b->frames.rbegin(), b->frames.rend());
  });
  RunningRounder rounder(metric);
  for (const StackSample* stack : ordered) writer.add_sample(*stack, rounder.next(stack->values, stack->weight));
  return gzip_compress(writer.bytes());
}

}  // namespace tinyml::detail
