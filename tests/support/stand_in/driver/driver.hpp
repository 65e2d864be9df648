// The driver's state, and the frame that every exported function runs in.
#pragma once

#include <cuda.h>

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <type_traits>

#include "stand_in/common/process.hpp"
#include "stand_in/driver/timeline.hpp"
#include "stand_in/ptx/program.hpp"

namespace stand_in {

struct event {
  context* owner = nullptr;
  unsigned flags = 0;
  std::optional<mark> recorded;
  std::shared_ptr<instant> time;
  std::shared_ptr<capture> captured_in;
};

struct loaded_module {
  context* owner = nullptr;
  std::map<std::string, CUfunction> functions;
};

struct function {
  context* owner = nullptr;
  std::shared_ptr<const ptx::kernel> code;
};

enum class memory_kind { device, pinned, managed };

struct allocation {
  context* owner = nullptr;
  memory_kind kind = memory_kind::device;
  CUdeviceptr address = 0;
  std::size_t size = 0;
  unsigned long long id = 0;
  /// The contents. For device memory they are elsewhere than `address`, which no host can read.
  std::shared_ptr<unsigned char> bytes;
  std::shared_ptr<unsigned char> addresses;
};

/// For CUDA's addresses and handles, which are numbers.
template <class Pointer>
Pointer to_pointer(std::uint64_t number) {
  return reinterpret_cast<Pointer>(number);  // NOLINT(performance-no-int-to-ptr)
}

inline CUdeviceptr to_address(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// Methods need the lock, and throw a refusal where a call must fail.
struct driver {
  std::mutex mutex;
  std::optional<CUresult> initialised;  // what the first cuInit gave
  std::vector<unit> devices;
  std::vector<context*> primaries;
  std::map<CUcontext, context> contexts;  // Destroyed ones stay, inactive.
  std::map<CUstream, std::shared_ptr<stream>> streams;
  std::map<CUevent, event> events;
  std::map<CUmodule, loaded_module> modules;
  std::map<CUfunction, function> functions;
  std::set<CUgraph> graphs;
  std::map<CUdeviceptr, allocation> allocations;
  std::vector<std::shared_ptr<capture>> captures;
  timeline schedule;
  std::uint64_t serial = 0;
  std::atomic<std::uint64_t> interruptions{0};
  std::condition_variable interrupted;

  /// No handle is used twice, so a stale one is always caught.
  template <class Handle>
  Handle new_handle() {
    return to_pointer<Handle>(0x10000 + 16 * ++serial);
  }

  [[nodiscard]] unit device(CUdevice) const;

  context& new_context(CUdevice);
  /// The thread's current context, which must be active. It may have a fault.
  context& current();
  /// As current(), and without a fault.
  context& healthy();
  /// Drops the context's work and wakes all waiters.
  void interrupt(const context&);

  std::shared_ptr<stream> find_stream(CUstream);
  /// Adds work to a stream or to its capture, in which case it never runs.
  void submit(const std::shared_ptr<stream>&, work, std::vector<mark> after = {});
  /// Waits without the lock, in the manner of `flags`. Then the owner must still be healthy.
  void wait(const context& owner, const std::vector<mark>&, unsigned flags);
  /// Waits for all of a context's work.
  void drain(context&);
  /// As drain(), and an error if one of its streams is capturing.
  void synchronize(context&);
  /// For the calls that a capture in progress forbids.
  void forbid_during_capture();
  void end_capture(stream&);

  /// The allocation that holds `address`, or null.
  [[nodiscard]] const allocation* allocation_at(CUdeviceptr address) const;
  void free_allocations(const context&);
};

driver& the_driver();

/// Set in a child that was forked after cuInit.
extern std::atomic<bool> forked;

/// The devices that CUDA shows, in its order. Either variable may be null.
std::vector<unit> enumerate(const machine&, const char* visible_devices, const char* device_order);

inline void require_healthy(const context& owner) {
  require(owner.active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  require(owner.fault == CUDA_SUCCESS, owner.fault);
}

inline void require_value(bool condition) { require(condition, CUDA_ERROR_INVALID_VALUE); }

template <class Value>
Value& out(Value* pointer) {
  if (pointer == nullptr) throw refusal{CUDA_ERROR_INVALID_VALUE};
  return *pointer;
}

template <class Map>
auto& lookup(Map& objects, const typename Map::key_type& handle,
             CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
  const auto found = objects.find(handle);
  require(found != objects.end(), otherwise);
  return found->second;
}

/// Counts the call, injects failures and turns refusals into codes. `body` returns a CUresult.
template <class Body>
CUresult counted(const char* name, const Body& body) {
  static symbol& self = find_symbol(name);  // Each caller's lambda has a type of its own.
  if (const int injected = self.arrive()) return static_cast<CUresult>(injected);
  try {
    return body();
  } catch (const refusal& error) {
    return static_cast<CUresult>(error.code);
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
}

/// As counted(), for a call that needs cuInit. `body` takes the driver, locked and up to date, and
/// returns a CUresult or nothing.
template <class Body>
CUresult entry(const char* name, const Body& body) {
  return counted(name, [&] {
    if (forked) return CUDA_ERROR_NOT_INITIALIZED;
    driver& state = the_driver();
    const std::scoped_lock lock(state.mutex);
    if (state.initialised != CUDA_SUCCESS) return CUDA_ERROR_NOT_INITIALIZED;
    state.schedule.catch_up();
    if constexpr (std::is_void_v<decltype(body(state))>) {
      body(state);
      return CUDA_SUCCESS;
    } else {
      return body(state);
    }
  });
}

}  // namespace stand_in
