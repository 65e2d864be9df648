# Shared libraries that the tests load. Each defines REINS_PATH_<NAME>, empty if it was not built.

function(reins_add_plugin name buildable)
  string(TOUPPER ${name} macro)
  if(NOT buildable)
    target_compile_definitions(reins_runtime_paths INTERFACE REINS_PATH_${macro}="")
    return()
  endif()
  add_library(${name} MODULE ${name}.cpp)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_libraries(${name} PRIVATE reins_program ${ARGN})
  target_compile_definitions(reins_runtime_paths INTERFACE
    REINS_PATH_${macro}="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${name}.so")
  add_dependencies(reins_runtime_paths ${name})
endfunction()

find_package(TBB CONFIG QUIET)
find_path(REINS_OPENCV_INCLUDE opencv2/core/utility.hpp PATH_SUFFIXES opencv4)
find_library(REINS_OPENCV_CORE opencv_core)

reins_add_plugin(guest_plugin ON)
reins_add_plugin(started_stand_in ON)
reins_add_plugin(flexiblas_stand_in "${REINS_PATH_OPENBLAS_PTHREADS}" ${REINS_PATH_OPENBLAS_PTHREADS})
reins_add_plugin(tbb_plugin "${TBB_FOUND}" TBB::tbb)
reins_add_plugin(opencv_plugin "${REINS_OPENCV_CORE}" ${REINS_OPENCV_CORE})

if(TARGET opencv_plugin)
  target_include_directories(opencv_plugin SYSTEM PRIVATE ${REINS_OPENCV_INCLUDE})
  # OpenCV needs a BLAS, and one in a private prefix is in a folder of its own.
  get_filename_component(blas_folder "${REINS_PATH_OPENBLAS_PTHREADS}" DIRECTORY)
  set_target_properties(opencv_plugin PROPERTIES BUILD_RPATH "${blas_folder}")
endif()

# Their loops are inline code that hands work to a library which no sanitizer sees into.
foreach(plugin tbb_plugin opencv_plugin)
  if(TARGET ${plugin} AND REINS_SANITIZE)
    set_source_files_properties(${plugin}.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  endif()
endforeach()
