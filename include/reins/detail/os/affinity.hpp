// Which CPUs a thread may run on.
#pragma once

#include "posix/affinity.hpp"
#include "windows/affinity.hpp"
