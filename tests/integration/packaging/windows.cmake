# For tests/cross/: every feature, from the single header, built for Windows.

set(single ${CMAKE_CURRENT_BINARY_DIR}/single-header)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_custom_command(OUTPUT ${single}/reins/reins.hpp VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${single} -P ${PROJECT_SOURCE_DIR}/cmake/amalgamate.cmake
  DEPENDS ${headers} ${PROJECT_SOURCE_DIR}/cmake/amalgamate.cmake)

# It takes the project's warnings, and not its include path. -fwhole-program spares MinGW's
# assembler a section for each inline function, which would take it minutes.
add_executable(from_single_header ${CMAKE_CURRENT_LIST_DIR}/every_feature.cpp ${single}/reins/reins.hpp)
target_include_directories(from_single_header PRIVATE ${single})
target_compile_options(from_single_header PRIVATE
  $<TARGET_PROPERTY:reins_program,INTERFACE_COMPILE_OPTIONS> -fwhole-program)
add_test(NAME "every CPU feature runs from the single header" COMMAND from_single_header)
add_test(NAME "every GPU feature runs from the single header" COMMAND from_single_header gpu)
set_tests_properties("every GPU feature runs from the single header" PROPERTIES
  ENVIRONMENT WINEPATH=Z:${REINS_PATH_STAND_IN})
