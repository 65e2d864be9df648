// Reads small pieces from anywhere in a large file.
#pragma once

#include "posix/binary_file.hpp"
#include "windows/binary_file.hpp"
