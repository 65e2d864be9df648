# Programs that are built as a user's would be, and print what the probes find of them. probe_tests
# gets the folder that holds them, and skips a case whose program is not there.

set(folder ${CMAKE_CURRENT_BINARY_DIR}/bin)
target_compile_definitions(probe_tests PRIVATE REINS_PATH_PROBED="${folder}")

add_library(probed_main OBJECT describe.cpp)
target_link_libraries(probed_main PUBLIC reins_program)

function(reins_add_probed name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(probed_${name} ${arg_SOURCES})
  target_link_libraries(probed_${name} PRIVATE probed_main ${arg_LIBRARIES})
  set_target_properties(probed_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
  add_dependencies(probe_tests probed_${name})
endfunction()

reins_add_probed(plain)

foreach(build IN LISTS reins_libtorch_builds)
  reins_add_probed(${build} SOURCES with_libtorch.cpp LIBRARIES ${build}::all)
  target_link_options(probed_${build} PRIVATE LINKER:--no-as-needed LINKER:--allow-shlib-undefined)
endforeach()

if(REINS_NVCC_LACKS)
  return()
endif()

set(in_toolkit PATHS ${reins_nvcc_root} PATH_SUFFIXES include lib64 lib)
find_library(REINS_CUDART_STATIC cudart_static ${in_toolkit})
find_library(REINS_CUDNN_LIBRARY cudnn ${in_toolkit})
find_path(REINS_CUDNN_INCLUDE cudnn.h ${in_toolkit})

if(REINS_CUDART_STATIC)
  add_custom_command(OUTPUT with_kernel.o
    COMMAND ${REINS_NVCC} -std=c++17 -Xcompiler=-fPIC -I${PROJECT_SOURCE_DIR}/include
      -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_80,code=compute_80
      -MD -MF with_kernel.d -c ${CMAKE_CURRENT_SOURCE_DIR}/with_kernel.cu
      -o ${CMAKE_CURRENT_BINARY_DIR}/with_kernel.o
    DEPENDS with_kernel.cu DEPFILE with_kernel.d VERBATIM)
  reins_add_probed(kernel SOURCES with_kernel.o LIBRARIES ${REINS_CUDART_STATIC} rt)
endif()

if(REINS_CUDNN_LIBRARY AND REINS_CUDNN_INCLUDE)
  reins_add_probed(cudnn SOURCES with_cudnn.cpp LIBRARIES ${REINS_CUDNN_LIBRARY})
  target_include_directories(probed_cudnn SYSTEM PRIVATE
    ${REINS_CUDNN_INCLUDE} ${reins_nvcc_root}/include)
endif()
