# It needs only nvcc, cuBLAS and cuDNN, so that `./dev gpu` can build it on a bare GPU machine.

if(REINS_CUDNN_LACKS)
  message(NOTICE "cuda_cnn is left out: it needs ${REINS_CUDNN_LACKS}")
  return()
endif()

# Machine code for each architecture that this nvcc knows from 7.5 up, and PTX for later ones.
execute_process(COMMAND ${REINS_NVCC} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" known "${known}")
list(REMOVE_DUPLICATES known)
list(SORT known COMPARE NATURAL)
set(targets "")
foreach(number IN LISTS known)
  if(number GREATER_EQUAL 75)
    list(APPEND targets -gencode=arch=compute_${number},code=sm_${number})
  endif()
endforeach()
list(GET known -1 newest)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${REINS_NVCC} -std=c++17 -O2 -lineinfo --threads=0 -Xcompiler=-fPIC
    -I${PROJECT_SOURCE_DIR}/examples
    ${targets} -gencode=arch=compute_${newest},code=compute_${newest}
    -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
    $<$<BOOL:${REINS_WARNINGS_AS_ERRORS}>:-Werror=all-warnings>
    -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${kernels}
  DEPENDS kernels.cu kernels.hpp shapes.hpp
  COMMENT "Compiling cuda_cnn's kernels with nvcc" COMMAND_EXPAND_LISTS VERBATIM)
add_library(cuda_cnn_kernels STATIC ${kernels})
set_target_properties(cuda_cnn_kernels PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(cuda_cnn_kernels INTERFACE reins_cuda_libraries)

# These two are linked with the kernels here, and with a double of the GPU in the tests.
add_library(cuda_cnn_network STATIC device.cpp network.cpp)
target_include_directories(cuda_cnn_network PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_compile_options(cuda_cnn_network PUBLIC $<$<CONFIG:>:-O1>)
target_link_libraries(cuda_cnn_network PUBLIC reins_program reins_cudnn_headers)

add_library(cuda_cnn_main OBJECT
  data.cpp main.cpp options.cpp ../common/data_roots.cpp ../common/idx.cpp)
target_link_libraries(cuda_cnn_main PUBLIC cuda_cnn_network)
target_compile_definitions(cuda_cnn_main PRIVATE ${reins_data_root_definitions})
find_package(ZLIB QUIET)
if(ZLIB_FOUND)
  target_link_libraries(cuda_cnn_main PUBLIC ZLIB::ZLIB)
else()
  target_compile_definitions(cuda_cnn_main PRIVATE REINS_WITHOUT_ZLIB)
endif()

add_executable(cuda_cnn)
target_link_libraries(cuda_cnn PRIVATE cuda_cnn_main cuda_cnn_network cuda_cnn_kernels)
if(TARGET examples)
  add_dependencies(examples cuda_cnn)
endif()
