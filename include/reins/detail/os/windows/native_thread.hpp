// Starting threads, and thread-local pointers.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cerrno>
#include <system_error>

#include "api.hpp"
#include "modules.hpp"
#include "text.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The thread keeps its own DLL loaded. Otherwise FreeLibrary would destroy a static pool under the
/// loader's lock, and joining the workers would deadlock, because a thread needs that lock to exit.
class native_thread {
 public:
  template <class Runner>
  [[nodiscard]] int start(Runner& runner) {
    if (win32::holds_loader_lock()) return EDEADLK;
    void* const home = win32::own_module(win32::until_freed);
    handle_ = win32::api().create_thread(nullptr, 0, &enter<Runner>, &runner, 0, nullptr);
    if (handle_ != nullptr) return 0;
    win32::api().free_library(home);
    return EAGAIN;
  }

  void join() const {
    win32::api().wait_for(handle_, win32::infinite);
    detach();
  }

  void detach() const { win32::api().close_handle(handle_); }

 private:
  template <class Runner>
  static win32::dword __stdcall enter(void* erased) noexcept {
    static_cast<Runner*>(erased)->run();
    win32::api().free_library_and_exit(win32::own_module(win32::without_a_hold), 0);
    return 0;
  }

  win32::handle handle_ = nullptr;
};

inline const char* thread_remedy(int error) {
  if (error != EDEADLK) return "use a smaller pool";
  return "no thread runs while a DLL is being loaded: make the pool a static inside a function";
}

/// ExitProcess kills the other threads before it destroys the static objects of DLLs.
inline bool other_threads_were_ended() {
  return win32::api().is_shutting_down != nullptr && win32::api().is_shutting_down() != 0;
}

inline void name_this_thread(const char* name) {
  const auto set = win32::api().set_thread_name;
  if (set != nullptr) set(win32::api().this_thread(), win32::wide(name).c_str());
}

inline void yield_cpu() { win32::api().switch_to_thread(); }

template <class T>
class thread_pointer {
 public:
  thread_pointer() {
    if (slot_ == win32::infinite) {  // TLS_OUT_OF_INDEXES
      throw std::system_error(EAGAIN, std::generic_category(),
                              "reins: each pool takes a thread-local slot, and none is left");
    }
  }
  thread_pointer(const thread_pointer&) = delete;
  thread_pointer& operator=(const thread_pointer&) = delete;
  ~thread_pointer() { win32::api().free_thread_slot(slot_); }

  [[nodiscard]] T* get() const { return static_cast<T*>(win32::api().get_thread_slot(slot_)); }
  [[nodiscard]] bool set(T* value) const { return win32::api().set_thread_slot(slot_, value) != 0; }

 private:
  win32::dword slot_ = win32::api().new_thread_slot();
};

}  // namespace detail
REINS_NAMESPACE_END

#endif
