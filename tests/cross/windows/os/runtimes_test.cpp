// MinGW's GNU OpenMP, and the system's vcomp140.dll, which under Wine is Wine's. Microsoft's own is
// in wheels_test.cpp.
#include "support/system/windows.hpp"

#include <atomic>
#include <functional>

#include <reins/reins.hpp>

#include "support/observe.hpp"
#include "support/plugins/busy.hpp"
#include "support/scratch_folder.hpp"

using namespace std::chrono_literals;
using namespace support;

namespace {

class vcomp : public loaded {
 public:
  static constexpr const char* name = "Microsoft OpenMP";

  vcomp() : loaded("vcomp140.dll") {}

  /// What MSVC makes of `#pragma omp parallel`. Returns the team's size.
  int team(const std::function<void()>& member = [] {}) const {  // NOLINT(modernize-use-nodiscard)
    using outlined = void(const std::function<void()>*, std::atomic<int>*);
    outlined* const body = [](const std::function<void()>* work, std::atomic<int>* members) {
      (*work)();
      ++*members;
    };
    std::atomic<int> size{0};
    find<void(BOOL, int, outlined*, ...)>("_vcomp_fork")(TRUE, 2, body, &member, &size);
    return size;
  }
};

}  // namespace

TEST_CASE("a budget of one holds on a compiled OpenMP loop, by its team and its CPU time",
          "[alone]") {
  if (!have_two_cpus()) return;
  isolated({"OMP_NUM_THREADS=2"}, [] {
    const auto loop = loaded(REINS_PATH_OPENMP_LOOP).find<int()>("run_loop");
    REQUIRE(loop() == 2);
    CHECK(others_share(loop) > 0.25);
    {
      const reins::limits limits{reins::cpu_threads{1}};
      CHECK(loop() == 1);
      CHECK(others_share(loop) < 0.03);
    }
    CHECK(loop() == 2);
  });
  isolated({}, [] {
    const reins::limits limits{reins::cpu_threads{1}};
    const auto loop = loaded(REINS_PATH_OPENMP_LOOP).find<int()>("run_loop");
    on_new_thread([&] { CHECK(loop() == 1); });
    CHECK(others_share(loop) < 0.03);
  });
}

// Wine's omp_get_max_threads always gives the count of CPUs, so the report is not checked.
TEST_CASE("a budget of one holds on vcomp140.dll on every thread, and is undone", "[alone]") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    const vcomp openmp;
    const auto work = [&] { openmp.team([] { stay_busy(5ms); }); };
    const int stock = openmp.team();
    CHECK(others_share(work) > 0.25);
    {
      const reins::limits limits{reins::guest{}, reins::cpu_threads{1}};
      CHECK(openmp.team() == 1);
      on_new_thread([&] { CHECK(openmp.team() == 1); });
      CHECK(others_share(work) < 0.03);
      CHECK_THAT(line_of(limits.report(), vcomp::name, "threads").library,
                 containing("/vcomp140.dll"));
    }
    CHECK(openmp.team() == stock);
  });
}

TEST_CASE("GNU's and Microsoft's OpenMP both obey, and the conflict is reported") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded first(gnu::path);
    const vcomp second;
    const reins::limits limits{reins::cpu_threads{1}};
    CHECK(first.region() == 1);
    CHECK(second.team() == 1);
    CHECK_THAT(line_of(limits.report(), "OpenMP", "conflict").actual,
               containing(gnu::name) && containing(vcomp::name));
  });
}

TEST_CASE("MinGW's OpenMP never spins, and the report says which waits that meets") {
  if (!have<gnu>()) return;
  isolated({"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=active"}, [] {
    const loaded openmp(gnu::path);
    CHECK_FALSE(spins_through([&] { openmp.region(); }, 20ms));
    CHECK(reins::limits{reins::sleep_wait{}}.report().all_held());
    CHECK(reins::limits{reins::adaptive_wait{}}.report().all_held());
    CHECK_FALSE(reins::limits{reins::spin_wait{}}.report().all_held());
  });
}

TEST_CASE("relaunch is skipped and reported, and no remedy offers it") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded openmp(gnu::path);
    CHECK_THAT(reins::limits{reins::cpu_threads{1}}.report().text(), !containing("relaunch"));
    const reins::limits limits{reins::relaunch{main_argv}, reins::cpu_threads{1}};
    const reins::report_line line = line_of(limits.report(), "relaunch", "");
    CHECK_THAT(line.actual, containing("skipped"));
    CHECK_FALSE(line.permanent);
    CHECK(openmp.region() == 1);
  });
}

TEST_CASE("a runtime is found by its exports, in a DLL of any name and folder") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const scratch_folder folder;
    const std::string copy = folder.path() + "/m\xC3\xBCller \xE6\x97\xA5-1a2b.dll";
    must_work(CopyFileW(to_utf16(gnu::path).c_str(), to_utf16(copy).c_str(), TRUE) != 0, "copying");
    void* const library = open_library(copy.c_str());
    const auto is_loaded = [&] {
      return GetModuleHandleW(to_utf16(copy.substr(copy.rfind('/') + 1)).c_str()) != nullptr;
    };
    {
      reins::limits limits{reins::cpu_threads{1}};
      CHECK(line_of(limits.report(), gnu::name, "threads").library == copy);
      close_library(library);
      CHECK(is_loaded());  // Until it has been restored.
      limits.refresh();
    }
    CHECK_FALSE(is_loaded());
  });
}
