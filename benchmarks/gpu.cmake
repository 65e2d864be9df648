# The GPU benchmarks. `./dev gpu` builds them too, so they may need nothing but cuda.h.

foreach(name gpu_waits)
  add_executable(bench_${name} ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
  target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(bench_${name} PRIVATE -O2)
  target_link_libraries(bench_${name} PRIVATE reins_program reins_cuda_headers)
  if(TARGET benchmarks)
    add_dependencies(benchmarks bench_${name})
  endif()
endforeach()
