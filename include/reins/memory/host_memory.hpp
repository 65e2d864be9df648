// The host's ordinary memory, as an arena's back end.
#pragma once

#include <cstddef>
#include <memory>

#include "../detail/arena/backends/host.hpp"

REINS_NAMESPACE_BEGIN

/// The total is the least of the machine's memory and the limits of this process's cgroups. Under
/// on_demand a page becomes resident when it is first touched, and under preallocate at once.
struct host_memory {};

template <>
struct detail::backend_traits<host_memory> {
  static constexpr bool on_host = true;
  static constexpr bool stream_ordered = false;
  static constexpr std::size_t least_alignment = 64;

  static std::unique_ptr<memory_backend> open(host_memory) {
    return std::make_unique<host_backend>();
  }
};

REINS_NAMESPACE_END
