// What the rules write to, and the advice on drivers that several of them give.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../versions/finding.hpp"
#include "known_build.hpp"
#include "known_machine.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct verdict {
  finding found;
  bool another_build_helps = false;  ///< The fix then gains the package to install.
};

class verdicts {
 public:
  /// A verdict that is there already, as for a second GPU of one model, is not added again.
  void add(const char* code, severity level, std::string message, std::string fix = {},
           bool another_build_helps = false) {
    for (const verdict& each : all) {
      if (each.found.code == code && each.found.message == message) return;
    }
    all.push_back({{code, level, std::move(message), std::move(fix)}, another_build_helps});
  }

  /// The first with that code, or null.
  [[nodiscard]] const finding* find(std::string_view code) const {
    for (const verdict& each : all) {
      if (each.found.code == code) return &each.found;
    }
    return nullptr;
  }

  [[nodiscard]] bool has(std::string_view code) const { return find(code) != nullptr; }

  /// The first of the gravest, or null if there are only notes.
  [[nodiscard]] const finding* worst() const {
    for (const severity level : {severity::error, severity::warning}) {
      for (const verdict& each : all) {
        if (each.found.severity == level) return &each.found;
      }
    }
    return nullptr;
  }

  std::vector<verdict> all;
  std::vector<std::string> unchecked;  ///< Each completes "not checked: ".
};

inline std::string unchecked_text(const verdicts& judged) {
  std::string text;
  for (const std::string& each : judged.unchecked) {
    if (!contains(text, each)) text.append(text.empty() ? "" : "; ").append(each);
  }
  return text;
}

/// How to get a driver of at least `needed`, which may be unknown, that every GPU can take. It
/// names none where there is none.
inline std::string driver_fix(const known_machine& machine, version needed) {
  if (machine.is_jetson())
    return "A Jetson's driver comes with JetPack: install a release with that CUDA.";
  // The last branch for the most families, and the first for CUDA 13.
  constexpr version usual(580);
  for (const known_gpu& gpu : machine.gpus) {
    const version first = machine.first_driver_for(gpu);
    if (first && (!needed || needed.is_before(first))) needed = first;
  }
  const known_gpu* const retiring = machine.first_to_retire();
  const version last = retiring != nullptr ? retiring->family.last_driver : version();
  const std::string family =
      retiring != nullptr ? std::string(retiring->family.name) + " GPUs" : "";
  if (needed.is_after(last)) {
    return "No one driver will do, since support for " + family + " ends with branch " +
           last.text() + '.';
  }
  std::string fix = "Install NVIDIA's driver";
  if (needed) fix += ' ' + needed.text() + " or later";
  if (last) fix += ", up to branch " + last.text() + ", the last for " + family;
  if (machine.facts.container.value_or(false)) fix += ", on the host";
  if (machine.windows) return fix + '.';
  const version branch = last ? last : needed.is_after(usual) ? needed.first(1) : usual;
  return fix + ". On Ubuntu: sudo apt install nvidia-driver-" + branch.text();
}

/// Only one command can end a text, so a driver_fix() that another follows loses its own.
inline std::string without_command(std::string_view fix) {
  return std::string(fix.substr(0, fix.find(" On Ubuntu: ")));
}

}  // namespace detail
REINS_NAMESPACE_END
