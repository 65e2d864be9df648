cmake_minimum_required(VERSION 3.16...3.31)

file(STRINGS include/reins/core/config.hpp reins_version REGEX "^#define REINS_VERSION_[A-Z]+ [0-9]+$")
string(REGEX REPLACE "#define [A-Z_]+ " "" reins_version "${reins_version}")
string(REPLACE ";" "." reins_version "${reins_version}")
set(reins_description "CPU and GPU resource control for ML training")

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(reins VERSION ${reins_version} DESCRIPTION ${reins_description} LANGUAGES CXX)
elseif(TARGET reins::reins)
  return()  # Another part of the parent has added reins already.
else()
  # A version here would become CMAKE_PROJECT_VERSION in a parent that has none.
  project(reins LANGUAGES CXX)
endif()

find_package(Threads REQUIRED)

add_library(reins INTERFACE)
add_library(reins::reins ALIAS reins)
target_include_directories(reins INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(reins INTERFACE cxx_std_17)
target_link_libraries(reins INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# As a subproject, reins is that one target: no option, flag, test or install rule. A parent that
# exports a target which links it sets REINS_INSTALL.
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  # The parent's warnings are for its own code.
  target_include_directories(reins SYSTEM INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  if(REINS_INSTALL)
    include(cmake/install.cmake)
  endif()
  return()
endif()

option(REINS_BUILD_CLI "Build the command line, which needs no LibTorch" OFF)
option(REINS_BUILD_EXAMPLES "Build the examples, and the command line" OFF)
option(REINS_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(REINS_BUILD_GPU_RUN "Build what ./dev gpu runs, and nothing else" OFF)
option(REINS_REHEARSAL "With REINS_BUILD_GPU_RUN, link cuda_cnn with the tests' host GPU" OFF)

# A build that asks for a program gets that program alone, and so needs no Catch2.
set(tests_by_default ON)
if(REINS_BUILD_CLI OR REINS_BUILD_EXAMPLES OR REINS_BUILD_GPU_RUN)
  set(tests_by_default OFF)
endif()
option(REINS_BUILD_TESTS "Build tests/unit, which needs only Catch2" ${tests_by_default})
option(REINS_BUILD_INTEGRATION_TESTS "Also build tests/gpu and tests/integration" OFF)

# Where ./dev installs wheels and conda packages.
set(reins_deps ${PROJECT_SOURCE_DIR}/.deps)
if(NOT "$ENV{REINS_DEPS_DIR}" STREQUAL "")
  set(reins_deps $ENV{REINS_DEPS_DIR})
endif()
set(REINS_DEPS_DIR ${reins_deps} CACHE PATH "The folder in which ./dev installs dependencies")
set(REINS_WHEEL_PREFIX ${REINS_DEPS_DIR}/python CACHE PATH "A Python environment with the wheels")
set(REINS_PYTHON ${REINS_WHEEL_PREFIX}/bin/python)
file(GLOB reins_site_packages ${REINS_WHEEL_PREFIX}/lib/python3*/site-packages)

enable_testing()
include(cmake/install.cmake)
include(cmake/programs.cmake)
include(cmake/dependencies.cmake)
include(cmake/libtorch.cmake)

if(REINS_BUILD_GPU_RUN)
  include(cmake/gpu_run.cmake)
  return()
endif()
if(REINS_BUILD_TESTS AND CMAKE_CROSSCOMPILING)
  add_subdirectory(tests/cross)
  return()
endif()

if(REINS_BUILD_EXAMPLES OR REINS_BUILD_INTEGRATION_TESTS OR REINS_BUILD_BENCHMARKS)
  include(cmake/cuda.cmake)
  include(cmake/cudnn.cmake)
endif()
if(REINS_BUILD_CLI OR REINS_BUILD_EXAMPLES)
  add_subdirectory(tools/reins)
endif()
if(REINS_BUILD_EXAMPLES)
  include(cmake/mpi.cmake)
  add_subdirectory(examples)
endif()
include(cmake/package.cmake)

if(REINS_BUILD_TESTS OR REINS_BUILD_BENCHMARKS)
  include(cmake/runtimes.cmake)
endif()
if(REINS_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(REINS_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
