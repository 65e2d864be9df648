// All of reins. Including it starts nothing and prints nothing.
#pragma once

#include "core/config.hpp"
#include "core/error.hpp"
#include "core/modes.hpp"
#include "core/policy.hpp"
#include "core/report.hpp"
#include "core/wait.hpp"
#include "cpu/available.hpp"
#include "cpu/hard_cap.hpp"
#include "cpu/idle.hpp"
#include "cpu/meter.hpp"
#include "cpu/relaunch.hpp"
#include "cpu/threads.hpp"
#include "limits.hpp"
#include "os/environment.hpp"
