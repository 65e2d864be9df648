// The threads of this process, the CPU time that they have used, and sleeping.
#pragma once

#include "posix/threads.hpp"
#include "windows/threads.hpp"
