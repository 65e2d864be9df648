// One setting: what was asked, what was read back, how far it reaches, and the remedy.
#pragma once

#include <string>

#include "config.hpp"

REINS_NAMESPACE_BEGIN

enum class outcome {
  held,
  fell_short,
  note,  ///< Information; no limit is claimed.
};

/// Which threads and processes a setting applies to.
enum class reach {
  none,
  this_thread,
  new_threads,  ///< This thread, and every thread that has not used the runtime yet.
  process,
  children,  ///< Child processes, and libraries that are loaded later.
  process_and_children,
};

/// One setting in a report.
struct report_line {
  std::string subject{};  ///< What the setting belongs to: "GNU OpenMP".
  std::string setting{};  ///< Its name: "threads".
  std::string asked{};
  std::string actual{};  ///< As read back.
  reins::reach reach = reins::reach::none;
  reins::outcome outcome = reins::outcome::note;  ///< The default claims no limit.
  std::string remedy{};
  std::string library{};   ///< The subject's shared library, if it is one.
  bool permanent = false;  ///< The destructor of `limits` cannot undo it.
};

REINS_NAMESPACE_END
