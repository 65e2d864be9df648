// What an arena asks of a back end. A warm allocation calls none of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "../driver/cuda_abi.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class immovable {
 public:
  immovable() = default;
  immovable(const immovable&) = delete;
  immovable& operator=(const immovable&) = delete;
  virtual ~immovable() = default;
};

/// Reserved addresses, and granules of memory that are attached to them, spare or stuck. Whatever
/// fails, each granule stays one of the three, so none is lost. Its end gives everything back.
class address_range : public immovable {
 public:
  [[nodiscard]] virtual std::uintptr_t base() const = 0;
  [[nodiscard]] virtual std::size_t spare() const = 0;
  /// Those that a failed attach() could not take back. Call unstick() before the next attach().
  [[nodiscard]] virtual std::size_t stuck() const { return 0; }
  [[nodiscard]] virtual std::size_t footprint() const { return 0; }

  /// How many of `count` more granules the device seems to have.
  [[nodiscard]] virtual std::size_t obtainable(std::size_t count) const { return count; }

  /// Adds spare granules: fewer than `count` if the device runs out.
  virtual void acquire(std::size_t count) = 0;
  virtual void release_spare() = 0;
  /// Makes the stuck granules spare.
  virtual void unstick() {}

  /// Puts spare granules at all of these places, or at none. False if memory ran out.
  [[nodiscard]] virtual bool attach(std::size_t first, std::size_t count) = 0;
  virtual void detach(std::size_t index) = 0;
};

/// Events and waits on the GPU whose work may touch the memory. Each throws gpu_error.
class gpu_order : public immovable {
 public:
  /// Throws invalid_request if the waits for all work below would not cover `stream`.
  virtual void check_is_ours(CUstream_st* stream) const = 0;
  [[nodiscard]] virtual bool is_capturing(CUstream_st* stream) const = 0;

  /// Records the work that `stream` has now in `event`, which it makes if that is null.
  virtual void mark(CUevent_st*& event, CUstream_st* stream) const = 0;
  /// The same for the work of every stream. False where the driver cannot.
  [[nodiscard]] virtual bool mark_all(CUevent_st*& event) const = 0;
  virtual void destroy(CUevent_st* event) const noexcept = 0;

  [[nodiscard]] virtual bool is_done(CUevent_st* event) const = 0;
  /// Makes later work on `stream` wait, and not the host.
  virtual void order_after(CUstream_st* stream, CUevent_st* event) const = 0;

  // These block the host.
  virtual void finish(CUevent_st* event) const = 0;
  virtual void finish(CUstream_st* stream) const = 0;
  virtual void finish_all() const = 0;
};

enum class shortage { limit, device, addresses };

struct memory_space {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  const char* bound = "";  ///< Follows the total in a message, where it is not the device's own.
};

class memory_source : public immovable {
 public:
  /// Completes "out of memory on ...".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual memory_space space() const = 0;

  /// All that this process holds there, the arena's bytes among them, if that can be known.
  [[nodiscard]] virtual std::optional<std::uint64_t> held_by_process() { return std::nullopt; }

  /// A power of two.
  [[nodiscard]] virtual std::size_t granule(std::uint64_t limit) const {
    // At least 4096 to the limit, so that rounding loses little, and few enough for the system's
    // count of mappings.
    std::size_t size = std::size_t{64} << 10U;
    while (size < std::size_t{2} << 20U && size * 2 * 4096 <= limit) size *= 2;
    return size;
  }

  /// Why reserve() may not be called, or null. If it may not, take() and give_back() may.
  [[nodiscard]] virtual const char* why_no_range() const = 0;

  /// Null if there are not so many addresses. With `resident`, attached memory is there at once.
  [[nodiscard]] virtual std::unique_ptr<address_range> reserve(std::size_t bytes,
                                                               std::size_t granule,
                                                               bool resident) = 0;

  /// A separate chunk, or null if memory ran out.
  [[nodiscard]] virtual void* take(std::size_t /*bytes*/) { return nullptr; }
  virtual void give_back(void* /*chunk*/, std::size_t /*bytes*/) {}

  /// Null if no GPU work touches the memory.
  [[nodiscard]] virtual const gpu_order* order() const { return nullptr; }
};

/// Who may use a block as soon as it is allocated.
enum class first_user {
  host,
  stream,  ///< Work that is queued afterwards on the stream that was named.
};

/// Specialised by each back end.
template <class Backend, class = void>
struct backend_traits {};

/// For a destructor, which has nobody to tell. A fault that passes then leaks nothing.
template <class Call>
void try_twice(Call call) noexcept {
  for (int tries = 0; tries < 2; ++tries) {
    try {
      return call();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

}  // namespace detail
REINS_NAMESPACE_END
