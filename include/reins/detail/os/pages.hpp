// A range of the host's addresses, and the pages behind parts of it.
#pragma once

#include "posix/pages.hpp"
#include "windows/pages.hpp"
