// Starting threads, and thread-local pointers.
#pragma once

#include "posix/native_thread.hpp"
#include "windows/native_thread.hpp"
