reins_add_test_program(os_tests)

find_package(OpenMP QUIET)
if(OpenMP_FOUND AND NOT REINS_SANITIZE)
  add_subdirectory(other)
endif()
