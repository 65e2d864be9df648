// Everything that the policies of one `limits` ask for, gathered before anything is applied.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "error.hpp"

REINS_NAMESPACE_BEGIN

enum class wait_mode { adaptive, spin, sleep };

/// A wait policy as a plain value, which each layer interprets.
struct wait_setting {
  wait_mode mode;
  /// How long a runtime that cannot adapt spins before it sleeps.
  std::chrono::microseconds spin;
};

class plan {
 public:
  std::optional<int> threads;  ///< The budget, already clamped to what is available.
  std::optional<wait_setting> wait;
  bool hard_cap = false;
  bool guest = false;
  bool strict = false;

  /// Says that `request` decides `topic`. Throws invalid_request if a different one does already.
  void claim(const std::string& topic, const std::string& request) {
    for (const auto& [earlier_topic, earlier] : claims_) {
      if (earlier_topic == topic && earlier != request) throw clash(earlier, request, topic);
    }
    claims_.emplace_back(topic, request);
  }

 private:
  static invalid_request clash(const std::string& one, const std::string& other,
                               const std::string& topic) {
    return invalid_request(one + " and " + other + " both decide " + topic + ": keep one");
  }

  std::vector<std::pair<std::string, std::string>> claims_;
};

REINS_NAMESPACE_END
