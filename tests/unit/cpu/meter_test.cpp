#include <future>
#include <thread>

#include <reins/cpu/meter.hpp>

#include "support/observe.hpp"
#include "support/real_quota.hpp"

using namespace std::chrono_literals;
using namespace support;

namespace {

/// Uses that much CPU time, however long it takes.
void burn(std::chrono::nanoseconds amount) {
  for (const auto end = own_cpu_time() + amount; own_cpu_time() < end;) {
  }
}

}  // namespace

TEST_CASE("the meter names the thread that used the CPU, and counts those that have ended",
          "[alone]") {
  isolated({}, [] {
    burn(200ms);  // Before the interval.
    const reins::cpu_meter meter;
    std::promise<void> burnt;
    std::promise<void> measured;
    std::thread worker([&] {
      set_own_name("hog (1)");
      burn(80ms);
      burnt.set_value();
      measured.get_future().wait();
    });
    on_new_thread([] { burn(40ms); });
    burnt.get_future().wait();
    const reins::cpu_usage usage = meter.read();
    measured.set_value();
    worker.join();

    CHECK(usage.threads.at(0).name == "hog (1)");
    CHECK(usage.threads[0].cpu >= 80ms);
    CHECK(usage.threads.at(1).cpu < 80ms);
    CHECK(usage.cpu >= 120ms);
    CHECK(usage.cpu < 320ms);
    CHECK(usage.cores() > usage.threads[0].cores);
    CHECK(usage.threads[0].cores <= 1.0);
  });
}

TEST_CASE("a lap starts a new interval, and a read does not", "[alone]") {
  isolated({}, [] {
    reins::cpu_meter meter;
    burn(30ms);
    CHECK(meter.read().cpu >= 30ms);
    CHECK(meter.lap().cpu >= 30ms);
    std::this_thread::sleep_for(100ms);
    const reins::cpu_usage asleep = meter.lap();
    CHECK(asleep.wall >= 100ms);
    CHECK(asleep.cores() < 0.1);
  });
}

TEST_CASE("the meter sees the time that a real quota held the process back", "[alone]") {
  const real_quota quota(0.1);
  if (!quota.usable()) return;
  isolated({}, [&] {
    REQUIRE(quota.join());
    const reins::cpu_meter meter;
    burn(60ms);
    const reins::cpu_usage usage = meter.read();
    CHECK(usage.cores() < 0.2);
    CHECK(usage.throttled.value() > 100ms);
  });
}
