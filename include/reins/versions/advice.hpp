// The answer of advise().
#pragma once

#include <optional>
#include <string>

#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN

struct advice {
  std::string requirement{};  ///< Such as "torch==2.6.0+cu124". Empty if nothing fits.
  std::string command{};      ///< Installs the package. It holds no text from the snapshot.
  std::string reason{};       ///< Why this package, or what to upgrade if nothing fits.
  std::optional<build_facts> build{};  ///< The package's build, as diagnose() takes it.

  [[nodiscard]] bool found() const { return !requirement.empty(); }
};

REINS_NAMESPACE_END
