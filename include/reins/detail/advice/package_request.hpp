// Parses what advise() is asked for.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../core/error.hpp"
#include "../rules/known_build.hpp"
#include "../tables/frameworks.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// A framework, and perhaps a release and a CUDA: "torch", "torch==2.6", "torch 2.6.0+cu124",
/// "paddle=1.6.3.post97".
struct package_request {
  /// Throws invalid_request if the framework is unknown or the version cannot be read.
  explicit package_request(std::string_view text) {
    text = trim_value(text);
    const std::size_t extra_end = text.find(']');
    const std::size_t cut =
        text.find_first_of("=<>~!@0123456789", extra_end == std::string_view::npos ? 0 : extra_end);
    kind = &require_framework(text.substr(0, cut));
    if (cut == std::string_view::npos) return;
    const std::string pin = lower(trim(text.substr(cut), "=@ \t"));
    number = version(pin);
    if (!number ||
        pin.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz.+*") != std::string::npos) {
      throw invalid_request("cannot read the version in " + quote(text) + ": write " + kind->name +
                            " alone, or pin one release, as in " + kind->name +
                            "==" + kind->releases.newest().release.text());
    }
    const known_build named(build_facts{kind->name, pin});
    if (!named.cuda_from_table) cuda = named.cuda;
    cpu_only = named.cpu_only;
  }

  [[nodiscard]] bool covers(const release_row& row) const {
    return (!number || number.matches(row.release)) && (!cuda || cuda.matches(row.cuda));
  }

  [[nodiscard]] std::string text() const {
    return kind->title + (number ? ' ' + number.text() : "") +
           (cuda ? " for CUDA " + cuda.text() : "");
  }

  const framework* kind = nullptr;
  version number;  ///< Unknown means any release.
  version cuda;    ///< Unknown means any CUDA.
  bool cpu_only = false;
};

}  // namespace detail
REINS_NAMESPACE_END
