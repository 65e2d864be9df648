# The library, used as a newcomer uses it. Each test builds its own programs.

# The tests run the manual's commands as they are written, so cmake and ninja must be on PATH.
get_filename_component(cmake_folder ${CMAKE_COMMAND} DIRECTORY)
get_filename_component(make_folder ${CMAKE_MAKE_PROGRAM} DIRECTORY)
set(environment "PATH=${cmake_folder}:${make_folder}:$ENV{PATH}" "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
  CXX=${CMAKE_CXX_COMPILER} REINS_BUILD_DIR=${PROJECT_BINARY_DIR})

# `seconds` is a rough cost. Further arguments are variables.
function(reins_add_packaging_test subject seconds)
  reins_add_pytest(packaging/${subject} test_${subject}.py
    SECONDS ${seconds} ENVIRONMENT ${environment} ${ARGN})
endfunction()

reins_add_packaging_test(cmake_package 10)
reins_add_packaging_test(complaints 15)
reins_add_packaging_test(headers_alone 80)
reins_add_packaging_test(layers 3)
reins_add_packaging_test(macros 8)
reins_add_packaging_test(release 30)
reins_add_packaging_test(users_program 15)
reins_add_packaging_test(ways_in 55)
reins_add_packaging_test(toolchains 130
  REINS_PATH_STAND_IN=${REINS_PATH_STAND_IN} REINS_PATH_NVCC=$<$<BOOL:${REINS_NVCC}>:${REINS_NVCC}>)
if(REINS_BUILD_EXAMPLES)
  reins_add_packaging_test(text_cnn 100)
endif()

# So that clang-tidy has a command for each.
find_package(OpenMP REQUIRED)
add_library(packaging_sources OBJECT EXCLUDE_FROM_ALL every_feature.cpp openmp_user.cpp static_user.cpp)
target_compile_definitions(packaging_sources PRIVATE REINS_USER=use)
target_link_libraries(packaging_sources PRIVATE reins_program OpenMP::OpenMP_CXX)
