// The user's chance to free memory, and the bounds on trying again.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "../../memory/stats.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Copies share the callable, so one can run while another thread replaces it.
class out_of_memory_hook {
 public:
  out_of_memory_hook() = default;
  explicit out_of_memory_hook(std::nullptr_t) {}

  template <class Hook>
  explicit out_of_memory_hook(Hook hook)
      : hook_(std::make_shared<Hook>(std::move(hook))),
        call_([](void* held, const out_of_memory& error) -> bool {
          return (*static_cast<Hook*>(held))(error);
        }) {
    static_assert(std::is_invocable_r_v<bool, Hook&, const out_of_memory&>,
                  "reins: the hook takes a const out_of_memory&, and returns whether to try again");
  }

  /// False if there is none, or if it is the hook's own allocation that failed.
  [[nodiscard]] bool run(const out_of_memory& error) const {
    thread_local const void* running = nullptr;
    if (!hook_ || running == hook_.get()) return false;
    struct restorer {
      const void* outer;
      ~restorer() { running = outer; }
    } const restore_at_exit{std::exchange(running, hook_.get())};
    return call_(hook_.get(), error);
  }

 private:
  std::shared_ptr<void> hook_;
  bool (*call_)(void*, const out_of_memory&) = nullptr;
};

/// A hook may make room elsewhere on the device, which the arena cannot see. But one that always
/// says yes must not hang the program.
class retry_count {
 public:
  [[nodiscard]] bool allows_another(const arena_stats& now) {
    fruitless_ = now.live_blocks < fewest_blocks_ ? 0 : fruitless_ + 1;
    if (fruitless_ == 0) fewest_blocks_ = now.live_blocks;
    return fruitless_ < 2;
  }

 private:
  std::size_t fewest_blocks_ = ~std::size_t{0};
  int fruitless_ = 0;
};

}  // namespace detail
REINS_NAMESPACE_END
