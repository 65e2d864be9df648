#include <chrono>
#include <csignal>

#include <reins/detail/os/child.hpp>

#include "support/observe.hpp"

using namespace std::chrono_literals;
using reins::detail::ask_child;
using support::containing;

TEST_CASE("a child's answer, hang or crash reaches the parent, and leaves no process behind") {
  support::isolated({}, [] {
    const auto long_answer = [] { return std::string(300000, 'x'); };
    CHECK(ask_child(long_answer, 20s).text == long_answer());
    const auto hang = []() -> std::string {
      for (;;) pause();
    };
    CHECK_THAT(ask_child(hang, 50ms).failure, containing("no answer in 0.05 s"));
    CHECK(ask_child([] { return std::to_string(raise(SIGTERM)); }, 20s).failure == "it crashed");
    CHECK(ask_child([]() -> std::string { throw 1; }, 20s).failure == "it crashed");
    CHECK(waitpid(-1, nullptr, WNOHANG) == -1);
  });
}
