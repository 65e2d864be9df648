// The frame that every exported NVML function runs in, and device handles.
#pragma once

#include <nvml.h>

#include <string>

#include "stand_in/common/process.hpp"

namespace stand_in::nvml {

nvmlDevice_t handle_of(unit);

/// Refuses a handle that is invalid, or whose GPU is lost or forbidden.
unit unit_of(const machine&, nvmlDevice_t);

/// As unit_of(), for calls that do not take a MIG instance's handle.
const gpu& whole_gpu(const machine&, nvmlDevice_t);

inline void require_argument(bool condition) { require(condition, NVML_ERROR_INVALID_ARGUMENT); }

template <class Value>
Value& out(Value* pointer) {
  if (pointer == nullptr) throw refusal{NVML_ERROR_INVALID_ARGUMENT};
  return *pointer;
}

inline void copy_text(const std::string& text, char* buffer, unsigned size) {
  require_argument(buffer != nullptr);
  require(text.size() < size, NVML_ERROR_INSUFFICIENT_SIZE);
  buffer[text.copy(buffer, text.size())] = '\0';
}

/// Counts the call, injects failures and turns refusals into codes. `body` takes the machine.
template <class Body>
nvmlReturn_t counted(const char* name, const Body& body) {
  static symbol& self = find_symbol(name);  // Each caller's lambda has a type of its own.
  if (const int injected = self.arrive()) return static_cast<nvmlReturn_t>(injected);
  try {
    body(*current_machine());
    return NVML_SUCCESS;
  } catch (const refusal& error) {
    return static_cast<nvmlReturn_t>(error.code);
  }
}

/// As counted(), for a call that needs nvmlInit.
template <class Body>
nvmlReturn_t entry(const char* name, const Body& body) {
  return counted(name, [&](const machine& host) {
    require(nvml_initialisations() > 0, NVML_ERROR_UNINITIALIZED);
    body(host);
  });
}

}  // namespace stand_in::nvml
