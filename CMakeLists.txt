cmake_minimum_required(VERSION 3.16...3.31)

file(STRINGS include/reins/core/config.hpp reins_version REGEX "^#define REINS_VERSION_[A-Z]+ [0-9]+$")
string(REGEX REPLACE "#define [A-Z_]+ " "" reins_version "${reins_version}")
string(REPLACE ";" "." reins_version "${reins_version}")
project(reins VERSION ${reins_version} LANGUAGES CXX
        DESCRIPTION "CPU and GPU resource control for ML training")

find_package(Threads REQUIRED)

add_library(reins INTERFACE)
add_library(reins::reins ALIAS reins)
target_include_directories(reins INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(reins INTERFACE cxx_std_17)
target_link_libraries(reins INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# As a subproject, reins is that one target: no option, flag, test or install rule.
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  return()
endif()

option(REINS_BUILD_EXAMPLES "Build the examples" OFF)
option(REINS_BUILD_TESTS "Build the tests" OFF)
option(REINS_BUILD_BENCHMARKS "Build the benchmarks" OFF)

include(cmake/install.cmake)
include(cmake/programs.cmake)
include(cmake/libtorch.cmake)

if(REINS_BUILD_EXAMPLES)
  add_custom_target(examples)
  add_subdirectory(examples)
endif()
if(REINS_BUILD_TESTS OR REINS_BUILD_BENCHMARKS)
  include(cmake/runtimes.cmake)
  include(cmake/cuda.cmake)
endif()
if(REINS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(REINS_BUILD_BENCHMARKS)
  add_custom_target(benchmarks)
  add_subdirectory(benchmarks)
endif()
