// Finds the threading runtimes among the loaded libraries, by symbol.
#pragma once

#include <array>  // std::size
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "../os/environment.hpp"
#include "../os/libraries.hpp"
#include "aten.hpp"
#include "blis.hpp"
#include "flexiblas.hpp"
#include "gnu_openmp.hpp"
#include "kmp_openmp.hpp"
#include "microsoft_openmp.hpp"
#include "mkl.hpp"
#include "openblas.hpp"
#include "opencv.hpp"
#include "runtime.hpp"
#include "tbb.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct runtime_kind {
  const char* marker;  ///< A symbol that each copy defines.
  /// Null where the library turns out to be something else.
  std::unique_ptr<runtime> (*bind)(const library& home, const char* marker);
};

inline std::unique_ptr<runtime> bind_openmp(const library& home, const char* /*marker*/) {
  if (home.defines("kmp_set_blocktime")) return make_runtime<kmp_openmp>(home);
  if (home.defines(microsoft_openmp::own_marker)) return make_runtime<microsoft_openmp>(home);
  return make_runtime<gnu_openmp>(home);
}

template <class Runtime>
std::unique_ptr<runtime> bind_always(const library& home, const char* /*marker*/) {
  return make_runtime<Runtime>(home);
}

/// In the order in which they are set: a runtime comes before those whose count its setter changes.
/// OpenMP is the last.
inline constexpr runtime_kind runtime_kinds[] = {
    {aten::marker.itanium, &bind_always<aten>},
    {aten::marker.microsoft, &bind_always<aten>},
    {opencv::marker.itanium, &bind_always<opencv>},
    {opencv::marker.microsoft, &bind_always<opencv>},
    {flexiblas::marker, &bind_always<flexiblas>},
    {"openblas_set_num_threads", &openblas::bind},
    {"openblas_set_num_threads64_", &openblas::bind},
    {"openblas_set_num_threads_64", &openblas::bind},
    {"scipy_openblas_set_num_threads", &openblas::bind},
    {"scipy_openblas_set_num_threads64_", &openblas::bind},
    {"scipy_openblas_set_num_threads_64", &openblas::bind},
    {blis::marker, &bind_always<blis>},
    {mkl::marker, &mkl::bind},
    {tbb::marker.itanium, &bind_always<tbb>},
    {tbb::marker.microsoft, &bind_always<tbb>},
    {openmp_runtime::marker, &bind_openmp},
};

/// The environments that a runtime may have read when it was loaded.
struct load_environments {
  environment earliest;
  environment latest;

  /// Nothing tells whether a library came with the program or after a setenv, so both are kept.
  static load_environments so_far() { return {environment::initial(), environment::current()}; }
};

struct found_runtime {
  std::unique_ptr<detail::runtime> runtime;
  std::size_t row;  ///< In runtime_kinds.
  load_environments at_load;
  bool is_openmp = false;
  /// Why it must not be called yet, or null.
  const char* must_not_start = nullptr;

  [[nodiscard]] const openmp_runtime* openmp() const {
    return is_openmp ? static_cast<const openmp_runtime*>(runtime.get()) : nullptr;
  }

  /// Whether `known`, which an earlier scan found in `known_row`, is the same copy.
  [[nodiscard]] bool is(const detail::runtime& known, std::size_t known_row) const {
    return row == known_row && runtime->home().same_as(known.home());
  }

  /// The most threads that a thread beyond reach starts with; 0 where all are within reach.
  [[nodiscard]] int threads_elsewhere() const {
    const int earliest = runtime->threads_elsewhere(at_load.earliest);
    const int latest = runtime->threads_elsewhere(at_load.latest);
    return earliest > latest ? earliest : latest;
  }
};

/// In the table's order, and within a row the loader's.
inline std::vector<found_runtime> find_runtimes(const load_environments& at_load,
                                                bool only_openmp = false) {
  constexpr std::size_t openmp_row = std::size(runtime_kinds) - 1;
  std::vector<found_runtime> found;
  int kmp_openmps = 0;
  for (std::size_t row = only_openmp ? openmp_row : 0; row <= openmp_row; ++row) {
    const runtime_kind& kind = runtime_kinds[row];
    for (const library& home : library::defining(kind.marker)) {
      found_runtime bound{kind.bind(home, kind.marker), row, at_load, row == openmp_row};
      if (!bound.runtime || !bound.runtime->complete()) continue;
      if (bound.openmp() != nullptr && bound.openmp()->known_threads()) ++kmp_openmps;
      found.push_back(std::move(bound));
    }
  }
  const bool openmps_clash =
      kmp_openmps > 1 && !parse_switch(at_load.latest["KMP_DUPLICATE_LIB_OK"]).value_or(false);
  for (found_runtime& each : found) {
    if (each.runtime->started()) continue;
    if (each.openmp() == nullptr) {
      each.must_not_start = "its first call fixes choices that are the program's to make";
    } else if (openmps_clash) {
      each.must_not_start = "a second copy is loaded, and starting both aborts the process";
    }
  }
  return found;
}

inline std::vector<found_runtime> find_openmp_runtimes() { return find_runtimes({}, true); }

}  // namespace detail
REINS_NAMESPACE_END
