// Which GPUs a value of CUDA_VISIBLE_DEVICES shows.
#pragma once

#include <optional>
#include <string>

#include "../detail/mask/mask_reader.hpp"
#include "info.hpp"

REINS_NAMESPACE_BEGIN

/// What CUDA shows on the machine `list` with CUDA_VISIBLE_DEVICES set to `mask`, or with no value
/// unset. It reads nothing else.
[[nodiscard]] inline gpu_view read_gpu_mask(const std::optional<std::string>& mask,
                                            const gpu_list& list) {
  detail::mask_reader reader(list);
  return mask ? reader.read(*mask) : reader.read_unset();
}

REINS_NAMESPACE_END
