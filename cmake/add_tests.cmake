# Declares tests. Each is labelled with its folder under tests/, so `ctest -L memory` runs those of
# unit/memory and gpu/memory.

list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR} ${reins_downloads}/catch2-src/contrib)
include(Catch)

function(reins_folder_label result)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REGEX REPLACE "^tests/" "" folder ${folder})
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

# Makes a test of each Catch2 case in `target`. Tests run side by side, but one that is tagged [alone]
# runs by itself: pass SOME_ALONE if the program has any. Other arguments go to catch_discover_tests.
function(reins_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg SOME_ALONE "" "")
  reins_folder_label(label)
  set(options ${arg_UNPARSED_ARGUMENTS}
    PROPERTIES LABELS ${label} SKIP_REGULAR_EXPRESSION "SKIPPED:" TIMEOUT 300)
  if(arg_SOME_ALONE)
    catch_discover_tests(${target} TEST_SPEC "~[alone]" ${options})
    catch_discover_tests(${target} TEST_SPEC "[alone]" ${options} RUN_SERIAL ON)
  else()
    catch_discover_tests(${target} ${options})
  endif()
endfunction()

# Builds each *_test.cpp of this folder into the program `name`, and adds its cases as tests.
#
#   SOURCES, LIBRARIES   what else it is built from
#   THREADLESS           files that start no thread, which a ThreadSanitizer build leaves out
#
# Arguments before these go to reins_add_tests.
function(reins_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;THREADLESS")
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *_test.cpp)
  if(REINS_SANITIZE STREQUAL thread AND arg_THREADLESS)
    list(REMOVE_ITEM sources ${arg_THREADLESS})
  endif()
  add_executable(${name} ${sources} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE reins_test_support ${arg_LIBRARIES})
  reins_add_tests(${name} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# Makes one test of a pytest file or folder. Those with the most SECONDS, a rough figure, start first.
function(reins_add_pytest name path)
  cmake_parse_arguments(PARSE_ARGV 2 arg ALONE SECONDS ENVIRONMENT)
  if(NOT arg_SECONDS)
    set(arg_SECONDS 10)
  endif()
  get_filename_component(path ${path} ABSOLUTE)
  add_test(NAME "${name}" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${REINS_PYTHON} -m pytest -q -rs -p no:cacheprovider ${path})
  list(APPEND arg_ENVIRONMENT REINS_BUILD_DIR=${PROJECT_BINARY_DIR} CXX=${CMAKE_CXX_COMPILER}
    # The wheels are installed without bytecode, and compiling PyTorch's takes longer than most tests.
    PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/bytecode
    # Open MPI then starts ranks on this machine alone, with no ssh and no network.
    OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none)
  reins_folder_label(label)
  set_tests_properties("${name}" PROPERTIES LABELS ${label}
    ENVIRONMENT "${arg_ENVIRONMENT}" RUN_SERIAL ${arg_ALONE} COST ${arg_SECONDS} TIMEOUT 900)
endfunction()

# Makes a test FOLDER/SUBJECT of each test_SUBJECT.py in this folder. ALONE lists the subjects that
# run by themselves.
function(reins_add_pytest_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "ALONE;ENVIRONMENT")
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" subject ${file})
    reins_add_pytest(${folder}/${subject} ${file} ENVIRONMENT ${arg_ENVIRONMENT})
    if(subject IN_LIST arg_ALONE)
      set_tests_properties(${folder}/${subject} PROPERTIES RUN_SERIAL ON)
    endif()
  endforeach()
endfunction()

function(reins_skip_test name need)
  add_test(NAME "${name}" COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: needs ${need}")
  reins_folder_label(label)
  set_tests_properties("${name}" PROPERTIES LABELS ${label} SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()
