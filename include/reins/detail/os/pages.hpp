// Reserving address space, and committing and decommitting its pages.
#pragma once

#include "posix/pages.hpp"
#include "windows/pages.hpp"
