// Starting threads, and values that each thread has of its own.
#pragma once

#include "posix/native_thread.hpp"
#include "windows/native_thread.hpp"
