// Saved profiles and annotations: a line with the kind of file and the format's version, then a gzipped archive.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <system_error>
#include <type_traits>

#include "profiler/records/archive.hpp"
#include "profiler/records/gzip.hpp"
#include "profiler/records/profile_data.hpp"
#include "support/config_entries.hpp"
#include "support/limit_checks.hpp"
#include "support/load_budget.hpp"
#include "tinyml/core/atomic_file.hpp"

namespace tinyml {
namespace detail {
namespace {

struct FileFormat {
  std::string_view heading;
  int version;
};
constexpr FileFormat profile_format{"tinyml profile ", 2};
constexpr FileFormat annotations_format{"tinyml annotations ", 1};

/// The layout of the archive, for writing and for reading. Any change to it needs a new version.
template <typename Archive>
class FileLayout {
 public:
  FileLayout(Archive& archive, int version) : archive_(archive), version_(version) {}

  template <typename... Fields>
  void operator()(Fields&... fields) {
    (transfer(fields), ...);
  }

 private:
  /// The writer checks too, so that it makes no file that the reader would refuse.
  static void require(bool holds, std::string_view what) {
    if (!holds) throw ValueError("{}{} is out of range", Archive::reads ? "" : "Profiler: cannot save, as ", what);
  }

  template <typename... Numbers>
  void signed_measures(Numbers&... numbers) {
    (*this)(numbers...);
    require((in_range(numbers) && ...), "a time, size or count");
  }

  template <typename... Numbers>
  void measures(Numbers&... numbers) {
    signed_measures(numbers...);
    require(((numbers >= 0) && ...), "a time, size or count");
  }

  /// Sums that saturate, and so may have any size.
  template <typename... Numbers>
  void totals(Numbers&... numbers) {
    (*this)(numbers...);
    require(((numbers >= 0) && ...), "a total");
  }

  /// Only the reader changes the value, so the writer can be given one that other threads read.
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  void transfer(T& value) {
    auto wide = static_cast<std::int64_t>(value);
    archive_.integer(wide);
    if constexpr (Archive::reads) value = static_cast<T>(wide);
  }
  void transfer(double& value) {
    auto bits = std::bit_cast<std::int64_t>(value);
    archive_.integer(bits);
    if constexpr (Archive::reads) value = std::bit_cast<double>(bits);
  }
  void transfer(std::chrono::nanoseconds& time) {
    std::int64_t count = time.count();
    totals(count);
    if constexpr (Archive::reads) time = std::chrono::nanoseconds(count);
  }
  void transfer(std::string& text) { archive_.text(text); }

  void transfer(std::optional<std::int64_t>& count) {
    std::int64_t value = count.value_or(-1);
    transfer(value);
    if (Archive::reads && value >= 0) count = value;
  }

  /// A list grows as it is read, so a false count cannot claim much memory.
  template <typename T>
  void transfer(std::vector<T>& list) {
    const std::size_t size = archive_.count(list.size());
    if (Archive::reads) LoadBudget::spend(static_cast<std::int64_t>(size), sizeof(T));
    for (std::size_t at = 0; at < size; ++at) transfer(Archive::reads ? list.emplace_back() : list[at]);
  }

  template <typename Key, typename Value>
  void transfer(std::map<Key, Value>& entries) {
    const std::size_t size = archive_.count(entries.size());
    if (Archive::reads) LoadBudget::spend(static_cast<std::int64_t>(size), sizeof(Key) + sizeof(Value));
    auto next = entries.begin();
    for (std::size_t at = 0; at < size; ++at) {
      Key key = Archive::reads ? Key() : (next++)->first;
      transfer(key);
      transfer(entries[key]);
    }
  }

  void transfer(Tensor& /*not saved*/) {}

  void transfer(TensorSpec& spec) {
    std::vector<std::int64_t> sizes(spec.shape.begin(), spec.shape.end());
    std::string dtype(to_string(spec.dtype));
    (*this)(dtype, sizes);
    if constexpr (Archive::reads) {
      spec = {parse_dtype(dtype), Shape(sizes)};
      if (spec.shape.is_concrete()) static_cast<void>(spec.bytes());  // Refuses impossible sizes.
    }
  }

  template <typename T>
  void config_scalar(Config& config, T value) {
    transfer(value);
    if constexpr (Archive::reads) config = Config(std::move(value));
  }

  void transfer(Config& config) {
    using Kind = Config::Kind;
    ++config_depth_;
    if (Archive::reads) require_within(&FileLimits::json_depth, config_depth_, "the depth of an attribute");
    Kind kind = config.kind();
    transfer(kind);
    require(kind <= Kind::object, "the kind of an attribute");
    constexpr bool reads = Archive::reads;
    if (kind == Kind::boolean) config_scalar(config, !reads && config.as_bool());
    if (kind == Kind::integer) config_scalar(config, reads ? 0 : config.as_integer());
    if (kind == Kind::real) config_scalar(config, reads ? 0 : config.as_real());
    if (kind == Kind::string) config_scalar(config, reads ? "" : config.as_string());
    if (kind == Kind::list) config_scalar(config, reads ? std::vector<Config>() : config.as_list());
    if (kind == Kind::object) {
      std::vector<Config::Entry> entries = reads ? std::vector<Config::Entry>() : config.as_object();
      transfer(entries);
      if constexpr (reads) config = object_of(std::move(entries));
    }
    --config_depth_;
  }
  void transfer(Config::Entry& entry) { (*this)(entry.key, entry.value); }

  void transfer(SourceFrame& frame) { (*this)(frame.file, frame.function, frame.line, frame.gradient); }
  void transfer(NodeAnnotation& annotation) { (*this)(annotation.tags, annotation.float_ops, annotation.frames); }

  void transfer(NodeInfoPointer& pointer) {
    if constexpr (Archive::reads) {
      LoadBudget::spend(sizeof(NodeInfo));
      pointer = std::make_shared<NodeInfo>();
    }
    auto& info = const_cast<NodeInfo&>(*pointer);
    (*this)(info.name, info.op_type, info.kind, info.inputs, info.input_specs, info.output_specs, info.attributes,
            info.frames, info.float_ops, info.trainable);
    require(info.kind <= NodeKind::phase, "the kind of a node");
    if (version_ < 2) {
      if (Archive::reads && info.name.starts_with("gradients/")) info.stage = TrainingStage::backward;
      return;
    }
    if constexpr (Archive::reads) info.runs.reset();
    (*this)(info.runs, info.stage, info.is_state);
    require(info.stage <= TrainingStage::optimizer, "the stage of a node");
  }

  /// Each kernel is written where it is first met, and by its number after that. 0 is none.
  void transfer(std::shared_ptr<const KernelInfo>& kernel) {
    std::size_t number = 0;
    if (!Archive::reads && kernel != nullptr) {
      const auto is_same = [&](const std::shared_ptr<const KernelInfo>& known) { return *known == *kernel; };
      number = static_cast<std::size_t>(std::ranges::find_if(kernels_, is_same) - kernels_.begin()) + 1;
    }
    transfer(number);
    require(number <= kernels_.size() + 1, "the number of a kernel");
    if (number > kernels_.size()) {
      KernelInfo info = Archive::reads ? KernelInfo() : *kernel;
      (*this)(info.name, info.method, info.work);
      require(info.work >= 0 && info.work <= 1, "the work of a kernel");
      kernels_.push_back(std::make_shared<const KernelInfo>(std::move(info)));
    }
    if (Archive::reads && number > 0) kernel = kernels_[number - 1];
  }

  void transfer(ValueSummary& values) {
    measures(values.finite, values.nans, values.infinities);
    (*this)(values.least, values.greatest, values.mean);
    require(values.least <= values.greatest && std::isfinite(values.least) && std::isfinite(values.greatest) &&
                std::isfinite(values.mean),
            "a value");
  }

  void transfer(WorkerRecord& run) {
    node_index(run.node, 0);
    (*this)(run.thread, run.start, run.duration);
  }

  void transfer(OutputRecord& output) {
    node_index(output.node, 0);
    (*this)(output.index, output.summary);
  }

  void transfer(std::optional<BadValue>& bad) {
    bool present = bad.has_value();
    transfer(present);
    if (!present) return;
    BadValue& value = bad ? *bad : bad.emplace();
    (*this)(value.step, value.node, value.source, value.first_nan);
  }

  void transfer(NodeRecord& node) {
    (*this)(node.info, node.gpus);
    if (version_ < 2) return;
    transfer(node.given_name);
    measures(node.namesake);
  }

  /// Each description that a run has, once: those of the nodes, which are in the archive already, and then the others.
  void transfer_descriptions(const ProfileRecords& records) {
    std::vector<NodeInfoPointer> others;
    for (const NodeRecord& node : records.nodes) add_description(node.info);
    for (const auto& [number, step] : records.steps) {
      for (const RunRecord& run : step.runs) {
        if (add_description(run.info)) others.push_back(run.info);
      }
    }
    if (version_ >= 2) transfer(others);
    for (const NodeInfoPointer& info : others) add_description(info);
  }

  bool add_description(const NodeInfoPointer& info) {
    const bool is_new = description_numbers_.try_emplace(info.get(), std::ssize(descriptions_)).second;
    if (is_new) descriptions_.push_back(info);
    return is_new;
  }

  void node_index(NodeIndex& at, NodeIndex least) {
    transfer(at);
    require(at >= least && at < node_count_, "the number of a node");
  }

  void transfer(RunRecord& run) {
    node_index(run.node, 0);
    node_index(run.fused_into, no_node);
    (*this)(run.thread, run.gpu, run.start, run.accelerator_start, run.float_ops, run.duration, run.enclosed,
            run.accelerator_duration, run.requested_bytes, run.peak_bytes, run.residual_bytes, run.output_bytes,
            run.accessed_bytes, run.heap_allocations);
    std::int64_t description = Archive::reads ? run.node : description_numbers_.at(run.info.get());
    if (version_ >= 2)
      (*this)(run.unseen_runs, description, run.kernel, run.prepares, run.cpu_time, run.background, run.worker_time,
              run.copy_time);
    if constexpr (Archive::reads) {
      require(description >= 0 && description < std::ssize(descriptions_), "the number of a description");
      run.info = descriptions_[static_cast<std::size_t>(description)];
      require(run.info->name == descriptions_[static_cast<std::size_t>(run.node)]->name, "the number of a description");
    }
  }

  void transfer(BlockRecord& event) {
    node_index(event.node, no_node);
    (*this)(event.time, event.bytes, event.block, event.existing);
    if (version_ >= 2) transfer(event.holder);
    require(event.holder <= MemoryHolder::constant, "the holder of a block");
  }

  void transfer(StepRecord& step) {
    (*this)(step.runs, step.memory, step.live_bytes_before, step.live_bytes_after, step.last_run_begin,
            step.arena_bytes, step.heap_allocations);
    if (version_ >= 2)
      (*this)(step.duration, step.unseen_runs, step.partial, step.workers, step.outputs, step.threads, step.summed);
    if constexpr (Archive::reads) step.moved_bytes = moved_bytes_of(step.memory);
    require(in_range(step), "a time, size or count");
    require(step.last_run_begin <= std::ssize(step.memory), "the number of an event");
  }

  void transfer(TimeHistogram& time) {
    transfer(time.counts);
    for (const auto& [bucket, count] : time.counts) require(count > 0 && in_range(count), "a count of steps");
    measures(time.steps);
    totals(time.min, time.max);
  }

  void transfer(StepSums::Node& node) {
    ProfileValues& sums = node.sums;
    (*this)(sums.cpu_exec_time, sums.accelerator_exec_time);
    totals(sums.run_count, sums.requested_bytes, sums.peak_bytes, sums.residual_bytes, sums.output_bytes,
           sums.accessed_bytes, sums.heap_allocations, sums.float_ops);
    transfer(node.time);
    node_index(node.fused_into, no_node);
    if (version_ >= 2) {
      measures(node.partial_steps, node.most_runs);
      totals(node.unseen_runs, sums.executed_float_ops);
      (*this)(sums.cpu_time, sums.worker_time, sums.background_time, sums.copy_time, sums.reference_time, node.kernel,
              node.values);
    } else if (node.time.steps > 0) {
      node.most_runs = sums.run_count / node.time.steps + (sums.run_count % node.time.steps == 0 ? 0 : 1);
      sums.executed_float_ops = sums.accessed_bytes > 0 ? sums.float_ops : 0;
    }
  }

  void transfer(MemoryPeak::Holder& holder) {
    transfer(holder.creator);
    measures(holder.bytes);
  }

  void transfer(StepSums& sums) {
    MemoryPeak& peak = sums.memory_peak;
    (*this)(sums.nodes, sums.time);
    totals(sums.arena_bytes, sums.heap_allocations);
    (*this)(peak.step, peak.device);
    signed_measures(peak.bytes, peak.bytes_before);
    transfer(peak.tensors);
    signed_measures(peak.other_bytes);
    if (version_ >= 2) {
      measures(sums.partial_steps, sums.unseen_runs);
      (*this)(sums.high_water.scopes, sums.high_water.op_types, sums.high_water.incomplete, sums.scope_times,
              sums.first_bad, sums.threads);
      require(sums.threads >= 1 && sums.threads <= INT32_MAX, "the number of threads");
    } else {
      sums.high_water.incomplete = sums.time.steps > 0;
    }
  }

  void transfer(MachinePeak& machine) {
    (*this)(machine.float_ops_per_second, machine.bytes_per_second, machine.threads, machine.instruction_set);
    require(std::isfinite(machine.float_ops_per_second + machine.bytes_per_second), "the machine's peak");
  }

  void transfer(ProfileRecords& records) {
    transfer(records.nodes);
    node_count_ = std::ssize(records.nodes);
    transfer_descriptions(records);
    bool aggregate = records.options.max_bytes == 0;
    (*this)(records.annotations, records.checkpoint, records.steps, aggregate, records.earlier, records.machine);
    if (Archive::reads && aggregate) records.options.max_bytes = 0;
    if (version_ >= 2) {
      totals(records.deadline, records.deadline_misses);
      transfer(records.folded_numbers.ranges);
    }
    require(records.steps.empty() || records.steps.begin()->first >= 0, "the number of a step");
  }

  Archive& archive_;
  int version_;
  NodeIndex node_count_ = 0;
  std::vector<NodeInfoPointer> descriptions_;
  std::unordered_map<const NodeInfo*, std::int64_t> description_numbers_;
  std::vector<std::shared_ptr<const KernelInfo>> kernels_;
  int config_depth_ = 0;
};

template <typename Content>
std::string pack_file(const FileFormat& format, Content& content) {
  ArchiveWriter writer;
  FileLayout<ArchiveWriter>{writer, format.version}(content);
  return fmt::format("{}{}\n", format.heading, format.version) + gzip_compress(writer.bytes());
}

/// `source` names the bytes in errors.
template <typename Content>
Content unpack_file(const FileFormat& format, std::string_view bytes, std::string_view source) {
  const auto [heading, latest_version] = format;
  const std::size_t line_end = bytes.find('\n');
  int version = 0;
  if (bytes.starts_with(heading) && line_end != std::string_view::npos) {
    std::from_chars(bytes.data() + heading.size(), bytes.data() + line_end, version);
  }
  if (version < 1) throw FileError("{} is not a {}file", source, heading);
  if (version > latest_version) {
    throw FileError("{} has format version {}, and this tinyml reads up to {}", source, version, latest_version);
  }
  const LoadBudget budget;
  LoadBudget::credit("", std::ssize(bytes));
  try {
    const std::optional<std::string> archive = gzip_expand(bytes.substr(line_end + 1));
    if (!archive) throw FileError("it is cut off or damaged: its checksum does not hold");
    ArchiveReader reader(*archive);
    Content content;
    FileLayout<ArchiveReader>{reader, version}(content);
    if (!reader.at_end()) throw ValueError("there is more after its end");
    return content;
  } catch (const FileError& error) {
    throw FileError("{}: {}", source, error.message());
  } catch (const Error& error) {
    throw FileError("{} is damaged: {}", source, error.message());
  }
}

std::string read_start_of_file(const std::string& path, std::size_t most = std::string::npos) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string bytes;
  std::string piece(std::size_t{1} << 16U, '\0');
  while (file != nullptr && bytes.size() < most && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(piece, 0, std::fread(piece.data(), 1, piece.size(), file.get()));
    if (!bytes.starts_with("tinyml ")) break;
  }
  if (file == nullptr || std::ferror(file.get()) != 0) {
    throw FileError("cannot read '{}': {}", path, std::generic_category().message(errno));
  }
  return bytes;
}

void restore_profile(ProfileData& data, std::string_view bytes, std::string_view source) {
  const ProfileData::Access records(data);
  *records = unpack_file<ProfileRecords>(profile_format, bytes, source);
  records->from_file = true;
  for (const auto& [number, step] : records->steps) {
    records->arrivals.push_back(number);
    records->step_bytes += stored_bytes(step);
  }
  // All that was stored stays, and more steps can be added.
  if (records->options.max_bytes > 0) records->options.max_bytes += 2 * records->step_bytes;
  for (const NodeRecord& node : records->nodes) {
    if (!records->index_next_node()) {
      throw FileError("{} is damaged: it has two nodes named '{}'", source, node.info->name);
    }
    if (!node.gpus.empty() && node.info->kind != NodeKind::phase) ++records->nodes_run;
  }
  if (!records->steps.empty()) records.raise_highest_step(records->steps.rbegin()->first);
}

}  // namespace
}  // namespace detail

std::string Profiler::serialize() const {
  return detail::pack_file(detail::profile_format, *detail::ProfileData::Access(*data_));
}

void Profiler::save(const std::string& path) const { detail::write_whole_file(path, serialize()); }

Profiler Profiler::deserialize(std::string_view bytes) {
  Profiler profiler;
  detail::restore_profile(*profiler.data_, bytes, "the data");
  return profiler;
}

Profiler Profiler::from_file(const std::string& path) {
  Profiler profiler;
  detail::restore_profile(*profiler.data_, detail::read_start_of_file(path), fmt::format("'{}'", path));
  return profiler;
}

bool Profiler::is_profile_file(const std::string& path) try {
  return detail::read_start_of_file(path, 1).starts_with(detail::profile_format.heading);
} catch (const FileError&) {
  return false;
}

void Profiler::save_annotations(const std::string& path) const {
  detail::write_whole_file(
      path, detail::pack_file(detail::annotations_format, detail::ProfileData::Access(*data_)->annotations));
}

void Profiler::load_annotations(const std::string& path) {
  const auto annotations = detail::unpack_file<std::map<std::string, NodeAnnotation>>(
      detail::annotations_format, detail::read_start_of_file(path), fmt::format("'{}'", path));
  for (const auto& [name, annotation] : annotations) annotate(name, annotation);
}

}  // namespace tinyml
