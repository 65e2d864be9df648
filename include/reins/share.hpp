// Sharing a machine: among independent jobs, and among the ranks of one job.
#pragma once

#include "share/fair_share.hpp"
#include "share/per_rank.hpp"
