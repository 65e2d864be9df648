// The host's ordinary memory, as an arena's back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "../detail/arena/backend.hpp"
#include "../detail/arena/blocks.hpp"
#include "../detail/os/pages.hpp"
#include "../detail/os/ram.hpp"

REINS_NAMESPACE_BEGIN

/// Its total is the least of the machine's memory and the limits of this process's cgroups. Under
/// on_demand a page becomes resident when it is first touched, and under preallocate at once.
struct host_memory {};

namespace detail {

/// The system has no handle for a page, so a spare granule is only a count.
class host_range final : public address_range {
 public:
  /// `start` has a granule more than is used, to align in.
  host_range(char* start, std::size_t bytes, std::size_t granule, bool resident)
      : start_(start),
        bytes_(bytes),
        base_(start + (round_up(address_of(start), granule) - address_of(start))),
        granule_(granule),
        resident_(resident) {}

  ~host_range() override { unreserve_pages(start_, bytes_); }

  [[nodiscard]] std::uintptr_t base() const override { return address_of(base_); }
  [[nodiscard]] std::size_t spare() const override { return spare_; }
  void acquire(std::size_t count) override { spare_ += count; }
  void release_spare() override { spare_ = 0; }

  [[nodiscard]] bool attach(std::size_t first, std::size_t count) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    char* const at = base_ + first * granule_;
    if (!commit_pages(at, count * granule_)) return false;
    if (granule_ >= huge_page) prefer_huge_pages(at, count * granule_);
    if (resident_) touch_pages(at, count * granule_);
    spare_ -= count;
    return true;
  }

  void detach(std::size_t index) override {
    decommit_pages(base_ + index * granule_, granule_);
    ++spare_;
  }

 private:
  char* start_;
  std::size_t bytes_;
  char* base_;
  std::size_t granule_;
  bool resident_;
  std::size_t spare_ = 0;
};

class host_source : public memory_source {
 public:
  [[nodiscard]] std::string name() const override { return "the host"; }

  [[nodiscard]] memory_space space() const override {
    const ram found = read_ram();
    return {found.total, found.free, found.bound_by_cgroup ? ram_bound : ""};
  }

  [[nodiscard]] std::optional<std::uint64_t> held_by_process() override { return resident_bytes(); }
  [[nodiscard]] const char* why_no_range() const override { return nullptr; }

  [[nodiscard]] std::unique_ptr<address_range> reserve(std::size_t bytes, std::size_t granule,
                                                       bool resident) override {
    char* const start = reserve_pages(bytes + granule);
    if (start == nullptr) return nullptr;
    return std::make_unique<host_range>(start, bytes + granule, granule, resident);
  }
};

template <class Backend>
struct backend_traits<Backend, std::enable_if_t<std::is_same_v<Backend, host_memory>>> {
  static constexpr first_user user = first_user::host;
  static constexpr bool stream_ordered = false;
  static constexpr std::size_t quantum = 64;

  static std::unique_ptr<memory_source> open(Backend) { return std::make_unique<host_source>(); }
};

}  // namespace detail
REINS_NAMESPACE_END
