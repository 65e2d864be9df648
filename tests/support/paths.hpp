#pragma once

#include <string_view>

namespace support {

/// The path of a runtime from cmake/runtimes.cmake, such as "MKL", or of a plug-in from
/// support/plugins/. Empty if this build does not have it.
const char* path_of(std::string_view name) noexcept;

}  // namespace support
