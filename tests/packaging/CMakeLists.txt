# The headers, used as a newcomer uses them.

# Each compiles alone. One that does not fails the build.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(FILTER headers EXCLUDE REGEX "^reins/adapters/")  # Their own tests include them first.
set(header_sources "")
foreach(header IN LISTS headers)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
  list(APPEND header_sources ${source})
endforeach()
add_library(headers_alone OBJECT ${header_sources})
target_link_libraries(headers_alone PRIVATE reins_program)

add_test(NAME "a program builds by each way in, and holds its budget"
  COMMAND ${REINS_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties("a program builds by each way in, and holds its budget" PROPERTIES
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND};NINJA=${CMAKE_MAKE_PROGRAM}")

# So that clang-tidy has a command for the consumer.
find_package(OpenMP REQUIRED)
add_executable(consumer EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(consumer PRIVATE reins_program OpenMP::OpenMP_CXX)
