// Helpers for code that must clean up, whatever fails.
#pragma once

#include <utility>

#include "../../core/config.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// Calls a function when the scope ends, by return or by exception.
template <class Function>
class scope_exit {
 public:
  explicit scope_exit(Function function) : function_(std::move(function)) {}
  scope_exit(const scope_exit&) = delete;
  scope_exit& operator=(const scope_exit&) = delete;
  ~scope_exit() { function_(); }

 private:
  Function function_;
};

/// For destructors, which cannot report an error. The second try keeps a transient failure from
/// leaking the resource. A second failure is ignored.
template <class Call>
void try_twice(Call call) noexcept {
  for (int tries = 0; tries < 2; ++tries) {
    try {
      return call();
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

}  // namespace detail
REINS_NAMESPACE_END
