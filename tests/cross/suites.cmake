# How a cross-built test program is declared.

# Makes a CTest test of each Catch2 case in `target`, once it is built. Further arguments are the
# tests' properties. A case that left_out.cmake names is skipped, with the reason, and one that is
# tagged [alone] has the machine to itself.
function(reins_add_tests target)
  list(REMOVE_ITEM ARGN SOME_ALONE)  # As the native function takes it.
  set(list ${PROJECT_BINARY_DIR}/cases/${target}.txt)
  set_property(GLOBAL APPEND PROPERTY reins_case_lists ${list})
  add_custom_command(TARGET ${target} POST_BUILD BYPRODUCTS ${list} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DEMULATOR=${REINS_EMULATOR} -DPROGRAM=$<TARGET_FILE:${target}>
            -DLIST=${list} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/list_cases.cmake)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_cases.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "
set(target ${reins_target})
set(emulator [[${REINS_EMULATOR}]])
set(program [[$<TARGET_FILE:${target}>]])
set(list [[${list}]])
set(properties [[${ARGN}]])
include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/add_cases.cmake]])
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

# A test program. SOURCES are relative to tests/.
function(reins_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;PROPERTIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/tests/)
  add_executable(${name} ${arg_SOURCES})
  if(WIN32 AND CMAKE_UNITY_BUILD AND CMAKE_UNITY_BUILD_BATCH_SIZE EQUAL 0)
    # MinGW's assembler takes time that is quadratic in the sections of a file. With this flag, an
    # inline function needs no section of its own.
    target_compile_options(${name} PRIVATE -fwhole-program)
  endif()
  target_link_libraries(${name} PRIVATE reins_test_support ${arg_LIBRARIES})
  reins_add_tests(${name} ${arg_PROPERTIES})
endfunction()

# A library that the tests load, with hidden symbols and so with its own copy of reins' statics. The
# target NAME_path defines `macro` as its path. Further arguments are its compiler's options.
function(reins_add_plugin name source macro)
  add_library(${name} MODULE ${PROJECT_SOURCE_DIR}/tests/${source})
  set_target_properties(${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE reins_program)
  add_library(${name}_path INTERFACE)
  target_compile_definitions(${name}_path INTERFACE ${macro}="$<TARGET_FILE:${name}>")
  add_dependencies(${name}_path ${name})
endfunction()

# A pytest file, relative to tests/. It starts programs through the script in REINS_EMULATOR.
# Further arguments are its other variables, as NAME=value.
function(reins_add_pytest name file)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${REINS_PYTHON} -B -m pytest -q -rs -p no:cacheprovider tests/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300
    ENVIRONMENT "REINS_EMULATOR=${REINS_EMULATOR};${ARGN}")
  set_property(GLOBAL APPEND PROPERTY reins_test_sources ${file})
endfunction()

# A row of left_out.cmake. A file that is gone fails here, and a case in check_left_out.cmake.
function(reins_leave_out targets kind reason)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "FILES;CASES")
  if(NOT kind MATCHES "^(EMULATOR|SYSTEM|PACKAGE|HOST|TIME)$" OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "left_out.cmake: cannot read the row for \"${reason}\"")
  endif()
  foreach(file IN LISTS arg_FILES)
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/tests/${file})
      message(FATAL_ERROR "left_out.cmake names tests/${file}, which does not exist")
    endif()
  endforeach()
endfunction()

function(reins_note_sources_in folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
      set_property(GLOBAL APPEND PROPERTY reins_test_sources ${source})
    endforeach()
  endforeach()
  get_directory_property(folders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(each IN LISTS folders)
    reins_note_sources_in(${each})
  endforeach()
endfunction()

# Comes after every other test is declared.
function(reins_check_left_out)
  reins_note_sources_in(${CMAKE_CURRENT_SOURCE_DIR})
  foreach(name test_sources case_lists)
    get_property(lines GLOBAL PROPERTY reins_${name})
    list(JOIN lines "\n" lines)
    file(WRITE ${PROJECT_BINARY_DIR}/${name}.txt "${lines}\n")
  endforeach()
  add_test(NAME "each test is run, or is listed with the reason"
    COMMAND ${CMAKE_COMMAND} -Dtarget=${reins_target} -DBUILD=${PROJECT_BINARY_DIR}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_left_out.cmake)
endfunction()
