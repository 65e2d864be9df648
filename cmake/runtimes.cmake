# Finds the real threading runtimes that the tests and benchmarks load. Each sets REINS_PATH_<NAME>,
# which a test reads as support::path_of("NAME").

# Takes the first match of the first pattern that has one.
function(reins_find_runtime name)
  foreach(pattern IN LISTS ARGN)
    file(GLOB matches ${pattern})
    if(matches)
      list(GET matches 0 path)
      set(REINS_PATH_${name} ${path} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# `file` is relative to a library folder of the system, or of a prefix in CMAKE_PREFIX_PATH.
macro(reins_find_system_runtime name file)
  set(patterns "")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH ITEMS /usr)
    foreach(folder lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib lib/llvm-*/lib)
      list(APPEND patterns ${prefix}/${folder}/${file})
    endforeach()
  endforeach()
  reins_find_runtime(${name} ${patterns})
endmacro()

# It comes with GCC. The unit tests alone load no other, and skip the cases for the rest.
reins_find_system_runtime(GNU_OPENMP libgomp.so.1)
if(NOT (REINS_BUILD_INTEGRATION_TESTS OR REINS_BUILD_BENCHMARKS OR REINS_BUILD_GPU_RUN))
  return()
endif()

reins_find_system_runtime(LLVM_OPENMP libomp.so.5)
reins_find_system_runtime(OPENBLAS_PTHREADS openblas-pthread/libopenblas.so.0)
reins_find_system_runtime(OPENBLAS_OPENMP openblas-openmp/libopenblas.so.0)
reins_find_system_runtime(BLIS blis-pthread/libblis.so.4)
reins_find_system_runtime(FLEXIBLAS libflexiblas.so.3)

reins_find_runtime(INTEL_OPENMP ${REINS_WHEEL_PREFIX}/lib/libiomp5.so)
reins_find_runtime(MKL ${REINS_WHEEL_PREFIX}/lib/libmkl_rt.so.*)
reins_find_runtime(NUMPY_OPENBLAS ${reins_site_packages}/numpy.libs/libscipy_openblas64_*.so)
reins_find_runtime(SCIPY_OPENBLAS ${reins_site_packages}/scipy.libs/libscipy_openblas*.so)
reins_find_runtime(CONDA_OPENMP ${REINS_DEPS_DIR}/conda/lib/libomp.so)
reins_find_runtime(CONDA_BLIS ${REINS_DEPS_DIR}/conda/lib/libblis.so.4)
