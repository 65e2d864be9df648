if(NOT REINS_PATH_STAND_IN)
  message(WARNING "The arena's tests are left out: they need cuda.h and nvml.h")
  return()
endif()

add_executable(memory_tests
  ../../support/any_arena.cpp
  capture_test.cpp
  ../../unit/memory/containers_test.cpp
  ../../unit/memory/contract_test.cpp
  failures_test.cpp
  ../../unit/memory/host_test.cpp
  model.cpp
  model_test.cpp
  ../../unit/memory/process_test.cpp
  reports_test.cpp
  streams_test.cpp
  whole_process_test.cpp)
reins_add_threadless(memory_tests cost_test.cpp ../../unit/memory/limit_test.cpp ../../unit/memory/ram_test.cpp)
target_link_libraries(memory_tests PRIVATE reins_test_data reins_stand_in_paths reins_cuda_headers)
reins_add_tests(memory_tests)

# A bad free is handled by NDEBUG, so each plug-in fixes that whatever the build's type.
function(reins_add_arena_plugin name flag)
  add_library(arena_${name} MODULE ../../unit/memory/plugin.cpp)
  set_target_properties(arena_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_compile_options(arena_${name} PRIVATE ${flag})
  target_link_libraries(arena_${name} PRIVATE reins_program)
  string(TOUPPER ${name} macro)
  target_compile_definitions(memory_tests PRIVATE
    REINS_PATH_${macro}="$<TARGET_FILE:arena_${name}>")
  add_dependencies(memory_tests arena_${name})
endfunction()

reins_add_arena_plugin(debug_plugin -UNDEBUG)
reins_add_arena_plugin(release_plugin -DNDEBUG)

find_path(REINS_THRUST_INCLUDE thrust/device_vector.h
  PATHS ${reins_cuda_roots} NO_DEFAULT_PATH PATH_SUFFIXES include/cccl include)
if(REINS_THRUST_INCLUDE)
  reins_add_threadless(memory_tests thrust_test.cpp)
  # Thrust's own device_reference binds a null pointer, to learn a type.
  set_source_files_properties(thrust_test.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=null
    COMPILE_DEFINITIONS THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  target_include_directories(memory_tests SYSTEM PRIVATE ${REINS_THRUST_INCLUDE})
else()
  reins_skip_test("Thrust runs on an arena" "Thrust's headers, from the CUDA toolkit")
endif()

if(REINS_SANITIZE)
  return()
endif()
if(REINS_NVCC_LACKS)
  reins_skip_test("nvcc compiles Thrust on an arena" "${REINS_NVCC_LACKS}")
  return()
endif()

# Each takes many seconds, so it is a step of the build, which runs only after a header changes.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
foreach(standard 17 20)
  add_custom_command(OUTPUT thrust_on_gpu_${standard}.o
    COMMAND ${REINS_NVCC} -std=c++${standard} -fdevice-syntax-only -Xcompiler=-fsyntax-only
      $<$<BOOL:${REINS_WARNINGS_AS_ERRORS}>:-Werror=all-warnings> -I${PROJECT_SOURCE_DIR}/include
      -c ${CMAKE_CURRENT_SOURCE_DIR}/thrust_on_gpu.cu -o thrust_on_gpu_${standard}.o
    COMMAND ${CMAKE_COMMAND} -E touch thrust_on_gpu_${standard}.o
    DEPENDS thrust_on_gpu.cu ${headers}
    COMMENT "Compiling Thrust on an arena with nvcc, as C++${standard}"
    COMMAND_EXPAND_LISTS VERBATIM)
endforeach()
add_custom_target(thrust_on_gpu ALL DEPENDS thrust_on_gpu_17.o thrust_on_gpu_20.o)
