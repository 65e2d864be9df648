// The probes' children, in programs that make forking hard.
#include <link.h>
#include <semaphore.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include <reins/versions/probe.hpp>

#include "gpu/versions/probe_support.hpp"
#include "support/fake_machine.hpp"
#include "support/on_stand_in.hpp"

using namespace std::chrono_literals;
using reins::cuda_start;
using reins::detail::ask_child;
using support::no_child_is_left;
using support::on_stand_in;

namespace {

/// How CUDA started, without take_snapshot's reading of files.
cuda_start start_within(std::chrono::milliseconds deadline) {
  namespace detail = reins::detail;
  return detail::driver_from(detail::ask_driver(reins::driver_trial::start_unmasked, deadline))
      .start;
}

/// Repeats `work` on a thread of its own while it lives.
class hammer {
 public:
  explicit hammer(void (*work)())
      : thread_([this, work] {
          while (!stop_) work();
        }) {}
  hammer(const hammer&) = delete;
  hammer& operator=(const hammer&) = delete;
  ~hammer() {
    stop_ = true;
    thread_.join();
  }

 private:
  std::atomic<bool> stop_{false};
  std::thread thread_;
};

sem_t program_lock;

}  // namespace

TEST_CASE("threads that load libraries and allocate all the while do not disturb the probe") {
  on_stand_in("count=2", {}, [] {
    const hammer loading([] {
      if (void* const library = dlopen("libresolv.so.2", RTLD_NOW)) dlclose(library);
    });
    const hammer listing([] { reins::detail::libraries_ever_loaded(); });
#ifndef __SANITIZE_ADDRESS__  // Its allocator, unlike real ones, does not guard itself across fork.
    const hammer allocating([] {
      for (std::size_t size = 8; size < 1000000; size *= 3) {
        void* volatile block = std::malloc(size);
        std::free(block);
      }
    });
#endif
    for (int i = 0; i < 20; ++i) REQUIRE(start_within(20s) == cuda_start::returned);
    CHECK(reins::take_snapshot().gpus->size() == 2);
    CHECK(no_child_is_left());
  });
}

TEST_CASE("a child that is stuck on the loader's lock is not taken for a hung driver") {
  on_stand_in("", {}, [] {
    struct signals {
      std::promise<void> held, released;
    } loader;
    const auto hold = [](dl_phdr_info*, std::size_t, void* data) {
      static_cast<signals*>(data)->held.set_value();
      static_cast<signals*>(data)->released.get_future().wait();
      return 1;
    };
    std::thread holder([&] { dl_iterate_phdr(hold, &loader); });
    loader.held.get_future().wait();
    // Not the whole probe: under a sanitizer, its own dlopen in this process would wait too.
    CHECK(ask_child(&support::cuda_shows, 300ms).failure == "it could not start");

    std::thread releaser([&] {
      std::this_thread::sleep_for(300ms);
      loader.released.set_value();
    });
    CHECK(ask_child(&support::cuda_shows, 20s).text == "0 1 2 3");
    releaser.join();
    holder.join();
    CHECK(no_child_is_left());
  });
}

TEST_CASE("work that waits on a lock of the program's is not hung, and on one of its own it is") {
  support::isolated({}, [] {
    const auto on_its_own = [] {
      sem_t never;
      sem_init(&never, 0, 0);
      return std::to_string(sem_wait(&never));
    };
    CHECK_THAT(ask_child(on_its_own, 300ms).failure, support::containing("no answer"));

    // A sanitizer gives the child a second thread, and some systems hide its system call.
    const auto shows_calls = [] {
      const std::string call = reins::detail::read_file("/proc/self/syscall").text;
      return reins::detail::thread_ids().size() == 1 ? call : "";
    };
    if (!support::optional(!ask_child(shows_calls, 20s).text.empty(), "/proc/PID/syscall")) return;
    sem_init(&program_lock, 0, 0);
    CHECK(ask_child([] { return std::to_string(sem_wait(&program_lock)); }, 1s).failure ==
          "it could not start");
  });
}

TEST_CASE("a fork handler that hangs in the child is not taken for a hung driver") {
  on_stand_in("", {}, [] {
    pthread_atfork(nullptr, nullptr, [] {
      for (;;) pause();
    });
    CHECK(start_within(300ms) == cuda_start::unknown);
    CHECK(no_child_is_left());
  });
}

TEST_CASE("the probe works where SIGCHLD is ignored, or the program reaps every child") {
  const bool crashes = GENERATE(false, true);
  on_stand_in(crashes ? "crash.cuInit=1" : "", {}, [&] {
    const cuda_start expected = crashes ? cuda_start::crashed : cuda_start::returned;
    std::signal(SIGCHLD, SIG_IGN);
    CHECK(start_within(20s) == expected);
    std::signal(SIGCHLD, [](int) {
      const int saved = errno;
      while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
      errno = saved;
    });
    CHECK(start_within(20s) == expected);
    CHECK(no_child_is_left());
  });
}

TEST_CASE("the probe works with the standard descriptors closed, and leaves them so") {
  on_stand_in("", {}, [] {
    const int saved[] = {dup(0), dup(1), dup(2)};
    for (int i = 0; i < 3; ++i) close(i);
    const reins::snapshot taken = reins::take_snapshot();
    bool closed = true;
    for (int i = 0; i < 3; ++i) closed = closed && fcntl(i, F_GETFD) == -1;
    for (int i = 0; i < 3; ++i) dup2(saved[i], i);
    CHECK(closed);
    CHECK(taken.driver.start == cuda_start::returned);
  });
}

TEST_CASE("a child's output, exit or crash does not reach the program's files or handlers") {
  support::isolated({}, [] {
    const support::fake_machine scratch("", "");
    static const std::string mark = scratch.path("/handled");
    const std::string printed = scratch.path("/printed");
    FILE* const log = std::fopen(scratch.path("/log").c_str(), "w");
    REQUIRE(log != nullptr);
    std::fputs("once", log);
    std::atexit([] { mkdir(mark.c_str(), 0700); });
    std::signal(SIGUSR1, [](int) { mkdir(mark.c_str(), 0700); });

    const int saved = dup(1);
    dup2(open(printed.c_str(), O_WRONLY | O_CREAT, 0600), 1);
    const auto print_and_exit = []() -> std::string {
      std::puts("a banner");
      std::fflush(nullptr);
      std::exit(0);
    };
    const std::string exited = ask_child(print_and_exit, 20s).failure;
    dup2(saved, 1);
    std::fclose(log);

    CHECK(exited == "it crashed");
    CHECK(ask_child([] { return std::to_string(raise(SIGUSR1)); }, 20s).failure == "it crashed");
    CHECK(reins::detail::read_file(printed).text.empty());
    CHECK(reins::detail::read_file(scratch.path("/log")).text == "once");
    CHECK(!std::filesystem::exists(mark));
  });
}
