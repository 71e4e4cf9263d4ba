// CSVLogger, and TensorBoard's files: TFRecord frames around `Event` protocol buffers.
#include "tinyml/io/logging.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <fstream>
#include <protozero/pbf_writer.hpp>

#include "platform/file.hpp"
#include "platform/process.hpp"
#include "support/csv_text.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml {
namespace {

void append_to_log(const std::filesystem::path& path, std::string_view bytes) {
  detail::File file(path, detail::File::Mode::append, path.string() + ": cannot write");
  file.write(bytes);
  file.close();
}

bool ends_with_line_break(const std::filesystem::path& path) {
  const int last = std::ifstream(path, std::ios::binary).seekg(-1, std::ios::end).get();
  return last == '\n' || last == '\r';
}

std::string little_endian_bytes(std::uint64_t value, unsigned count) {
  std::string bytes;
  for (unsigned i = 0; i < count; ++i) bytes += static_cast<char>(value >> (8 * i));
  return bytes;
}

// The numbers of the fields in TensorFlow's `Event`, `Summary` and `Summary.Value`.
enum EventField : protozero::pbf_tag_type { event_time = 1, event_step = 2, event_version = 3, event_summary = 5 };
enum SummaryField : protozero::pbf_tag_type { summary_value = 1, value_tag = 1, value_number = 2 };

/// CRC-32C, rotated and offset as TFRecord stores it.
std::string record_checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0x82F63B78U : 0);
  }
  return little_endian_bytes(std::rotr(~crc, 15) + 0xA282EAD8U, 4);
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void append_event(const std::filesystem::path& path, FunctionRef<void(protozero::pbf_writer&)> add_fields) {
  std::string event;
  protozero::pbf_writer writer(event);
  writer.add_double(event_time, seconds_since_1970());
  add_fields(writer);
  const std::string length = little_endian_bytes(event.size(), 8);
  append_to_log(path, length + record_checksum(length) + event + record_checksum(event));
}

}  // namespace

io::SummaryWriter::SummaryWriter(const std::filesystem::path& directory) {
  detail::make_folders(directory);
  static std::atomic<int> files{0};
  path_ = directory /
          fmt::format("events.out.tfevents.{:.0f}.tinyml.{}.{}", seconds_since_1970(), detail::process_id(), files++);
  append_event(path_, [](protozero::pbf_writer& event) { event.add_string(event_version, "brain.Event:2"); });
}

void io::SummaryWriter::scalar(std::string_view tag, double value, std::int64_t step) const {
  append_event(path_, [&](protozero::pbf_writer& event) {
    event.add_int64(event_step, step);
    protozero::pbf_writer summary(event, event_summary);
    protozero::pbf_writer entry(summary, summary_value);
    entry.add_string(value_tag, std::string(tag));
    entry.add_float(value_number, static_cast<float>(value));
  });
}

namespace callbacks {

CSVLogger::CSVLogger(CSVLoggerOptions options) : options_(std::move(options)) {
  if (options_.filename.empty()) throw ValueError("CSVLogger: the filename is empty");
}

void CSVLogger::on_train_begin() {
  appending_ = options_.append;
  columns_.clear();
  // A bad path or a read-only file is an error now, not after an epoch.
  if (!appending_) const detail::AtomicFile trial(options_.filename);
  append_to_log(options_.filename, "");
}

void CSVLogger::start_file(const Logs& logs) {
  std::error_code error;
  if (appending_ && std::filesystem::file_size(options_.filename, error) > 0 && !error) {
    columns_ = io::read_csv_header(options_.filename, {.header = true, .delimiter = options_.separator});
    if (columns_.front() != "epoch")
      throw FileError("{}: cannot append: its header does not start with 'epoch'", options_.filename.string());
    for (std::string& name : columns_) {
      if (name.starts_with('\'') && detail::without_formula(name.substr(1)) == name) name.erase(0, 1);
    }
    if (!ends_with_line_break(options_.filename)) append_to_log(options_.filename, "\n");
    return;
  }
  for (const Logs::Entry& entry : logs) columns_.push_back(entry.name);
  if (context().validates && !logs.contains("val_loss")) {  // A later epoch will validate.
    for (const Logs::Entry& entry : logs) {
      if (entry.name != "learning_rate") columns_.push_back("val_" + entry.name);
    }
  }
  std::sort(columns_.begin(), columns_.end());
  std::string header = "epoch";
  for (const std::string& name : columns_) header += options_.separator + detail::csv_field(name, options_.separator);
  columns_.insert(columns_.begin(), "epoch");
  detail::write_whole_file(options_.filename.string(), header + '\n');
}

void CSVLogger::on_epoch_end(std::int64_t epoch, Logs& logs) {
  if (columns_.empty()) start_file(logs);
  std::string row = fmt::format("{}", epoch);
  for (const std::string& name : std::span(columns_).subspan(1)) {
    const double* value = logs.find(name);
    row += options_.separator + (value == nullptr ? "NA" : fmt::format("{}", *value));
  }
  append_to_log(options_.filename, row + '\n');
}

void TensorBoard::on_train_begin() {
  train_.emplace(options_.log_dir / "train");
  validation_.reset();
}

void TensorBoard::on_train_batch_end(std::int64_t /*batch*/, const Logs& logs) {
  if (options_.update_freq <= 0) return;
  const auto step = optimizer().iterations().value().item<std::int64_t>();
  if (step % options_.update_freq != 0) return;
  for (const auto& [name, value] : logs) train_.value().scalar("batch_" + name, value, step);
}

void TensorBoard::on_epoch_end(std::int64_t epoch, Logs& logs) {
  for (const auto& [name, value] : logs) {
    if (name.starts_with("val_")) {
      if (!validation_) validation_.emplace(options_.log_dir / "validation");
      validation_->scalar("epoch_" + name.substr(4), value, epoch);
    } else {
      train_.value().scalar("epoch_" + name, value, epoch);
    }
  }
  if (context().optimizer.defined() && !logs.contains("learning_rate")) {
    train_.value().scalar("epoch_learning_rate", optimizer().learning_rate(), epoch);
  }
}

}  // namespace callbacks
}  // namespace tinyml
