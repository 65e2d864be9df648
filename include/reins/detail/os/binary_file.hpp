// A large file of which a few scattered bytes are wanted.
#pragma once

#include "posix/binary_file.hpp"
#include "windows/binary_file.hpp"
