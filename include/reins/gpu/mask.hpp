// Which GPUs a value of CUDA_VISIBLE_DEVICES shows.
#pragma once

#include <optional>
#include <string>

#include "../detail/mask/mask_reader.hpp"
#include "info.hpp"

REINS_NAMESPACE_BEGIN

/// The GPUs that CUDA would show on a machine with `list`, if CUDA_VISIBLE_DEVICES were `mask`. No
/// value means that the variable is unset. A pure function.
[[nodiscard]] inline gpu_view read_gpu_mask(const std::optional<std::string>& mask,
                                            const gpu_list& list) {
  detail::mask_reader reader(list);
  return mask ? reader.read(*mask) : reader.read_unset();
}

REINS_NAMESPACE_END
