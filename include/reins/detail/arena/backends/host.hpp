// The back end of host_memory: pages mapped from the operating system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "../../os/pages.hpp"
#include "../../os/ram.hpp"
#include "../addresses.hpp"
#include "../backend.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Host pages have no handles, so spare granules are only counted. map() commits the memory.
class host_range final : public address_range {
 public:
  /// Takes ownership of `bytes` reserved at `start`, which include one extra granule for alignment.
  host_range(char* start, std::size_t bytes, std::size_t granule, bool resident)
      : start_(start),
        bytes_(bytes),
        base_(start + (round_up(address_of(start), granule) - address_of(start))),
        granule_(granule),
        resident_(resident) {}

  ~host_range() override { unreserve_pages(start_, bytes_); }

  [[nodiscard]] std::uintptr_t base() const override { return address_of(base_); }
  [[nodiscard]] std::size_t spare_count() const override { return spare_; }
  void create_spare(std::size_t count) override { spare_ += count; }
  void release_spare() override { spare_ = 0; }

  [[nodiscard]] bool map(std::size_t first, std::size_t count) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    char* const at = base_ + first * granule_;
    if (!commit_pages(at, count * granule_)) return false;
    if (granule_ >= huge_page) prefer_huge_pages(at, count * granule_);
    if (resident_) touch_pages(at, count * granule_);
    spare_ -= count;
    return true;
  }

  void unmap(std::size_t index) override {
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

class host_backend : public memory_backend {
 public:
  [[nodiscard]] std::string name() const override { return "the host"; }

  [[nodiscard]] memory_capacity capacity() const override {
    const ram found = read_ram();
    return {found.total, found.free, found.bound_by_cgroup ? ram_bound : ""};
  }

  [[nodiscard]] std::optional<std::uint64_t> held_by_process() override { return resident_bytes(); }

  [[nodiscard]] std::unique_ptr<address_range> reserve(std::size_t bytes, std::size_t granule,
                                                       bool resident) override {
    char* const start = reserve_pages(bytes + granule);
    if (start == nullptr) return nullptr;
    return std::make_unique<host_range>(start, bytes + granule, granule, resident);
  }
};

}  // namespace detail
REINS_NAMESPACE_END
