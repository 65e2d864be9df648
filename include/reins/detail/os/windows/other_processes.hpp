// Facts about other processes, and identifiers that processes on one machine agree on.
#pragma once

#include "../platform.hpp"

#if REINS_OS_WINDOWS

#include <cstdint>
#include <string>
#include <vector>

#include "../process.hpp"
#include "api.hpp"
#include "threads.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A process keeps its parent's id after the parent ends, and the id may have been reused. So the
/// list stops at a "parent" that is younger than its child.
inline std::vector<int> ancestors() {
  using namespace win32;
  constexpr dword of_processes = 2;  // TH32CS_SNAPPROCESS
  const owned_handle all(api().take_snapshot(of_processes, 0));
  const auto parent_of = [&all](int id) {
    process_entry entry{};
    for (auto step = api().first_process;; step = api().next_process) {
      entry.size = sizeof entry;
      if (!all || step(all.get(), &entry) == 0) return 0;
      if (entry.id == static_cast<dword>(id)) return static_cast<int>(entry.parent);
    }
  };
  const auto created = [](int id) {
    const owned_handle process = open_process(id);
    const auto found = times::read(api().process_times, process.get());
    return process && found ? found->created.ticks() : ~std::uint64_t{0};
  };
  constexpr std::size_t deepest = 256;
  std::vector<int> ids;
  for (int child = process_id(); ids.size() < deepest; child = ids.back()) {
    const int parent = parent_of(child);
    if (parent == 0 || created(parent) > created(child)) break;
    ids.push_back(parent);
  }
  return ids;
}

/// Windows does not identify a process's job object, so all jobs with a CPU rate count as one.
inline std::string quota_identity(const std::string& /*folder*/) { return "job"; }

/// The host's name, in ASCII and without blanks.
inline std::string machine_identity() {
  std::string name = host_name();
  for (char& c : name) {
    if (c <= ' ' || c > '~') c = '_';
  }
  return name;
}

}  // namespace detail
REINS_NAMESPACE_END

#endif
