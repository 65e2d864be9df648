reins_add_test_program(probe_tests SOME_ALONE LIBRARIES on_stand_in)
target_compile_definitions(probe_tests PRIVATE
  REINS_PATH_NVCC="$<$<BOOL:${REINS_NVCC}>:${REINS_NVCC}>")
add_subdirectory(programs)
