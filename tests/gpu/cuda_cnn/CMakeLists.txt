# cuda_cnn and adapters/cudnn.hpp. `./dev test` and a rehearsal link each program with the host GPU,
# as NAME_on_host. `./dev gpu` links it with the real libraries, so nothing here may need Catch2.

set(lacks ${REINS_CUDNN_LACKS})
set(on_host OFF)
if(REINS_REHEARSAL OR NOT REINS_BUILD_GPU_RUN)
  set(on_host ON)
  if(NOT lacks AND NOT REINS_PATH_OPENBLAS_PTHREADS)
    set(lacks "Debian's libopenblas0-pthread, which ./dev test installs")
  endif()
endif()
file(WRITE ${PROJECT_BINARY_DIR}/cuda_cnn.lacks "${lacks}")
if(lacks)
  if(NOT REINS_BUILD_GPU_RUN)
    reins_skip_test("cuda_cnn and the cuDNN adapter" "${lacks}")
  endif()
  return()
endif()

set(suffix "")
set(gpu cuda_cnn_kernels)
if(on_host)
  add_subdirectory(../../support/host_gpu host_gpu)
  function(reins_add_host_kernels name)
    add_library(${name} OBJECT kernels_on_host.cpp)
    target_compile_options(${name} PRIVATE ${ARGN} -Wno-unknown-pragmas)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
    target_link_libraries(${name} PRIVATE host_gpu)
  endfunction()
  reins_add_host_kernels(host_kernels -O2 -fno-strict-aliasing -fno-math-errno)
  set(suffix _on_host)
  set(gpu host_kernels host_gpu)

  add_executable(cuda_cnn_on_host)
  target_link_libraries(cuda_cnn_on_host PRIVATE cuda_cnn_main cuda_cnn_network ${gpu})
endif()

add_executable(bench_cuda_kernels${suffix} ${PROJECT_SOURCE_DIR}/benchmarks/cuda_kernels.cpp)
target_link_libraries(bench_cuda_kernels${suffix} PRIVATE cuda_cnn_network ${gpu})

set(sources convolver_cases.cpp)
add_executable(cuda_cases convolver_cases.cpp)
if(TARGET libtorch::cpu)
  list(APPEND sources libtorch_cases.cpp)
  target_sources(cuda_cases PRIVATE libtorch_cases.cpp)
  target_link_libraries(cuda_cases PRIVATE libtorch::cpu)
  target_link_options(cuda_cases PRIVATE LINKER:--allow-shlib-undefined)

  add_executable(bench_cuda_eager EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/cuda_eager.cpp)
  target_include_directories(bench_cuda_eager PRIVATE ../.. ${PROJECT_SOURCE_DIR}/examples)
  target_compile_options(bench_cuda_eager PRIVATE -O1)
  target_link_libraries(bench_cuda_eager PRIVATE reins_program libtorch::all)
  target_link_options(bench_cuda_eager PRIVATE LINKER:--allow-shlib-undefined)
endif()
# These only call code that is compiled elsewhere, and build much faster unoptimised.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(cuda_cases PRIVATE cuda_cnn_network contract_main)

if(on_host)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
  reins_add_host_kernels(checked_host_kernels -O1 -g1 -fno-strict-aliasing ${sanitize})
  target_link_libraries(cuda_cases PRIVATE checked_host_kernels host_gpu)
  target_link_options(cuda_cases PRIVATE ${sanitize})
  set(environment ASAN_OPTIONS=detect_leaks=0 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1)
  set(except "")
else()
  target_link_libraries(cuda_cases PRIVATE ${gpu})
  # With TF32, rounding would decide some of pooling's maxima, and hide a small fault.
  set(environment NVIDIA_TF32_OVERRIDE=0)
  set(except "^host: ")
endif()

if(REINS_BUILD_GPU_RUN)
  reins_add_cases("${CMAKE_COMMAND};-E;env;${environment};$<TARGET_FILE:cuda_cases>" ""
    SOURCES ${sources} EXCEPT "${except}"
    PROPERTIES LABELS cuda_cases SKIP_REGULAR_EXPRESSION "SKIPPED:")
  return()
endif()

add_dependencies(cuda_cases reins_stand_in_paths)
list(APPEND environment --unset=CUDA_VISIBLE_DEVICES
  LD_LIBRARY_PATH=${REINS_PATH_STAND_IN} STAND_IN_MACHINE=count=1)
reins_add_cases("${CMAKE_COMMAND};-E;env;${environment};$<TARGET_FILE:cuda_cases>"
  "cuda_cnn on the host GPU: " SOURCES ${sources} PROPERTIES LABELS gpu/cuda_cnn TIMEOUT 300)

reins_add_pytest_folder(ENVIRONMENT REINS_PATH_STAND_IN=${REINS_PATH_STAND_IN} REINS_NVCC=${REINS_NVCC}
  REINS_CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR} REINS_MAKE=${CMAKE_MAKE_PROGRAM})
