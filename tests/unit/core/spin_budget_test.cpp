#include <chrono>

#include <reins/core/wait.hpp>
#include <reins/detail/cpu/polling.hpp>

#include "support/catch.hpp"

using namespace std::chrono_literals;

TEST_CASE("an adaptive wait spins only as long as that has been paying off") {
  const reins::wait_setting wait = reins::adaptive_wait{400us}.setting();
  reins::detail::spin_budget budget;
  CHECK(budget.next(wait) == 400us);
  budget.record(wait, 5ms);
  CHECK(budget.next(wait) == 200us);
  for (int i = 0; i < 100; ++i) budget.record(wait, 5ms);
  CHECK(budget.next(wait) == 50us);
  CHECK(budget.next(reins::adaptive_wait{10us}.setting()) == 10us);
  CHECK(budget.next(reins::sleep_wait::setting()) == 0us);
  budget.record(wait, 300us);
  CHECK(budget.next(wait) == 400us);
}
