// Starting threads, and thread-local pointers. std::thread is not used because on Windows each
// thread must keep its DLL loaded, and some MinGW toolchains lack it.
#pragma once

#include "../platform.hpp"

#if REINS_OS_POSIX

#include <pthread.h>
#include <sched.h>
#if REINS_OS_LINUX
#include <sys/prctl.h>
#endif

#include <system_error>

REINS_NAMESPACE_BEGIN
namespace detail {

class native_thread {
 public:
  /// Calls `runner.run()` on a new thread. Returns 0 or an errno.
  template <class Runner>
  [[nodiscard]] int start(Runner& runner) {
    const auto enter = [](void* erased) noexcept -> void* {
      static_cast<Runner*>(erased)->run();
      return nullptr;
    };
    return ::pthread_create(&handle_, nullptr, enter, &runner);
  }

  /// Call exactly one of these after each successful start().
  void join() const { ::pthread_join(handle_, nullptr); }
  void detach() const { ::pthread_detach(handle_); }

 private:
  pthread_t handle_{};
};

/// The remedy to show for an error from native_thread::start().
inline const char* thread_remedy(int /*error*/) {
  return "use a smaller pool, or raise ulimit -u or pids.max";
}

/// Whether the system has killed all other threads because the process is exiting. Only Windows
/// does.
inline bool other_threads_were_ended() { return false; }

/// Linux keeps the first 15 bytes.
inline void name_this_thread([[maybe_unused]] const char* name) {
#if REINS_OS_LINUX
  ::prctl(PR_SET_NAME, name);
#endif
}

/// Lets another thread that is waiting for this CPU have it.
inline void yield_cpu() { ::sched_yield(); }

/// A thread-local pointer, initially null. It belongs to this object, whereas a thread_local
/// variable would be duplicated in each shared object.
template <class T>
class thread_pointer {
 public:
  thread_pointer() {
    if (const int error = ::pthread_key_create(&key_, nullptr)) {
      throw std::system_error(error, std::generic_category(),
                              "reins: each pool takes a thread-specific key, and none is left");
    }
  }
  thread_pointer(const thread_pointer&) = delete;
  thread_pointer& operator=(const thread_pointer&) = delete;
  ~thread_pointer() { ::pthread_key_delete(key_); }

  [[nodiscard]] T* get() const { return static_cast<T*>(::pthread_getspecific(key_)); }

  /// Only a thread's first call can fail.
  [[nodiscard]] bool set(T* value) const { return ::pthread_setspecific(key_, value) == 0; }

 private:
  pthread_key_t key_{};
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
