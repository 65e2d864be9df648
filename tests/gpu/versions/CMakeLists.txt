# These test pure functions, and start no thread.
if(NOT REINS_SANITIZE STREQUAL thread)
  add_executable(version_tests ../../unit/versions/advise_test.cpp ../../unit/versions/diagnose_test.cpp ../../integration/tables/tables_test.cpp ../../unit/versions/windows_test.cpp)
  target_link_libraries(version_tests PRIVATE reins_test_data)
  reins_add_tests(version_tests)

  add_executable(parser_tests ../../unit/versions/binary_test.cpp ../../unit/versions/fuzz_test.cpp)
  target_link_libraries(parser_tests PRIVATE reins_test_main)
  reins_add_tests(parser_tests)
endif()

if(NOT REINS_PATH_STAND_IN)
  message(WARNING "The probes' tests are left out: they need cuda.h and nvml.h")
  return()
endif()

add_executable(probe_tests
  probe_child_test.cpp probe_files_test.cpp probe_machine_test.cpp probe_policy_test.cpp
  probe_program_test.cpp)
target_link_libraries(probe_tests PRIVATE
  reins_test_support reins_stand_in_paths reins_cuda_headers reins_nvml_headers)
target_compile_definitions(probe_tests PRIVATE
  REINS_PATH_NVCC="$<$<BOOL:${REINS_NVCC}>:${REINS_NVCC}>" REINS_PATH_LIBTORCH="${REINS_LIBTORCH}")
add_subdirectory(programs)
reins_add_tests(probe_tests SOME_ALONE)
