#include "stand_in/control.hpp"

#include "stand_in/driver/driver.hpp"

void stand_in_set(const char* settings) { stand_in::apply_settings(settings); }

long stand_in_calls(const char* symbol) { return stand_in::find_symbol(symbol).calls; }

long stand_in_live_objects() {
  long count = stand_in::nvml_initialisations();
  if (stand_in::forked) return count;
  stand_in::driver& d = stand_in::the_driver();
  const std::scoped_lock lock(d.mutex);
  for (const auto& [handle, each] : d.contexts) {
    count += each.primary ? each.retains : static_cast<long>(each.active);
  }
  return count + static_cast<long>(d.allocations.size() + d.modules.size() + d.streams.size() +
                                   d.events.size() + d.graphs.size());
}

void stand_in_fault(int code) {
  stand_in::driver& d = stand_in::the_driver();
  const std::scoped_lock lock(d.mutex);
  try {
    d.schedule.catch_up();
    stand_in::context& owner = d.current();
    owner.fault = static_cast<CUresult>(code);
    d.interrupt(owner);
  } catch (const stand_in::refusal&) {
    stand_in::misuse("no active context on this thread", __func__);
  }
}

int stand_in_present() { return 1; }
