// What the program asks of the system, beyond the library. linux/ and windows/ each define it.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

/// Readies the process and its streams. Returns the words after the program's name, which on
/// Windows are in UTF-8. Call it first, with the arguments of `main`.
[[nodiscard]] std::vector<std::string> start_up(int argc, char** argv);

/// Leaves the terminal as it was found, and runs no exit handler.
[[noreturn]] void end_with(int status);

/// Null, with errno set, if it cannot be opened.
[[nodiscard]] std::FILE* open_to_read(const std::string& path);

/// Whether standard output is a terminal. Windows' console is then told to obey escape sequences.
[[nodiscard]] bool output_is_terminal();

/// The cells that a terminal gives one character beyond ASCII: 2 where that is not known, which is
/// the safe side.
[[nodiscard]] std::size_t cells_of(std::string_view character);

}  // namespace cli
