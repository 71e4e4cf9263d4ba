// MPI cannot cancel a collective, so a rank that fails or leaves sends a notice, which a waiting rank looks for.
#include "distribute/mpi/communicator.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <list>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "platform/process.hpp"

namespace tinyml::detail {
namespace {

using distribute::Transfer;

constexpr int failure_tag = 1;
constexpr int leaving_tag = 2;
constexpr std::uint64_t least_tags = 32768;  // Every MPI library has so many.
constexpr std::size_t most_notice_bytes = 2000;

void check_mpi(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  throw std::runtime_error(std::string(call) + " failed: " + text.data());
}

bool mpi_is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

MPI_Datatype mpi_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: break;
    case DType::int32: return MPI_INT32_T;
    case DType::int64: return MPI_INT64_T;
    case DType::float32: return MPI_FLOAT;
    case DType::float64: return MPI_DOUBLE;
  }
  throw std::runtime_error("MPI cannot sum bool or uint8");  // As a module, this cannot reach the library's errors.
}

int mpi_size(DType dtype) {
  int bytes = 0;
  MPI_Type_size(mpi_type(dtype), &bytes);
  return bytes;
}

/// For memory that MPI may still use after a failure.
void keep_for_ever(std::shared_ptr<const void> memory) {
  static std::mutex mutex;
  static auto& kept = *new std::vector<std::shared_ptr<const void>>();
  const std::lock_guard guard(mutex);
  kept.push_back(std::move(memory));
}

/// For after a failure, when a rank that is busy or gone must not hold this one up.
void wait_briefly(std::vector<MPI_Request>& requests) {
  const int count = static_cast<int>(requests.size());
  const std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  for (int done = 0; done == 0 && std::chrono::steady_clock::now() < deadline; std::this_thread::yield()) {
    if (MPI_Testall(count, requests.data(), &done, MPI_STATUSES_IGNORE) != MPI_SUCCESS) return;
  }
}

class MpiCommunicator final : public distribute::Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm host) {
    check_mpi(MPI_Comm_dup(host, &comm_), "MPI_Comm_dup");
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
    check_mpi(MPI_Comm_dup(comm_, &ring_comm_), "MPI_Comm_dup");
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    may_use_thread_ = level >= MPI_THREAD_SERIALIZED;
  }

  ~MpiCommunicator() override {
    stop_thread();
    if (failure_.empty() && open_.empty() && !mpi_is_finalized()) {
      MPI_Comm_free(&comm_);
      MPI_Comm_free(&ring_comm_);
    }
    for (const Open& each : open_) keep_for_ever(each.transfer);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void start(const std::shared_ptr<Transfer>& transfer) override {
    const std::lock_guard guard(mutex_);
    if (!failure_.empty()) throw std::runtime_error(failure_);
    if (mpi_is_finalized()) throw std::runtime_error("MPI is finalized already");
    Open& open = open_.emplace_back(Open{transfer, ++started_});
    if (transfer->kind == Transfer::Kind::gather) {
      start_gather(open);
    } else if (transfer->ring) {
      turn_ring(open);
    } else {
      start_in_pieces(open);
    }
    if (!transfer->overlapped || !may_use_thread_) return;
    if (!thread_.joinable()) thread_ = std::thread([this] { advance_in_background(); });
    wake_.notify_one();
  }

  void wait(Transfer& transfer) override {
    const std::lock_guard guard(mutex_);
    const auto open = std::ranges::find(open_, &transfer, [](const Open& each) { return each.transfer.get(); });
    if (open == open_.end()) throw std::runtime_error("a transfer is waited for that was not started");
    while (failure_.empty() && !advance(*open)) {
      read_notices();
      if (left_after_ && open->number > *left_after_) {
        announce("rank " + std::to_string(neighbor(-1)) + " has exited while the others still need it");
      }
      std::this_thread::yield();
    }
    if (!failure_.empty()) throw std::runtime_error(failure_);
    open_.erase(open);
  }

  void fail(std::string_view cause) noexcept override {
    try {
      const std::lock_guard guard(mutex_);
      announce("rank " + std::to_string(rank_) + " failed: " + std::string(cause));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others then learn of it as this one exits.
    }
  }

  /// Tells the next rank how many transfers this one took part in, and waits to hear the same from the one before.
  /// Returns whether the job has ended well, so that MPI can be finalized.
  [[nodiscard]] bool leave() {
    stop_thread();
    const std::lock_guard guard(mutex_);
    if (!failure_.empty() || !open_.empty()) return false;
    MPI_Request sent = MPI_REQUEST_NULL;
    check_mpi(MPI_Isend(&started_, 1, MPI_UINT64_T, neighbor(1), leaving_tag, comm_, &sent), "MPI_Isend");
    for (int done = 0; failure_.empty() && (done == 0 || !left_after_);) {
      check_mpi(MPI_Test(&sent, &done, MPI_STATUS_IGNORE), "MPI_Test");
      read_notices();
      if (!left_after_) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return failure_.empty();
  }

 private:
  struct Open {
    std::shared_ptr<Transfer> transfer;
    std::uint64_t number;
    std::vector<MPI_Request> requests{};
    bool done = false;
    int ring_steps = 0;  ///< How many have been started.
  };

  [[nodiscard]] int neighbor(int step) const { return (rank_ + size_ + step) % size_; }

  /// MPI counts with an int.
  void start_in_pieces(Open& open) const {
    constexpr std::size_t piece_bytes = std::size_t{1} << 30U;
    Transfer& transfer = *open.transfer;
    for (std::size_t first = 0; first < transfer.bytes; first += piece_bytes) {
      void* const data = &transfer.buffer[first];
      const auto bytes = static_cast<int>(std::min(piece_bytes, transfer.bytes - first));
      MPI_Request* const request = &open.requests.emplace_back(MPI_REQUEST_NULL);
      if (transfer.kind == Transfer::Kind::broadcast) {
        check_mpi(MPI_Ibcast(data, bytes, MPI_BYTE, 0, comm_, request), "MPI_Ibcast");
      } else {
        const int count = bytes / mpi_size(transfer.dtype);
        check_mpi(MPI_Iallreduce(MPI_IN_PLACE, data, count, mpi_type(transfer.dtype), MPI_SUM, comm_, request),
                  "MPI_Iallreduce");
      }
    }
  }

  void start_gather(Open& open) const {
    Transfer& transfer = *open.transfer;
    const std::size_t part = transfer.bytes / static_cast<std::size_t>(size_);
    if (part > static_cast<std::size_t>(std::numeric_limits<int>::max())) {
      throw std::runtime_error("cannot gather more than 2 GiB from a rank at once; use a smaller batch");
    }
    check_mpi(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, transfer.buffer.data(), static_cast<int>(part), MPI_BYTE, comm_,
                             &open.requests.emplace_back(MPI_REQUEST_NULL)),
              "MPI_Iallgather");
  }

  /// A ring sum has one part for each rank. In each step, every rank sends one part to the next rank. The receiver adds
  /// it to its own in the first size - 1 steps, and takes it as the finished sum in as many more.
  /// Call this when the last step has arrived. It returns whether it has started another.
  bool turn_ring(Open& open) const {
    Transfer& transfer = *open.transfer;
    const auto element = static_cast<std::size_t>(mpi_size(transfer.dtype));
    const auto ranks = static_cast<std::size_t>(size_);
    const std::size_t largest = transfer.bytes / element / ranks + 1;
    if (largest > static_cast<std::size_t>(std::numeric_limits<int>::max()))
      throw std::runtime_error("the gradients are too large for a ring; raise num_packs");
    transfer.buffer.resize(std::max(transfer.buffer.size(), transfer.bytes + largest * element));
    std::byte* const arrived = &transfer.buffer[transfer.bytes];
    const auto part_sent_in = [&](int step) {
      const auto index = static_cast<std::size_t>((rank_ + 2 * size_ - step) % size_);
      const std::size_t first = transfer.bytes / element * index / ranks;
      const std::size_t last = transfer.bytes / element * (index + 1) / ranks;
      return std::pair(&transfer.buffer[first * element], static_cast<int>(last - first));
    };
    const int step = open.ring_steps;
    const auto [sent, sent_count] = part_sent_in(step);
    const auto [next, next_count] = part_sent_in(step + 1);
    MPI_Datatype type = mpi_type(transfer.dtype);
    if (step > 0 && step < size_)
      check_mpi(MPI_Reduce_local(arrived, sent, sent_count, type, MPI_SUM), "MPI_Reduce_local");
    if (step == 2 * (size_ - 1)) return false;
    const auto tag = static_cast<int>(open.number % least_tags);
    open.requests.assign(2, MPI_REQUEST_NULL);
    check_mpi(MPI_Irecv(step < size_ - 1 ? arrived : next, next_count, type, neighbor(-1), tag, ring_comm_,
                        &open.requests[0]),
              "MPI_Irecv");
    check_mpi(MPI_Isend(sent, sent_count, type, neighbor(1), tag, ring_comm_, &open.requests[1]), "MPI_Isend");
    ++open.ring_steps;
    return true;
  }

  [[nodiscard]] bool advance(Open& open) const {
    int done = 0;
    check_mpi(MPI_Testall(static_cast<int>(open.requests.size()), open.requests.data(), &done, MPI_STATUSES_IGNORE),
              "MPI_Testall");
    return open.done = done != 0 && !(open.transfer->ring && turn_ring(open));
  }

  /// An MPI library need not move a transfer on unless it is called.
  void advance_in_background() {
    const auto is_under_way = [](const Open& each) { return each.transfer->overlapped && !each.done; };
    std::unique_lock guard(mutex_);
    while (true) {
      wake_.wait(guard, [&] { return closing_ || (failure_.empty() && std::ranges::any_of(open_, is_under_way)); });
      if (closing_) return;
      try {
        for (Open& each : open_) static_cast<void>(advance(each));
      } catch (const std::runtime_error& error) {
        announce("rank " + std::to_string(rank_) + " failed: " + error.what());
      }
      wake_.wait_for(guard, std::chrono::microseconds(500), [this] { return closing_; });
    }
  }

  void stop_thread() {
    if (!thread_.joinable()) return;
    {
      const std::lock_guard guard(mutex_);
      closing_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

  void read_notices() {
    int found = 0;
    MPI_Status status{};
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, &status), "MPI_Iprobe");
    if (found == 0) return;
    if (status.MPI_TAG == leaving_tag) {
      check_mpi(
          MPI_Recv(&left_after_.emplace(), 1, MPI_UINT64_T, status.MPI_SOURCE, leaving_tag, comm_, MPI_STATUS_IGNORE),
          "MPI_Recv");
      return;
    }
    std::array<char, most_notice_bytes + 1> text{};
    check_mpi(MPI_Recv(text.data(), int{most_notice_bytes}, MPI_CHAR, status.MPI_SOURCE, failure_tag, comm_,
                       MPI_STATUS_IGNORE),
              "MPI_Recv");
    failure_ = text.data();
  }

  /// Only the first failure is told, and none that was heard of.
  void announce(const std::string& failure) {
    if (!failure_.empty()) return;
    failure_ = failure;
    if (mpi_is_finalized()) return;
    const auto text = std::make_shared<const std::string>(failure.substr(0, most_notice_bytes));
    keep_for_ever(text);
    std::vector<MPI_Request> sent(static_cast<std::size_t>(size_), MPI_REQUEST_NULL);
    for (int other = 0; other < size_; ++other) {
      if (other == rank_) continue;
      MPI_Isend(text->data(), static_cast<int>(text->size()), MPI_CHAR, other, failure_tag, comm_,
                &sent[static_cast<std::size_t>(other)]);
    }
    wait_briefly(sent);
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Comm ring_comm_ = MPI_COMM_NULL;  ///< Its messages are no notices.
  int rank_ = 0;
  int size_ = 1;
  bool may_use_thread_ = false;

  std::mutex mutex_;  ///< Held for every call of MPI.
  std::list<Open> open_;
  std::uint64_t started_ = 0;
  std::string failure_;
  std::optional<std::uint64_t> left_after_;  ///< The transfers of the rank before this one, once it is leaving.
  bool closing_ = false;
  std::condition_variable wake_;
  std::thread thread_;
};

/// Finalizes MPI at exit if it has initialized it. After a failure it does not, since that would wait for ranks that
/// may never come; the launcher then ends the job as failed.
class MpiWorld {
 public:
  MpiWorld() {
    if (mpi_is_finalized()) throw std::runtime_error("MPI is finalized already");
    int initialized = 0;
    MPI_Initialized(&initialized);
    if (initialized == 0) {
      int level = 0;
      check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level), "MPI_Init_thread");
      owner_ = process_id();
      check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &exits_), "MPI_Comm_dup");
      MPI_Comm_set_errhandler(exits_, MPI_ERRORS_RETURN);
    }
    communicator = std::make_shared<MpiCommunicator>(MPI_COMM_WORLD);
    keep_for_ever(communicator);  // The child of a fork could not join its thread.
  }
  MpiWorld(const MpiWorld&) = delete;
  MpiWorld& operator=(const MpiWorld&) = delete;
  ~MpiWorld() {
    try {
      if (owner_ != process_id() || mpi_is_finalized()) return;
      if (communicator->leave()) {
        MPI_Finalize();
      } else {
        wait_for_others_to_exit();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the launcher reports a rank that ends so.
    }
  }

  std::shared_ptr<MpiCommunicator> communicator;

 private:
  /// The launcher kills the job as soon as one rank is gone, which must not be before the others have told the cause.
  void wait_for_others_to_exit() const {
    static_cast<void>(std::fflush(nullptr));
    std::vector<MPI_Request> arrived{MPI_REQUEST_NULL};
    check_mpi(MPI_Ibarrier(exits_, arrived.data()), "MPI_Ibarrier");
    wait_briefly(arrived);
  }

  int owner_ = 0;
  MPI_Comm exits_ = MPI_COMM_NULL;
};

}  // namespace

std::shared_ptr<distribute::Communicator> mpi_communicator(MPI_Comm host) {
  return std::make_shared<MpiCommunicator>(host);
}

}  // namespace tinyml::detail

void tinyml_mpi_world_v1(std::shared_ptr<tinyml::distribute::Communicator>& world) {
  static const tinyml::detail::MpiWorld mpi;
  world = mpi.communicator;
}
