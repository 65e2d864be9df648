#include <future>
#include <mutex>
#include <set>
#include <thread>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

#include "support/observe.hpp"
#include "support/plugins/busy.hpp"

using namespace std::chrono_literals;
using namespace support;
using reins::detail::cpu_set;

namespace {

/// Every CPU that any member of a region of four may run on.
std::set<int> cpus_of_a_team(const loaded& openmp) {
  std::mutex mutex;
  std::set<int> cpus;
  openmp.find<void(int)>("omp_set_num_threads")(4);
  openmp.region([&] {
    const std::scoped_lock lock(mutex);
    for (const int cpu : own_cpus()) cpus.insert(cpu);
  });
  return cpus;
}

}  // namespace

TEST_CASE("the cap takes a core each before it shares one, from where the job is running") {
  const auto choose_cpus = [](const cpu_set& allowed, int count, int start, auto core_of) {
    return cpu_set(reins::detail::spread_over_cores(allowed, count, start, core_of));
  };
  const auto pairs = [](int cpu) { return cpu_set({cpu / 2 * 2, cpu / 2 * 2 + 1}); };
  const auto unknown = [](int) { return cpu_set(); };
  CHECK(choose_cpus(cpu_set::parse("0-7"), 3, 4, pairs).text() == "0,4,6");
  CHECK(choose_cpus(cpu_set::parse("0-7"), 5, 0, pairs).text() == "0-2,4,6");
  CHECK(choose_cpus(cpu_set::parse("2000-2003"), 2, -1, unknown).text() == "2000-2001");
  CHECK(choose_cpus(cpu_set::parse("1,5"), 1, 9, unknown).text() == "1");
}

TEST_CASE("a hard cap holds threads old and new to one core, and lets them go", "[alone]") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const std::vector<int> all = own_cpus();
    std::promise<void> capped;
    std::promise<void> released;
    const auto go = capped.get_future().share();
    const auto end = released.get_future().share();
    struct watcher {
      std::promise<std::size_t> under_cap;
      std::vector<int> after;
    } watchers[2];
    const auto watch = [&](watcher& self) {
      go.wait();
      stay_busy(200ms);
      self.under_cap.set_value(own_cpus().size());
      end.wait();
      self.after = own_cpus();
    };
    std::thread old_thread(watch, std::ref(watchers[0]));
    std::thread new_thread;
    {
      const reins::limits limits{reins::hard_cap{}, reins::cpu_threads{1}, reins::strict{}};
      new_thread = std::thread(watch, std::ref(watchers[1]));
      const reins::cpu_meter meter;
      capped.set_value();
      for (watcher& each : watchers) CHECK(each.under_cap.get_future().get() == 1);
      CHECK(meter.read().cores() < 1.05);
    }
    released.set_value();
    old_thread.join();
    new_thread.join();
    CHECK(own_cpus() == all);
    for (const watcher& each : watchers) CHECK(each.after == all);
  });
}

TEMPLATE_TEST_CASE("a hard cap holds a team that ignores the budget", "", gnu, llvm, conda_llvm,
                   intel) {
  if (!have<TestType>()) return;
  isolated({}, [] {
    const loaded openmp(TestType::path);
    const reins::limits limits{reins::cpu_threads{1}, reins::hard_cap{}, reins::strict{}};
    CHECK(cpus_of_a_team(openmp).size() == 1);
    on_new_thread([&] { CHECK(cpus_of_a_team(openmp).size() == 1); });
  });
}

TEMPLATE_TEST_CASE("a runtime that would bind workers outside the cap is reported, or relaunched",
                   "", gnu, llvm, conda_llvm, intel) {
  if (!have<TestType>()) return;
  // GNU's binds when it is told to. The others do once they have started.
  const std::string binding = std::is_same_v<TestType, gnu> ? "OMP_PROC_BIND=true" : "UNUSED=";
  isolated({binding}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    const reins::limits limits{reins::cpu_threads{1}, reins::hard_cap{}};
    CHECK(line_of(limits.report(), TestType::name, "hard cap").outcome ==
          reins::outcome::fell_short);
    CHECK(cpus_of_a_team(openmp).size() > 1);
  });
  isolated({binding}, [] {
    const loaded openmp(TestType::path);
    openmp.region();
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{1}, reins::hard_cap{},
                               reins::strict{}};
    CHECK(cpus_of_a_team(openmp).size() == 1);
  });
}

TEST_CASE("every worker stays inside an inherited mask of one CPU", "[onnxruntime#10113]") {
  if (!have<llvm>()) return;
  isolated({}, [] {
    const int last = own_cpus().back();
    set_own_cpus({last});
    const loaded openmp(llvm::path);
    const reins::limits limits{reins::cpu_threads{8}, reins::hard_cap{}, reins::strict{}};
    CHECK(cpus_of_a_team(openmp) == std::set{last});
  });
}

TEST_CASE("a runtime that is told to ignore the affinity is reported, or relaunched") {
  if (!have<llvm>()) return;
  isolated({"KMP_AFFINITY=norespect"}, [] {
    const loaded openmp(llvm::path);
    CHECK_FALSE(reins::limits{reins::cpu_threads{1}, reins::hard_cap{}}.report().all_held());
  });
  isolated({"KMP_AFFINITY=norespect"}, [] {
    const loaded openmp(llvm::path);
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{1}, reins::hard_cap{},
                               reins::strict{}};
    CHECK(cpus_of_a_team(openmp).size() == 1);
  });
}

TEST_CASE("a thread that was pinned to a CPU of the cap is still pinned afterwards") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    std::promise<void> released;
    const auto end = released.get_future().share();
    const std::vector<int> all = own_cpus();
    std::vector<std::future<std::vector<int>>> afterwards;
    for (const int cpu : all) {
      std::promise<void> pinned;
      const std::future<void> ready = pinned.get_future();
      afterwards.push_back(
          std::async(std::launch::async, [cpu, end, pinned = std::move(pinned)]() mutable {
            set_own_cpus({cpu});
            pinned.set_value();
            end.wait();
            return own_cpus();
          }));
      ready.wait();
    }
    CHECK(reins::limits{reins::cpu_threads{1}, reins::hard_cap{}}.report().all_held());
    released.set_value();
    for (std::size_t i = 0; i < all.size(); ++i) CHECK(afterwards[i].get() == std::vector{all[i]});
  });
}

TEST_CASE("a refresh brings back a thread that has left the cap") {
  isolated({}, [] {
    const std::vector<int> all = own_cpus();
    reins::limits limits{reins::cpu_threads{1}, reins::hard_cap{}};
    set_own_cpus(all);
    limits.refresh();
    CHECK(own_cpus().size() == 1);
  });
}
