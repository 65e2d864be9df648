// The output and the state of a watched_child.
#pragma once

#include "platform.hpp"

#include <atomic>
#include <cstddef>
#include <string_view>

REINS_NAMESPACE_BEGIN
namespace detail {

/// Lives in memory that the child shares with its parent. A pipe is not used because it could get
/// the descriptor of a closed standard output, and another thread's child could keep it open.
struct child_output {
  /// Appends text, which survives a later hang or crash. Text that does not fit is dropped.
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
  not_run,  ///< No usable child could be started, so nothing is known about the work.
};

}  // namespace detail
REINS_NAMESPACE_END
