// Reads small files and lists folders. Paths are UTF-8, and returned paths use forward slashes.
#pragma once

#include "file_contents.hpp"
#include "posix/file.hpp"
#include "windows/file.hpp"
