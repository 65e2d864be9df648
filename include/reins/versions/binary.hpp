// Reads what another program or library was built with, without running or loading it.
#pragma once

#include <string>
#include <vector>

#include "../core/error.hpp"
#include "../detail/binary/build_reader.hpp"
#include "../detail/binary/load_order.hpp"
#include "../detail/os/platform.hpp"
#include "snapshot.hpp"

REINS_NAMESPACE_BEGIN

/// The build of the program or library at `path`, read from its file and from the libraries that it
/// links. The name is "libtorch" if it links LibTorch, and otherwise the file's name. A version may
/// have only its major number. On Windows, only the GPU code in the file itself is read.
///
/// Throws invalid_request if the file cannot be read, or is not a 64-bit ELF file (on Windows, a
/// program or DLL).
[[nodiscard]] inline build_facts read_binary(const std::string& path) {
  detail::require_binary(path);
  if constexpr (detail::on_windows) {
    return detail::read_pe_build(path);
  } else {
    return detail::read_elf_build(detail::load_order(path).objects());
  }
}

/// NVIDIA's libraries that the loader would pick for the file at `path`, under this process's
/// environment. It leaves out the driver's libraries, and those that the program opens with dlopen.
///
/// Throws invalid_request as read_binary does, and on any system but Linux.
[[nodiscard]] inline std::vector<library_facts> read_libraries(const std::string& path) {
  if (!detail::on_linux) throw invalid_request("only Linux's loader can be followed");
  detail::require_binary(path);
  return detail::nvidia_libraries_in(detail::load_order(path).objects());
}

REINS_NAMESPACE_END
