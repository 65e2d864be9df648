# It needs cmake/cudnn.cmake's targets and REINS_PATH_OPENBLAS_PTHREADS. As objects, which a program
# must link itself, each of its functions takes the place of the real cuDNN's.

add_library(host_gpu OBJECT convolution.cpp cublas.cpp cudnn.cpp memory.cpp streams.cpp)
target_include_directories(host_gpu PUBLIC .. ../..)
set_source_files_properties(convolution.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(host_gpu PUBLIC
  reins_program reins_cudnn_headers ${REINS_CUDNN_FILE} ${REINS_PATH_OPENBLAS_PTHREADS})
