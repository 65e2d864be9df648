// Versions: why a GPU will not work, and which package to install.
#pragma once

#include "versions/advise.hpp"
#include "versions/binary.hpp"
#include "versions/diagnose.hpp"
#include "versions/probe.hpp"
#include "versions/require_compatible.hpp"
