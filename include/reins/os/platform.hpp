// Which system this is.
#pragma once

#include "../core/config.hpp"

#ifndef __linux__
#error "reins supports only Linux so far"
#endif
