set(seeds "")
if(REINS_SANITIZE)  # Each seed is a process, and a sanitized process is slow to start.
  set(seeds PROPERTIES ENVIRONMENT REINS_TEST_SEEDS=50)
endif()
reins_add_test_program(driver_tests SOME_ALONE ${seeds} LIBRARIES on_stand_in
  THREADLESS abi_test.cpp narrowing_test.cpp)
target_compile_definitions(driver_tests PRIVATE
  REINS_PATH_PTXAS="$<$<BOOL:${REINS_PTXAS}>:${REINS_PTXAS}>")
# It makes NVIDIA's headers declare every version of each function.
set_source_files_properties(abi_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
