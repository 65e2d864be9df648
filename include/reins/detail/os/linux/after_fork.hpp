// Isolates a forked child from its parent program, and detects locks that it inherited locked.
#pragma once

#include "../platform.hpp"

#if REINS_OS_LINUX

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "../../core/text.hpp"
#include "../file.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Otherwise the program's handlers could save a checkpoint or report a crash from the child too.
inline void drop_signal_handlers() {
  for (int number = 1; number < NSIG; ++number) {
    if (std::signal(number, SIG_DFL) == SIG_IGN && number != SIGCHLD) {
      static_cast<void>(std::signal(number, SIG_IGN));
    }
  }
  // A crash is an expected result here, so exit without a core dump.
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE}) {
    static_cast<void>(std::signal(number, [](int) { ::_exit(1); }));
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

/// Redirects descriptors to /dev/null. The child then prints nothing and, if it cannot be killed,
/// holds none of the program's pipes, sockets or file locks. Devices stay open, because a loaded
/// library may still use them.
inline void drop_descriptors() {
  constexpr int standard = 3;
  const int null = ::open("/dev/null", O_RDWR);
  if (null < 0) return;
  for (int descriptor = 0; descriptor < standard; ++descriptor) ::dup2(null, descriptor);
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(parse_integer(name).value_or(0));
    struct stat file{};
    if (::fstat(descriptor, &file) == 0 && !S_ISCHR(file.st_mode)) ::dup2(null, descriptor);
  }
}

/// Call this first in a new child. All signals must have been blocked since before the fork.
inline void isolate_from_parent(pid_t parent) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  ::setpgid(0, 0);  // Otherwise Ctrl-C would look like a crash.
  drop_signal_handlers();
  drop_descriptors();
}

/// Whether the fork happened while the dynamic loader was changing its lists.
inline bool loader_was_interrupted() {
  // The program may have a stale copy of _r_debug, so use DT_DEBUG of the first object, which is
  // the program.
  const auto read_state = [](dl_phdr_info* program, std::size_t, void* interrupted) {
    // NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
    for (std::size_t i = 0; i < program->dlpi_phnum; ++i) {
      const auto& segment = program->dlpi_phdr[i];
      if (segment.p_type != PT_DYNAMIC) continue;
      const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(program->dlpi_addr + segment.p_vaddr);
      for (; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag != DT_DEBUG || entry->d_un.d_ptr == 0) continue;
        const auto* const loader = reinterpret_cast<const r_debug*>(entry->d_un.d_ptr);
        *static_cast<bool*>(interrupted) = loader->r_state != r_debug::RT_CONSISTENT;
      }
    }
    // NOLINTEND(performance-no-int-to-ptr)
    return 1;
  };
  bool interrupted = false;
  ::dl_iterate_phdr(read_state, &interrupted);
  return interrupted;
}

/// Takes and releases each lock that a library may need and that fork does not reset. The child has
/// one thread, so a lock that is free now stays free. If another thread of the parent held one of
/// them during the fork, this function hangs or exits.
inline void try_inherited_locks() {
  if (loader_was_interrupted()) ::_exit(1);
  ::dlopen("libreins-absent.so", RTLD_LAZY | RTLD_NOLOAD);  // Reads the loader's cache.
  ::dlerror();
  // This also keeps a library's call of exit() from running the program's own exit handlers.
  if (std::atexit([] { ::_exit(1); }) != 0) ::_exit(1);
  ::unsetenv("REINS_ABSENT");
  ::tzset();
}

/// The address of a futex on which `child` waits without a timeout, with no other thread to wake
/// it. 0 if there is none, or if /proc does not tell.
inline std::uintptr_t deadlocked_on(pid_t child) {
  constexpr std::uintptr_t private_wait = 128;         // FUTEX_WAIT_PRIVATE
  constexpr std::uintptr_t private_bitset_wait = 137;  // FUTEX_WAIT_BITSET_PRIVATE
  constexpr std::uintptr_t realtime_clock = 256;       // FUTEX_CLOCK_REALTIME
  const std::string folder = "/proc/" + std::to_string(child);
  const std::string call = read_file(folder + "/syscall").text;
  // The fields are the system call's number, then the futex's address, operation, value and
  // timeout.
  const std::vector<std::string_view> words = split(call, " ");
  if (words.size() < 5 || parse_integer(words[0]) != SYS_futex) return 0;
  const auto number = [&words](std::size_t i) -> std::uintptr_t {
    return std::strtoul(std::string(words[i]).c_str(), nullptr, 16);
  };
  const std::uintptr_t operation = number(2) & ~realtime_clock;
  if ((operation != private_wait && operation != private_bitset_wait) || number(4) != 0) return 0;
  const bool alone = list_folder(folder + "/task").size() == 3;  // With "." and "..".
  return alone && read_file(folder + "/syscall").text == call ? number(1) : 0;
}

/// Whether an address in a child belongs to a library that this process has loaded too.
inline bool is_in_own_library(std::uintptr_t address) {
  Dl_info owner{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's, and is never read
  return ::dladdr(reinterpret_cast<const void*>(address), &owner) != 0;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
