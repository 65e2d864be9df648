# os/windows/ against the SDK's headers, fixtures, and the real DLLs in Windows' wheels.

reins_add_suite(os_tests
  SOURCES cross/windows/os/abi_test.cpp cross/windows/os/fixtures_test.cpp cross/windows/os/wheels_test.cpp)

# A further argument names a copy, which is used instead.
function(reins_find_dll name pattern)
  file(GLOB_RECURSE path ${REINS_DEPS_DIR}/windows-wheels/${pattern})
  if(NOT path)
    message(FATAL_ERROR "${REINS_DEPS_DIR}/windows-wheels has no ${pattern}: run ./dev test --target windows")
  endif()
  if(ARGN)
    configure_file(${path} ${ARGN} COPYONLY)
    set(path ${CMAKE_CURRENT_BINARY_DIR}/${ARGN})
  endif()
  target_compile_definitions(os_tests PRIVATE REINS_WHEEL_${name}="Z:${path}")
endfunction()

# Wine loads a DLL of its own in place of any vcomp140.dll.
reins_find_dll(VCOMP sklearn/vcomp140.dll microsofts_openmp.dll)
reins_find_dll(IOMP torch/libiomp5md.dll)
reins_find_dll(C10 torch/c10.dll)
reins_find_dll(UV torch/uv.dll)
reins_find_dll(LIBTORCH torch/torch_cpu.dll)
reins_find_dll(OPENBLAS numpy.libs/libscipy_openblas*.dll)
reins_find_dll(TBB tbb12.dll)

# LibTorch links a part of Microsoft's C runtime that Wine 8 lacks.
file(GLOB c_threads ${REINS_DEPS_DIR}/windows-c-runtime/vcruntime140_threads.dll)
target_compile_definitions(os_tests PRIVATE REINS_C_THREADS="${c_threads}")
