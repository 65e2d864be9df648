// The exceptions that reins throws. A failed system call is a std::system_error.
#pragma once

#include <stdexcept>
#include <string>

#include "config.hpp"

REINS_NAMESPACE_BEGIN

/// A value or a combination of policies that cannot be carried out. Nothing was applied.
class invalid_request : public std::invalid_argument {
 public:
  explicit invalid_request(const std::string& cause) : std::invalid_argument("reins: " + cause) {}
};

/// Under `strict`, a setting fell short. The message holds each shortfall and its remedy.
class limit_not_held : public std::runtime_error {
 public:
  explicit limit_not_held(const std::string& cause) : std::runtime_error("reins: " + cause) {}
};

REINS_NAMESPACE_END
