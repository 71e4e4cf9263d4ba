// CSVLogger, and TensorBoard's files: TFRecord frames around `Event` protocol buffers.
#include "tinyml/io/logging.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <fstream>

#include "support/csv_text.hpp"
#include "tinyml/core/atomic_file.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml {
namespace {

void append_to_log(const std::filesystem::path& path, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), "abe");
  bool written = file != nullptr && (bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size());
  if (file != nullptr) written = std::fclose(file) == 0 && written;
  if (!written) throw FileError("{}: cannot write: {}", path.string(), std::generic_category().message(errno));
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

std::string event_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  return bytes + static_cast<char>(value);
}

enum class EventWire : std::uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

std::string event_field(unsigned number, EventWire wire, const std::string& value) {
  const std::string length = wire == EventWire::bytes ? event_varint(value.size()) : "";
  return event_varint(number << 3U | static_cast<unsigned>(wire)) + length + value;
}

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

void append_event(const std::filesystem::path& path, const std::string& fields) {
  const std::string wall_time = little_endian_bytes(std::bit_cast<std::uint64_t>(seconds_since_1970()), 8);
  const std::string event = event_field(1, EventWire::fixed64, wall_time) + fields;
  const std::string length = little_endian_bytes(event.size(), 8);
  append_to_log(path, length + record_checksum(length) + event + record_checksum(event));
}

}  // namespace

io::SummaryWriter::SummaryWriter(const std::filesystem::path& directory) {
  detail::make_folders(directory);
  static std::atomic<int> files{0};
  path_ = directory / fmt::format("events.out.tfevents.{:.0f}.tinyml.{}.{}", seconds_since_1970(), ::getpid(), files++);
  append_event(path_, event_field(3, EventWire::bytes, "brain.Event:2"));  // The file's version.
}

void io::SummaryWriter::scalar(std::string_view tag, double value, std::int64_t step) const {
  const std::string number = little_endian_bytes(std::bit_cast<std::uint32_t>(static_cast<float>(value)), 4);
  const std::string entry =
      event_field(1, EventWire::bytes, std::string(tag)) + event_field(2, EventWire::fixed32, number);
  const std::string summary = event_field(1, EventWire::bytes, entry);
  append_event(path_, event_field(2, EventWire::varint, event_varint(static_cast<std::uint64_t>(step))) +
                          event_field(5, EventWire::bytes, summary));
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
