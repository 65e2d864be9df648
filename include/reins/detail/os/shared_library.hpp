// Libraries that are opened by name at run time.
#pragma once

#include "posix/shared_library.hpp"
#include "windows/shared_library.hpp"
