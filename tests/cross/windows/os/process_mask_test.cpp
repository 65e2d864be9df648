// On Windows a new thread or child takes the process's mask, not that of the thread that starts it.
#include "support/system/windows.hpp"

#include <vector>

#include <reins/reins.hpp>

#include "support/observe.hpp"

using namespace support;

namespace {

DWORD_PTR mask_of_process() {
  DWORD_PTR own = 0;
  DWORD_PTR machine = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &machine);
  return own;
}

}  // namespace

TEST_CASE("a process that is bound to one CPU has a budget of 1, and a cap stays on that CPU") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    const int last = own_cpus().back();
    SetProcessAffinityMask(GetCurrentProcess(), DWORD_PTR{1} << last);
    CHECK(reins::available_cpus().binding.name == "affinity " + std::to_string(last));
    {
      const reins::limits limits{reins::cpu_threads{8}, reins::hard_cap{}, reins::strict{}};
      CHECK(limits.threads() == 1);
      on_new_thread([&] { CHECK(own_cpus() == std::vector{last}); });
    }
    CHECK(mask_of_process() == DWORD_PTR{1} << last);
  });
}

TEST_CASE("a hard cap narrows the process's mask, and gives it back") {
  if (!have_two_cpus()) return;
  isolated({}, [] {
    const DWORD_PTR before = mask_of_process();
    {
      const reins::limits limits{reins::cpu_threads{1}, reins::hard_cap{}, reins::strict{}};
      CHECK(mask_of_process() == DWORD_PTR{1} << own_cpus().at(0));
    }
    CHECK(mask_of_process() == before);
  });
}
