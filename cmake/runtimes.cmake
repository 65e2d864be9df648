# Finds the real threading runtimes that the tests and benchmarks load by path. The target
# reins_runtime_paths defines REINS_PATH_<NAME> for each, empty where it was not found.

set(REINS_WHEEL_PREFIX "" CACHE PATH "A virtual environment with Intel's, NumPy's and SciPy's wheels")
set(REINS_PYTHON ${REINS_WHEEL_PREFIX}/bin/python)

add_library(reins_runtime_paths INTERFACE)

# Takes the first match of the first pattern that has one.
function(reins_find_runtime name)
  set(path "")
  foreach(pattern IN LISTS ARGN)
    file(GLOB matches ${pattern})
    if(matches AND NOT path)
      list(GET matches 0 path)
    endif()
  endforeach()
  set(REINS_PATH_${name} ${path} PARENT_SCOPE)
  target_compile_definitions(reins_runtime_paths INTERFACE REINS_PATH_${name}="${path}")
endfunction()

# `file` is relative to a library folder of a prefix or of the system.
function(reins_find_packaged_runtime name file)
  set(patterns "")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH ITEMS /usr)
    foreach(folder lib/${CMAKE_LIBRARY_ARCHITECTURE} lib64 lib lib/llvm-*/lib)
      list(APPEND patterns ${prefix}/${folder}/${file})
    endforeach()
  endforeach()
  reins_find_runtime(${name} ${patterns})
  set(REINS_PATH_${name} ${REINS_PATH_${name}} PARENT_SCOPE)
endfunction()

reins_find_packaged_runtime(GNU_OPENMP libgomp.so.1)
reins_find_packaged_runtime(LLVM_OPENMP libomp.so.5)
reins_find_packaged_runtime(OPENBLAS_PTHREADS openblas-pthread/libopenblas.so.0)
reins_find_packaged_runtime(OPENBLAS_OPENMP openblas-openmp/libopenblas.so.0)
reins_find_packaged_runtime(BLIS blis-pthread/libblis.so.4)
reins_find_packaged_runtime(FLEXIBLAS libflexiblas.so.3)

set(site_packages ${REINS_WHEEL_PREFIX}/lib/python3*/site-packages)
reins_find_runtime(INTEL_OPENMP ${REINS_WHEEL_PREFIX}/lib/libiomp5.so)
reins_find_runtime(MKL ${REINS_WHEEL_PREFIX}/lib/libmkl_rt.so.*)
reins_find_runtime(NUMPY_OPENBLAS ${site_packages}/numpy.libs/libscipy_openblas64_*.so)
reins_find_runtime(SCIPY_OPENBLAS ${site_packages}/scipy.libs/libscipy_openblas*.so)

if(REINS_CONDA_PREFIX)
  reins_find_runtime(CONDA_OPENMP ${REINS_CONDA_PREFIX}/lib/libomp.so)
  reins_find_runtime(CONDA_BLIS ${REINS_CONDA_PREFIX}/lib/libblis.so.4)
else()
  reins_find_runtime(CONDA_OPENMP)
  reins_find_runtime(CONDA_BLIS)
endif()
