// FlexiBLAS, which forwards the thread count to the BLAS back end that it has loaded.
#pragma once

#include <algorithm>

#include "runtime.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class flexiblas final : public runtime {
 public:
  explicit flexiblas(const library& home) : runtime("FlexiBLAS", home) {}

  static constexpr const char* marker = "flexiblas_get_num_threads";

  /// The getter returns less than 1 if the back end has no count, or if none was set.
  [[nodiscard]] int threads() const override { return (std::max)(get_(), 1); }

  void set_threads(int count) override { set_(count); }

  /// The back end gets its own report line, which says whether the setting reaches further.
  [[nodiscard]] reach thread_reach() const override { return reach::this_thread; }

 private:
  int (*get_)() = require_symbol<int()>(marker);
  void (*set_)(int) = require_symbol<void(int)>("flexiblas_set_num_threads");
};

}  // namespace detail
REINS_NAMESPACE_END
