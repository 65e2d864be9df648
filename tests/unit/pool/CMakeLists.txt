add_library(pool_plugin MODULE plugin.cpp)
target_link_libraries(pool_plugin PRIVATE reins_program)
set_target_properties(pool_plugin PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_executable(pool_tests
  exit_test.cpp loops_test.cpp prefetcher_test.cpp process_test.cpp stress_test.cpp tasks_test.cpp
  workers_test.cpp)
target_link_libraries(pool_tests PRIVATE reins_test_support)
target_compile_definitions(pool_tests PRIVATE REINS_POOL_PLUGIN="$<TARGET_FILE:pool_plugin>")
add_dependencies(pool_tests pool_plugin)
reins_add_tests(pool_tests SOME_ALONE)

# A program of its own, since it replaces malloc.
if(NOT REINS_SANITIZE)
  add_executable(pool_allocation_tests allocation_test.cpp)
  target_link_libraries(pool_allocation_tests PRIVATE reins_test_support)
  reins_add_tests(pool_allocation_tests)
endif()
