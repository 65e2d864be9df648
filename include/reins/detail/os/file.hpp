// Small files and folders. Paths are UTF-8, and those that os/ returns have forward slashes.
#pragma once

#include "file_contents.hpp"
#include "posix/file.hpp"
#include "windows/file.hpp"
