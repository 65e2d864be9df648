// Finds the threading runtimes among the loaded libraries, by symbol.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../os/environment.hpp"
#include "../os/libraries.hpp"
#include "runtime.hpp"
#include "runtimes/aten.hpp"
#include "runtimes/blis.hpp"
#include "runtimes/flexiblas.hpp"
#include "runtimes/gnu_openmp.hpp"
#include "runtimes/kmp_openmp.hpp"
#include "runtimes/mkl.hpp"
#include "runtimes/openblas.hpp"
#include "runtimes/opencv.hpp"
#include "runtimes/tbb.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

using runtime_binder = std::unique_ptr<runtime>(const library&);

/// In the order in which they are set. A runtime comes before those whose count its setter changes.
inline constexpr runtime_binder* runtime_table[] = {
    &aten::bind, &opencv::bind, &flexiblas::bind,  &openblas::bind,   &blis::bind,
    &mkl::bind,  &tbb::bind,    &gnu_openmp::bind, &kmp_openmp::bind,
};

/// The environments that a runtime may have read when it was loaded.
using load_environments = std::vector<environment>;

/// Nothing tells whether a library came with the program or after a setenv, so both are kept.
inline load_environments environments_so_far() {
  return {environment::initial(), environment::current()};
}

struct found_runtime {
  std::shared_ptr<detail::runtime> runtime;
  std::size_t row;  ///< In runtime_table.
  std::shared_ptr<const load_environments> at_load;
  /// Calling it would start it, and LLVM's and Intel's runtimes abort when a second copy starts.
  bool must_not_start = false;

  /// The most threads that a thread beyond reach starts with.
  [[nodiscard]] std::optional<int> threads_elsewhere() const {
    std::optional<int> most;
    for (const environment& variables : *at_load) {
      const std::optional<int> count = runtime->threads_elsewhere(variables);
      if (count > most) most = count;
    }
    return most;
  }
};

/// In the table's order.
inline std::vector<found_runtime> find_runtimes(const std::vector<library>& libraries,
                                                load_environments at_load) {
  const auto shared = std::make_shared<const load_environments>(std::move(at_load));
  std::vector<found_runtime> found;
  std::size_t row = 0;
  int kmp_copies = 0;
  for (runtime_binder* const bind : runtime_table) {
    for (const library& each : libraries) {
      std::shared_ptr<runtime> bound = bind(each);
      if (!bound) continue;
      kmp_copies += bind == &kmp_openmp::bind ? 1 : 0;
      found.push_back({std::move(bound), row, shared});
    }
    ++row;
  }
  if (kmp_copies > 1 && !parse_switch(shared->back()["KMP_DUPLICATE_LIB_OK"]).value_or(false)) {
    for (found_runtime& each : found) {
      const openmp_runtime* const openmp = each.runtime->as_openmp();
      each.must_not_start = openmp != nullptr && !openmp->started();
    }
  }
  return found;
}

/// The OpenMP runtimes alone, in the loader's order.
inline std::vector<std::shared_ptr<const openmp_runtime>> find_openmp_runtimes() {
  std::vector<std::shared_ptr<const openmp_runtime>> found;
  for (const library& each : library::loaded()) {
    if (!openmp_runtime::is_in(each)) continue;
    std::shared_ptr<runtime> bound = kmp_openmp::bind(each);
    if (!bound) bound = gnu_openmp::bind(each);
    found.emplace_back(bound, bound->as_openmp());
  }
  return found;
}

}  // namespace detail
REINS_NAMESPACE_END
