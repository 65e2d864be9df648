// Calls virtual functions by their vtable index, for a class whose header cannot be included. This
// follows the Itanium C++ ABI, which GCC and Clang use.
#pragma once

#include "platform.hpp"

#include <cstddef>
#include <cstring>

REINS_NAMESPACE_BEGIN
namespace detail {

/// The vtable index of the first virtual function that a class derived from `Base` adds.
template <class Base>
std::size_t first_slot_after() {
  struct derived : Base {
    virtual void added() = 0;
  };
  // A pointer to a virtual member starts with its vtable offset, plus 1 on some processors.
  const auto member = &derived::added;
  std::size_t offset = 0;
  std::memcpy(&offset, &member, sizeof offset);
  return offset / sizeof(void*);
}

/// `symbol` is the address of a class's "_ZTV" symbol, where two words precede the functions.
inline const void* function_in_table(const void* symbol, std::size_t slot) {
  return static_cast<const void* const*>(symbol)[2 + slot];
}

/// The types must be exactly those of the function in `slot`.
template <class Result, class... Parameters>
Result call_virtual(void* object, std::size_t slot, Parameters... arguments) {
  using function = Result(void*, Parameters...);
  function* const* table = nullptr;
  std::memcpy(static_cast<void*>(&table), object, sizeof table);
  return table[slot](object, arguments...);
}

}  // namespace detail
REINS_NAMESPACE_END
