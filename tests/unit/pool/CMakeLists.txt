add_library(pool_plugin MODULE plugin.cpp)
target_link_libraries(pool_plugin PRIVATE reins_program)
set_target_properties(pool_plugin PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

reins_add_test_program(pool_tests SOME_ALONE)
target_compile_definitions(pool_tests PRIVATE REINS_POOL_PLUGIN="$<TARGET_FILE:pool_plugin>")
add_dependencies(pool_tests pool_plugin)

if(NOT REINS_SANITIZE)
  add_subdirectory(allocation)
endif()
