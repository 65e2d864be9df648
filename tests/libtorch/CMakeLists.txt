# The same cases on each LibTorch. Only work.cpp sees LibTorch's headers, whose CHECK is not Catch2's.

add_library(libtorch_cases OBJECT budget_test.cpp)
target_link_libraries(libtorch_cases PUBLIC reins_test_support)

foreach(build IN LISTS reins_libtorch_builds)
  add_library(${build}_work OBJECT work.cpp)
  target_link_libraries(${build}_work PRIVATE reins_program ${build}::cpu)

  add_executable(${build}_tests)
  target_link_libraries(${build}_tests PRIVATE libtorch_cases ${build}_work)
  set_target_properties(${build}_tests PROPERTIES ENABLE_EXPORTS ON)  # for pthread_create
  reins_add_tests(${build}_tests TEST_PREFIX "${build}: ")
endforeach()
