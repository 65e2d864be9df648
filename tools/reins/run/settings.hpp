// The variables and affinity that the program inherits, for --dry-run.
#pragma once

#include <map>
#include <optional>
#include <reins/core/report.hpp>
#include <reins/detail/os/affinity.hpp>
#include <string>
#include <vector>

namespace cli {

struct process_settings {
  std::map<std::string, std::string> variables{};
  std::optional<reins::detail::cpu_set> cpus{};

  [[nodiscard]] static process_settings current();
};

struct settings_change {
  std::map<std::string, std::string> set{};
  std::vector<std::string> unset{};
  std::optional<reins::detail::cpu_set> cpus{};  ///< No value if unchanged.
};

[[nodiscard]] settings_change difference(const process_settings& before,
                                         const process_settings& after);

[[nodiscard]] std::string as_json(const settings_change& change, const reins::report& report);

}  // namespace cli
