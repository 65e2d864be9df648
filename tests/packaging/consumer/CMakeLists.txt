cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

if(REINS_SOURCE)
  add_subdirectory(${REINS_SOURCE} reins)
else()
  find_package(reins 0.1 REQUIRED)
endif()
find_package(OpenMP REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE reins::reins OpenMP::OpenMP_CXX)
