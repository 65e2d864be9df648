// System calls that the library does not wrap. linux/ and windows/ each implement them.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// Prepares the process and its streams, and returns the arguments after the program's name, in
/// UTF-8 on Windows. Call it first in `main`.
[[nodiscard]] std::vector<std::string> start_up(int argc, char** argv);

/// Restores the terminal, and exits without running exit handlers.
[[noreturn]] void exit_now(int status);

/// Returns null and sets errno on failure.
[[nodiscard]] std::FILE* open_to_read(const std::string& path);

/// Whether standard output is a terminal. On Windows this also enables escape sequences.
[[nodiscard]] bool output_is_terminal();

/// The width of a non-ASCII character in terminal cells, or 2 if that is unknown.
[[nodiscard]] std::size_t cells_of(std::string_view character);

}  // namespace cli
