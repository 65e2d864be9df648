if(NOT REINS_PATH_STAND_IN)
  message(WARNING "The GPU layer's tests are left out: they need cuda.h and nvml.h")
  return()
endif()

add_executable(gpu_tests
  devices_test.cpp
  driver_test.cpp
  proof_test.cpp
  scheduling_test.cpp
  visible_gpus_test.cpp
  waits_test.cpp)
reins_add_threadless(gpu_tests abi_test.cpp ../../unit/gpu/mask_test.cpp narrowing_test.cpp ../../unit/gpu/selection_test.cpp)
target_link_libraries(gpu_tests PRIVATE
  reins_test_data reins_stand_in_paths reins_cuda_headers reins_nvml_headers)
target_compile_definitions(gpu_tests PRIVATE
  REINS_PATH_PTXAS="$<$<BOOL:${REINS_PTXAS}>:${REINS_PTXAS}>")
# It has NVIDIA's headers declare every version of each function.
set_source_files_properties(abi_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(seeds "")
if(REINS_SANITIZE)  # Each is a process, and a sanitized one is slow to start.
  set(seeds PROPERTIES ENVIRONMENT REINS_TEST_SEEDS=50)
endif()
reins_add_tests(gpu_tests SOME_ALONE ${seeds})
