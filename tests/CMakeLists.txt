find_package(Catch2 REQUIRED)
find_package(nlohmann_json REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/add_tests.cmake)

add_library(reins_test_main STATIC support/main.cpp support/isolated.cpp support/system/linux.cpp)
target_include_directories(reins_test_main PUBLIC .)
target_link_libraries(reins_test_main PUBLIC reins_program Catch2::Catch2)
# An exception inside a CHECK then ends its case, where it would have failed and gone on.
target_compile_definitions(reins_test_main PUBLIC CATCH_CONFIG_FAST_COMPILE)
if(REINS_SANITIZE)  # It is Catch2's runner, and has no code of reins.
  set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
endif()

add_subdirectory(support/plugins)
add_subdirectory(support/stand_in)

add_library(reins_test_support STATIC support/observe.cpp)
target_link_libraries(reins_test_support PUBLIC reins_test_main reins_runtime_paths)

# For support/csv.hpp.
find_path(REINS_CSV_INCLUDE csv.h REQUIRED)
find_library(REINS_CSV_LIBRARY csv REQUIRED)
add_library(reins_test_data STATIC support/csv.cpp)
target_include_directories(reins_test_data SYSTEM PRIVATE ${REINS_CSV_INCLUDE})
target_link_libraries(reins_test_data PUBLIC reins_test_support PRIVATE ${REINS_CSV_LIBRARY})
target_compile_definitions(reins_test_data PUBLIC
  REINS_DEFAULT_DATA_DIR="${PROJECT_SOURCE_DIR}/../shared")

add_executable(reins_tests
  unit/core/channels_test.cpp
  unit/core/limits_test.cpp
  unit/core/report_test.cpp
  unit/core/size_test.cpp
  unit/core/spin_budget_test.cpp
  unit/os/affinity_test.cpp
  unit/os/cgroup_test.cpp
  unit/os/child_test.cpp
  unit/cpu/available_test.cpp
  unit/cpu/children_test.cpp
  unit/cpu/hard_cap_test.cpp
  unit/cpu/idle_test.cpp
  unit/cpu/meter_test.cpp
  unit/cpu/relaunch_test.cpp
  unit/cpu/threads_test.cpp
  unit/cpu/waits_test.cpp
  integration/runtimes/blas_test.cpp
  integration/runtimes/openmp_test.cpp
  integration/runtimes/pools_test.cpp)
target_link_libraries(reins_tests PRIVATE reins_test_support nlohmann_json::nlohmann_json)
reins_add_tests(reins_tests SOME_ALONE)

add_subdirectory(unit/pool)
add_subdirectory(gpu/versions)
add_subdirectory(gpu/driver)
add_subdirectory(gpu/memory)
add_subdirectory(integration/share)

if(NOT REINS_SANITIZE)
  add_subdirectory(gpu/contract)
  add_subdirectory(integration/dev)
  add_subdirectory(unit/os/other)
  add_subdirectory(integration/packaging)
endif()
if(REINS_LIBTORCH)
  add_subdirectory(integration/libtorch)
  reins_add_pytest("a guest in Python agrees with threadpoolctl" integration/python
    ENVIRONMENT REINS_GUEST_PLUGIN=$<TARGET_FILE:guest_plugin>)
endif()
if(TARGET reins_cli)
  add_subdirectory(integration/cli)
endif()
if(REINS_BUILD_EXAMPLES)
  add_subdirectory(integration/examples)
  add_subdirectory(gpu/cuda_cnn)
  add_subdirectory(integration/docs)
endif()
