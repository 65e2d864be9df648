// Leases between two real processes.
#include "support/system/windows.hpp"

#include <cstdlib>
#include <filesystem>
#include <future>
#include <string>

#include <reins/reins.hpp>

#include "support/observe.hpp"
#include "support/observe_pool.hpp"
#include "support/scratch_folder.hpp"

using namespace support;

TEST_CASE("two processes divide the CPUs, and TerminateProcess frees a lease") {
  if (!have_two_cpus()) return;
  const std::vector<int> all = own_cpus();
  set_own_cpus({all[0], all[1]});
  if (is_isolated()) {
    const reins::limits limits{reins::fair_share{}, reins::cpu_threads{2}};
    Sleep(INFINITE);
  }
  const scratch_folder folder;
  set_variable("REINS_SHARE_DIR", folder.path());
  auto rival = std::async(std::launch::async, [] { return ending_of({}, [] {}); });
  REQUIRE(eventually([] { return reins::list_leases().leases.size() == 1; }));
  const int holder = reins::list_leases().leases[0].pid;
  {
    reins::limits limits{reins::fair_share{}, reins::cpu_threads{2}};
    CHECK(limits.threads() == 1);
    const char* const given_out = std::getenv("OMP_NUM_THREADS");
    CHECK(reins::list_leases().leases.size() == 2);

    HANDLE process = OpenProcess(PROCESS_TERMINATE, FALSE, static_cast<DWORD>(holder));
    CHECK(TerminateProcess(process, 77) != 0);
    CloseHandle(process);
    CHECK(rival.get().value().status == 77);
    CHECK(eventually([&] { return limits.rebalance() == 2; }));
    CHECK(reins::detail::get_variable("OMP_NUM_THREADS") == "2");
    CHECK(std::getenv("OMP_NUM_THREADS") == given_out);
    CHECK(std::string(given_out) == "1");
    CHECK(reins::list_leases().leases.at(0).pid == support::process_id());
  }
  CHECK(std::filesystem::is_empty(std::filesystem::u8path(folder.path())));
  set_variable("REINS_SHARE_DIR", std::nullopt);
  set_own_cpus(all);
}
