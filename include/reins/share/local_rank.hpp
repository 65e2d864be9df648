// A process's rank on its node.
#pragma once

#include <string>

#include "../core/config.hpp"

REINS_NAMESPACE_BEGIN

/// A process's place among those that a launcher started on this node.
struct local_rank {
  std::string launcher{};  ///< "torchrun", "Open MPI", "MVAPICH", "MPICH" or "Slurm".
  int index = 0;
  int count = 1;
};

REINS_NAMESPACE_END
