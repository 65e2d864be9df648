#include "common/stop_signal.hpp"

#include <atomic>
#include <csignal>

namespace examples {
namespace {

// Any thread may run the handler.
std::atomic<int> caught{0};
static_assert(decltype(caught)::is_always_lock_free);

}  // namespace

void catch_stop_signals() {
  // The handler stays installed after the first signal. timeout(1) and schedulers signal a process
  // and then its group, and the second signal must not interrupt the save.
  struct sigaction action{};
  action.sa_handler = [](int number) { caught = number; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

int stop_signal() { return caught; }

}  // namespace examples
