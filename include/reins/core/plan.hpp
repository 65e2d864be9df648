// Everything that the policies of one `limits` ask for, gathered before anything is applied.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../detail/core/driver_guard.hpp"
#include "../detail/core/sharing.hpp"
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
  bool relaunch = false;
  bool hard_cap = false;
  bool guest = false;
  bool strict = false;
  detail::driver_guard driver_guard;  ///< Not public.
  detail::sharing sharing;            ///< Not public.

  /// Says that `request` decides `topic`. Throws invalid_request if a different one does already.
  void claim(const std::string& topic, const std::string& request) {
    for (std::size_t i = 0; i < topics_.size(); ++i) {
      if (topics_[i] == topic && requests_[i] != request) throw clash(requests_[i], request, topic);
    }
    topics_.push_back(topic);
    requests_.push_back(request);
  }

 private:
  static invalid_request clash(const std::string& one, const std::string& other,
                               const std::string& topic) {
    return invalid_request(one + " and " + other + " both decide " + topic + ": keep one");
  }

  std::vector<std::string> topics_;
  std::vector<std::string> requests_;  ///< For each of topics_.
};

REINS_NAMESPACE_END
