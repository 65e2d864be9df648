#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "support/system/system.hpp"

namespace support {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr bool under_tsan = true;
#else
constexpr bool under_tsan = false;
#endif

void must(bool succeeded, const std::string& call) {
  if (!succeeded) throw std::runtime_error(call + " failed");
}

std::vector<char*> pointers(std::vector<std::string>& texts) {
  std::vector<char*> list;
  list.reserve(texts.size() + 1);
  for (std::string& text : texts) list.push_back(text.data());
  list.push_back(nullptr);
  return list;
}

/// Appends to `text` until the pipe is closed. False if `timeout` ends first.
bool drain(int pipe, std::chrono::seconds timeout, std::string& text) {
  const auto end = std::chrono::steady_clock::now() + timeout;
  while (std::chrono::steady_clock::now() < end) {
    pollfd readable{pipe, POLLIN, 0};
    if (poll(&readable, 1, 1000) <= 0) continue;
    char block[4096];
    const ssize_t size = read(pipe, block, sizeof block);
    if (size <= 0) return true;
    text.append(block, static_cast<std::size_t>(size));
  }
  return false;
}

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::vector<unsigned> thread_ids() {
  std::vector<unsigned> ids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task")) {
    ids.push_back(static_cast<unsigned>(std::stoul(entry.path().filename())));
  }
  return ids;
}

}  // namespace

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

void set_variable(const char* name, const std::optional<std::string>& value) {
  must((value ? setenv(name, value->c_str(), 1) : unsetenv(name)) == 0, "setenv");
}

std::vector<std::string> all_variables() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

ending run_self(const std::string& argument, const std::vector<std::string>& variables,
                std::chrono::seconds timeout) {
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"), argument};
  std::vector<std::string> entries = variables;
  int ends[2] = {};
  must(pipe(ends) == 0, "pipe");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0].c_str(), &actions, nullptr, pointers(words).data(),
                                pointers(entries).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  must(error == 0, "posix_spawn");

  ending result;
  if (!drain(ends[0], timeout, result.output)) kill(child, SIGKILL);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  result.aborted = result.status == -SIGABRT;
  return result;
}

void abort_plainly() {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  must(std::signal(SIGABRT, SIG_DFL) != SIG_ERR, "signal");
}

int process_id() { return getpid(); }

void* open_library(const char* path) {
  void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

void close_library(void* library) { dlclose(library); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

std::vector<int> own_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

void set_own_cpus(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &mask);
  must(sched_setaffinity(0, sizeof mask, &mask) == 0, "sched_setaffinity");
}

std::string own_name() {
  char name[16] = {};
  pthread_getname_np(pthread_self(), name, sizeof name);
  return name;
}

void set_own_name(const std::string& name) {
  must(pthread_setname_np(pthread_self(), name.c_str()) == 0, "pthread_setname_np");
}

int thread_count() { return static_cast<int>(thread_ids().size()); }

std::chrono::nanoseconds own_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

std::chrono::nanoseconds others_cpu_time() {
  // The process's clock lags a running thread by up to a tick, until that thread's own is read.
  std::vector<std::chrono::nanoseconds> used;
  for (const unsigned id : thread_ids()) {
    used.push_back(read_clock(static_cast<clockid_t>((~id << 3U) | 6U)));
  }
  // The second thread is ThreadSanitizer's. It wakes ten times a second, and a virtual machine can
  // charge it milliseconds for that.
  const auto sanitizers = under_tsan && used.size() > 1 ? used[1] : std::chrono::nanoseconds{};
  const auto own = own_cpu_time();
  return read_clock(CLOCK_PROCESS_CPUTIME_ID) - own - sanitizers;
}

bool another_thread_runs() {
  int running = 0;
  for (const unsigned id : thread_ids()) {
    std::string stat;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(id) + "/stat"), stat);
    if (stat.find(") R ") != std::string::npos) ++running;
  }
  return running > 1;
}

std::size_t own_resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

void* take_pages(std::size_t bytes) {
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  must(start != MAP_FAILED, "mmap");
  return std::memset(start, 1, bytes);
}

void give_pages_back(void* start, std::size_t bytes) { munmap(start, bytes); }

std::size_t backed_bytes(void* start, std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::size_t backed = 0;
  // A page at a time, since qemu refuses a range that has one which cannot be read.
  for (std::size_t at = 0; at < bytes; at += page) {
    unsigned char state = 0;
    if (mincore(static_cast<char*>(start) + at, page, &state) == 0 && (state & 1U) != 0)
      backed += page;
  }
  return backed;
}

}  // namespace support
