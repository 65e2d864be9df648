// Copies and fills.
#include <cstring>

#include "stand_in/driver/driver.hpp"

namespace stand_in {
namespace {

constexpr std::uint64_t bytes_per_nanosecond = 16;

/// Keeps an allocation's contents alive for as long as work refers to them.
struct place {
  std::shared_ptr<unsigned char> bytes;
  bool pageable = false;
  bool on_device = false;
};

enum class side { host, device, either };

place locate(driver& d, CUdeviceptr address, std::size_t size, side expected) {
  const allocation* const block = d.allocation_at(address);
  if (block == nullptr) {
    require_value(expected != side::device && address != 0);
    return {{std::shared_ptr<void>(), to_pointer<unsigned char*>(address)}, true, false};
  }
  const std::size_t offset = address - block->address;
  const bool on_device = block->kind == memory_kind::device;
  require_value(size <= block->size - offset && (expected != side::host || !on_device));
  return {{block->bytes, block->bytes.get() + offset}, false, on_device};
}

void submit_transfer(driver& d, const std::shared_ptr<stream>& queue, std::size_t size,
                     const std::function<void()>& effect) {
  d.submit(queue, [size, effect](instant) {
    return outcome{shortest_work + size / bytes_per_nanosecond, effect};
  });
}

struct end_point {
  CUdeviceptr address;
  side expected;
};

end_point host(const void* pointer) { return {to_address(pointer), side::host}; }
end_point device(CUdeviceptr address) { return {address, side::device}; }
end_point either(CUdeviceptr address) { return {address, side::either}; }

/// Returns whether the host's memory is involved.
bool copy_later(driver& d, end_point to, end_point from, std::size_t size, CUstream on) {
  const auto queue = d.find_stream(on);
  d.healthy();
  if (size == 0) return false;
  const place target = locate(d, to.address, size, to.expected);
  place source = locate(d, from.address, size, from.expected);
  if (source.pageable) {  // It is staged before the call returns. Pinned memory is read late.
    const unsigned char* const first = source.bytes.get();
    const auto staged = std::make_shared<std::vector<unsigned char>>(first, first + size);
    source.bytes = {staged, staged->data()};
  }
  submit_transfer(d, queue, size,
                  [=] { std::memmove(target.bytes.get(), source.bytes.get(), size); });
  return !target.on_device || !source.on_device;
}

/// A copy within device memory does not wait, even in its synchronous form.
void copy(driver& d, end_point to, end_point from, std::size_t size) {
  if (!copy_later(d, to, from, size, nullptr)) return;
  const context& owner = d.current();
  d.wait(owner, {end_of(owner.legacy)}, owner.flags);
}

/// Returns whether the host's memory is involved.
template <class Element>
bool fill_later(driver& d, CUdeviceptr address, Element value, std::size_t count, CUstream on) {
  const auto queue = d.find_stream(on);
  d.healthy();
  if (count == 0) return false;
  require_value(address % sizeof value == 0 && count <= SIZE_MAX / sizeof value);
  const place target = locate(d, address, count * sizeof value, side::device);
  submit_transfer(d, queue, count * sizeof value, [=] {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(target.bytes.get() + i * sizeof value, &value, sizeof value);
    }
  });
  return !target.on_device;
}

/// Only a fill of the host's memory waits.
template <class Element>
void fill(driver& d, CUdeviceptr address, Element value, std::size_t count) {
  if (!fill_later(d, address, value, count, nullptr)) return;
  const context& owner = d.current();
  d.wait(owner, {end_of(owner.legacy)}, owner.flags);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  return entry(__func__, [&](driver& d) { copy(d, either(to), either(from), size); });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t size) {
  return entry(__func__, [&](driver& d) { copy(d, device(to), host(from), size); });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t size) {
  return entry(__func__, [&](driver& d) { copy(d, host(to), device(from), size); });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
  return entry(__func__, [&](driver& d) { copy(d, device(to), device(from), size); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream on) {
  return entry(__func__, [&](driver& d) { copy_later(d, either(to), either(from), size, on); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t size, CUstream on) {
  return entry(__func__, [&](driver& d) { copy_later(d, device(to), host(from), size, on); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t size, CUstream on) {
  return entry(__func__, [&](driver& d) { copy_later(d, host(to), device(from), size, on); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream on) {
  return entry(__func__, [&](driver& d) { copy_later(d, device(to), device(from), size, on); });
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, std::size_t count) {
  return entry(__func__, [&](driver& d) { fill(d, to, value, count); });
}

CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, std::size_t count) {
  return entry(__func__, [&](driver& d) { fill(d, to, value, count); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream on) {
  return entry(__func__, [&](driver& d) { fill_later(d, to, value, count, on); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream on) {
  return entry(__func__, [&](driver& d) { fill_later(d, to, value, count, on); });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
