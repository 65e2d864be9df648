// Where tensors live.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "../../core/size.hpp"
#include "../../gpu/locate.hpp"

REINS_NAMESPACE_BEGIN
namespace libtorch {

/// Where a tensor's elements live, according to the driver and not to tensor.device(). A tensor
/// without data has no address to look up, so for it the answer is tensor.device(). Throws
/// invalid_request for a tensor that is undefined, or is on neither the CPU nor a CUDA device.
[[nodiscard]] inline memory_place locate(const at::Tensor& tensor) {
  if (!tensor.defined()) throw invalid_request("an undefined tensor lives nowhere");
  if (!tensor.is_cpu() && !tensor.is_cuda()) {
    throw invalid_request("cannot locate a tensor on the device " + tensor.device().str());
  }
  if (tensor.is_sparse()) return locate(tensor._values());
  if (tensor.is_sparse_csr()) return locate(tensor.values());
  if (const void* const data = tensor.has_storage() ? tensor.storage().data() : nullptr) {
    return reins::locate(data);
  }
  if (tensor.is_cpu()) return {};
  return {memory_kind::device, cuda_index{tensor.get_device()}};
}

/// How many bytes of `tensors`, such as a module's parameters(), live in each place:
/// "12.5 MiB in the memory of GPU 0, 4 KiB in host memory".
[[nodiscard]] inline std::string describe_places(const std::vector<at::Tensor>& tensors) {
  struct share {
    memory_place place;
    std::uint64_t bytes;
  };
  std::vector<share> shares;
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    const memory_place place = locate(tensor);
    auto found = std::find_if(shares.begin(), shares.end(),
                              [&](const share& each) { return each.place == place; });
    if (found == shares.end()) found = shares.insert(found, {place, 0});
    const at::Tensor stored = tensor.is_sparse()       ? tensor._values()
                              : tensor.is_sparse_csr() ? tensor.values()
                                                       : tensor;
    found->bytes += static_cast<std::uint64_t>(stored.numel() * stored.element_size());
  }
  std::vector<std::string> parts;
  parts.reserve(shares.size());
  for (const share& each : shares) {
    parts.push_back(size_text(each.bytes) + " in " + each.place.text());
  }
  return parts.empty() ? "no tensors" : detail::join(parts, ", ");
}

}  // namespace libtorch
REINS_NAMESPACE_END
