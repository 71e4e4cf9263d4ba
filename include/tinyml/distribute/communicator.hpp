// Communicator: what a strategy needs from the connection between its ranks. `tinyml::mpi` has one; derive from it to
// train over another transport.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "tinyml/core/dtype.hpp"

namespace tinyml::distribute {

/// One collective operation, done in place.
struct Transfer {
  enum class Kind : std::uint8_t {
    sum,        ///< Every rank gets the same bits: the sum over all ranks, element by element.
    broadcast,  ///< Every rank gets the bytes of rank 0.
    gather,     ///< The bytes are one equal part for each rank. Each has filled its own, and gets the others.
  };

  Kind kind = Kind::sum;
  DType dtype = DType::uint8;  ///< For a sum: int32, int64, float32 or float64.
  std::vector<std::byte> buffer{};
  std::size_t bytes = 0;    ///< How much of the buffer takes part.
  bool overlapped = false;  ///< The caller computes between `start` and `wait`, so it should advance meanwhile.
  bool ring = false;        ///< For a sum: the user has asked for the ring algorithm.
};

/// One thread uses it at a time. All ranks start the same transfers in the same order, and wait for them in the same
/// order. `start` and `wait` may throw any std::exception, which reaches the user as a DistributedError.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Does not block. It keeps the transfer alive for as long as anything may write to it.
  virtual void start(const std::shared_ptr<Transfer>& transfer) = 0;
  virtual void wait(Transfer& transfer) = 0;
  /// Makes every `wait` of the other ranks throw, now or later, with a message that holds the first such cause.
  virtual void fail(std::string_view cause) noexcept = 0;
};

/// The C name of the function in `tinyml::mpi` that connects to all of MPI's ranks, and its type: for a program that
/// loads MPI only when it needs it.
inline constexpr const char* mpi_world_symbol = "tinyml_mpi_world_v1";
using MpiWorldFunction = void(std::shared_ptr<Communicator>& world);

}  // namespace tinyml::distribute
