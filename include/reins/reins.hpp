// All of reins. Including it starts nothing and prints nothing.
#pragma once

#include "cpu.hpp"
#include "gpu.hpp"
#include "limits.hpp"
#include "memory.hpp"
#include "share.hpp"
#include "versions.hpp"
