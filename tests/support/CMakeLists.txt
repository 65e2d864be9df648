add_subdirectory(plugins)
set(REINS_PATH_LIBTORCH ${REINS_LIBTORCH})
include(paths.cmake)

add_library(reins_test_support STATIC
  main.cpp isolated.cpp observe.cpp system/linux.cpp ${CMAKE_CURRENT_BINARY_DIR}/paths.cpp)
target_include_directories(reins_test_support PUBLIC ..)
target_link_libraries(reins_test_support PUBLIC reins_program Catch2::Catch2)
add_dependencies(reins_test_support test_plugins)
# With this, an exception inside a CHECK ends its case.
target_compile_definitions(reins_test_support PUBLIC CATCH_CONFIG_FAST_COMPILE)
# main.cpp is Catch2's runner, which is slow to compile and has no code of reins to check.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)

add_library(reins_test_arenas STATIC any_arena.cpp)
target_include_directories(reins_test_arenas PUBLIC ..)
target_link_libraries(reins_test_arenas PUBLIC reins_program)

if(NOT REINS_BUILD_INTEGRATION_TESTS)
  return()
endif()

add_subdirectory(stand_in)

find_path(REINS_CSV_INCLUDE csv.h REQUIRED)
find_library(REINS_CSV_LIBRARY csv REQUIRED)
add_library(reins_test_data STATIC csv.cpp)
target_include_directories(reins_test_data SYSTEM PRIVATE ${REINS_CSV_INCLUDE})
target_link_libraries(reins_test_data PUBLIC reins_test_support PRIVATE ${REINS_CSV_LIBRARY})
target_compile_definitions(reins_test_data PUBLIC
  REINS_DEFAULT_DATA_DIR="${PROJECT_SOURCE_DIR}/../shared")
