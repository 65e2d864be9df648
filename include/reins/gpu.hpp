// GPUs: listing and choosing them, starting CUDA, waiting, and proof that one is in use.
#pragma once

#include "core/wait.hpp"
#include "gpu/devices.hpp"
#include "gpu/driver.hpp"
#include "gpu/driver_guard.hpp"
#include "gpu/holding.hpp"
#include "gpu/locate.hpp"
#include "gpu/start.hpp"
#include "gpu/test_kernel.hpp"
#include "gpu/view.hpp"
#include "gpu/visible_gpus.hpp"
#include "gpu/waits.hpp"
