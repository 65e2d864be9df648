# The same cases on each LibTorch. Its CHECK is not Catch2's, so a file either leaves its headers to
# work.cpp or takes Catch2's prefixed macros.

add_library(libtorch_cases OBJECT budget_test.cpp)
target_link_libraries(libtorch_cases PUBLIC reins_test_support)

set_source_files_properties(cpu_tensors_test.cpp gpu_memory_test.cpp PROPERTIES
  COMPILE_DEFINITIONS CATCH_CONFIG_PREFIX_ALL)

foreach(build IN LISTS reins_libtorch_builds)
  add_library(${build}_memory_plugin MODULE memory_plugin.cpp)
  set_target_properties(${build}_memory_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${build}_memory_plugin PRIVATE reins_program ${build}::cpu)

  add_executable(${build}_tests work.cpp cpu_tensors_test.cpp)
  target_link_libraries(${build}_tests PRIVATE libtorch_cases ${build}::cpu)
  target_compile_definitions(${build}_tests PRIVATE
    REINS_PATH_MEMORY_PLUGIN="$<TARGET_FILE:${build}_memory_plugin>")
  add_dependencies(${build}_tests ${build}_memory_plugin)
  set_target_properties(${build}_tests PROPERTIES ENABLE_EXPORTS ON)  # for pthread_create
  reins_add_tests(${build}_tests TEST_PREFIX "${build}: ")
endforeach()

if(NOT REINS_PATH_STAND_IN OR NOT EXISTS ${REINS_LIBTORCH}/lib/libtorch_cuda.so)
  message(WARNING "gpu_memory's tests are left out: they need the stand-in and a CUDA LibTorch")
  return()
endif()

add_library(bare_nvml MODULE bare_nvml.cpp)
set_target_properties(bare_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY bare_nvml)
target_link_libraries(bare_nvml PRIVATE reins_program)

add_executable(libtorch_gpu_tests gpu_memory_test.cpp cuda_runtime.cpp)
target_link_libraries(libtorch_gpu_tests PRIVATE
  reins_test_support reins_stand_in_paths reins_cuda_headers libtorch::all)
target_compile_definitions(libtorch_gpu_tests PRIVATE
  REINS_PATH_BARE_NVML="$<TARGET_FILE_DIR:bare_nvml>")
add_dependencies(libtorch_gpu_tests bare_nvml)
target_link_options(libtorch_gpu_tests PRIVATE LINKER:--allow-shlib-undefined)
set_target_properties(libtorch_gpu_tests PROPERTIES ENABLE_EXPORTS ON)  # for cuda_runtime.cpp
reins_add_tests(libtorch_gpu_tests TEST_PREFIX "libtorch on the stand-in: ")
