// FlexiBLAS, which hands the count to whichever BLAS it has loaded.
#pragma once

#include "runtime.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

class flexiblas final : public runtime {
 public:
  explicit flexiblas(const library& home) : runtime("FlexiBLAS", home) {}

  static constexpr const char* marker = "flexiblas_get_num_threads";

  /// A back end with no count, or none set, answers less than 1.
  [[nodiscard]] int threads() const override {
    const int count = get_();
    return count > 1 ? count : 1;
  }

  void set_threads(int count) override { set_(count); }

  /// The back end has a line of its own, which says whether it reaches further.
  [[nodiscard]] reach thread_reach() const override { return reach::this_thread; }

 private:
  int (*get_)() = need<int()>(marker);
  void (*set_)(int) = need<void(int)>("flexiblas_set_num_threads");
};

}  // namespace detail
REINS_NAMESPACE_END
