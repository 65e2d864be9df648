// What is known of work that runs under watch.
#pragma once

#include "platform.hpp"

#include <atomic>
#include <cstddef>
#include <string_view>

REINS_NAMESPACE_BEGIN
namespace detail {

/// What a child tells its parent, in memory that they share. A pipe could take the number of a
/// closed standard output, and another thread's child could hold it open.
struct child_notes {
  /// What has been added survives a hang or a crash. What does not fit is dropped.
  void add(std::string_view more) {
    const std::size_t used = size.load();
    size.store(used + more.copy(text + used, sizeof text - used));
  }

  std::atomic<bool> ready{false};  ///< The work has begun.
  std::atomic<bool> done{false};
  std::atomic<std::size_t> size{0};
  char text[std::size_t{1} << 20U];
};

enum class child_state {
  running,
  answered,
  hung,
  crashed,
  not_run,  ///< No child could be made that was fit for the work, so nothing is known of it.
};

}  // namespace detail
REINS_NAMESPACE_END
