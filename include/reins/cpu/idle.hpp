// Runs a wait with OpenMP's workers asleep.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/os/fork.hpp"
#include "../detail/os/futex.hpp"
#include "../detail/os/libraries.hpp"
#include "../detail/runtimes/discovery.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The loaded OpenMP runtimes, and which of them to park.
class parking_list {
 public:
  /// Null while another thread forks.
  static std::shared_ptr<const parking_list> current() {
    std::shared_ptr<const parking_list> list;
    fork_barrier::unless_forking([&] { list = cached_or_scanned(); });
    return list;
  }

  explicit parking_list(std::uint64_t loads) : loads_(loads), found_(find_openmp_runtimes()) {
    for (std::size_t i = 0; i < found_.size(); ++i) {
      const library& home = found_[i].runtime->home();
      if (home.serves("GOMP_parallel") || home.serves(microsoft_openmp::own_marker)) primary_ = i;
    }
    // Parking may start the first team that this program has had.
    if (size() > 0 && !(*this)[primary_].known_threads())
      (*this)[primary_].end_team_before_forks(fork_guard_);
  }

  [[nodiscard]] std::size_t size() const { return found_.size(); }
  [[nodiscard]] const openmp_runtime& operator[](std::size_t i) const {
    return *found_[i].openmp();
  }

  /// Parking a runtime that the program does not use would start workers, which would then spin
  /// through the real work. GNU's cannot be asked whether it has any, so only the copy that the
  /// program's calls reach, or else the first that was loaded, is taken to have them.
  [[nodiscard]] bool worth_parking(std::size_t i) const {
    const openmp_runtime& openmp = (*this)[i];
    const std::optional<int> known = openmp.known_threads();
    return (known ? *known > 1 : i == primary_) && !openmp.in_parallel() && openmp.threads() > 1;
  }

 private:
  /// A cache, so another copy in another shared object only costs a second scan. It is never
  /// destroyed, which lets a static's destructor wait too.
  static std::shared_ptr<const parking_list> cached_or_scanned() {
    static auto* const cache = new std::pair<std::mutex, std::shared_ptr<const parking_list>>();
    const std::uint64_t loads = libraries_ever_loaded();
    // Never waited for: a fork may have left it locked.
    if (const std::unique_lock lock(cache->first, std::try_to_lock);
        lock && cache->second && cache->second->loads_ == loads) {
      return cache->second;
    }
    auto fresh = std::make_shared<const parking_list>(loads);
    std::shared_ptr<const parking_list> stale = fresh;  // Closes its libraries outside the lock.
    if (const std::unique_lock lock(cache->first, std::try_to_lock); lock)
      cache->second.swap(stale);
    return fresh;
  }

  std::uint64_t loads_;
  std::vector<found_runtime> found_;
  std::size_t primary_ = 0;
  before_fork fork_guard_;
};

/// One call, made inside a region of each listed runtime in turn.
class parked_call {
 public:
  static void run(void (*call)(void*), void* argument) {
    const std::shared_ptr<const parking_list> list = parking_list::current();
    if (!list) return call(argument);
    run_from(*list, 0, call, argument);
  }

 private:
  parked_call(const parking_list& list, std::size_t index, void (*call)(void*), void* argument)
      : list_(list), index_(index), call_(call), argument_(argument) {}

  static void run_from(const parking_list& list, std::size_t index, void (*call)(void*),
                       void* argument) {
    while (index < list.size() && !list.worth_parking(index)) ++index;
    if (index == list.size()) return call(argument);

    const openmp_runtime& openmp = list[index];
    parked_call region(list, index, call, argument);
    handovers_.fetch_add(1);
    openmp.parallel(&member, &region, 0);
    handovers_.fetch_add(1);
    // A count that is set inside a region ends with it. LibTorch sets one at a thread's first
    // operation, and never again.
    if (region.new_team_size_) openmp.set_team_size(*region.new_team_size_);
    if (region.error_) std::rethrow_exception(region.error_);
  }

  static void member(void* data) noexcept {
    handovers_.fetch_add(1);
    parked_call& self = *static_cast<parked_call*>(data);
    if (self.list_[self.index_].member_number() == 0) {
      // In a team of its own, or a bare `omp for` in the call would wait for the parked members.
      self.list_[self.index_].parallel(
          [](void* own) { static_cast<parked_call*>(own)->make_call(); }, data, 1);
      self.finished_.open();
    } else {
      self.finished_.wait();
    }
    handovers_.fetch_add(1);
  }

  void make_call() noexcept {
    const openmp_runtime& openmp = list_[index_];
    const int team_size = openmp.threads();
    try {
      run_from(list_, index_ + 1, call_, argument_);
    } catch (...) {  // An exception must not unwind through the runtime.
      error_ = std::current_exception();
    }
    if (openmp.threads() != team_size) new_team_size_ = openmp.threads();
  }

  const parking_list& list_;
  std::size_t index_;
  void (*call_)(void*);
  void* argument_;
  std::exception_ptr error_;
  std::optional<int> new_team_size_;
  gate finished_;
  /// Repeats the order that the region's start and end give, which ThreadSanitizer cannot see.
  /// Static, because it would take a member's initialisation for a race.
  static inline std::atomic<unsigned> handovers_{0};
};

template <class Action>
void run_parked(Action action) {
  parked_call::run([](void* erased) { (*static_cast<Action*>(erased))(); }, &action);
}

}  // namespace detail

/// Calls `wait` on this thread while this thread's OpenMP workers sleep, and returns what it
/// returns or throws what it throws. It needs no `limits`, relaunch or variable.
///
/// Parking costs a wake-up, so it pays for waits above about a millisecond. OpenMP work inside
/// `wait` runs serially. Do not fork, or cancel the thread, inside it.
template <class Wait>
decltype(auto) idle(Wait&& wait) {
  using result = decltype(std::forward<Wait>(wait)());
  if constexpr (std::is_void_v<result>) {
    detail::run_parked([&] { std::forward<Wait>(wait)(); });
  } else if constexpr (std::is_reference_v<result>) {
    std::remove_reference_t<result>* target = nullptr;
    detail::run_parked([&] {
      auto&& reference = std::forward<Wait>(wait)();
      target = std::addressof(reference);
    });
    return static_cast<result>(*target);
  } else {
    std::optional<std::remove_cv_t<result>> value;
    detail::run_parked([&] { value.emplace(std::forward<Wait>(wait)()); });
    return std::remove_cv_t<result>(std::move(*value));
  }
}

REINS_NAMESPACE_END
