# The GPU layer and the doctor on Windows, against the stand-in as nvcuda.dll and nvml.dll.

add_subdirectory(${tests}/support/stand_in stand_in)
target_compile_definitions(reins_stand_in_paths INTERFACE
  REINS_PATH_RUNTIME="${reins_runtime_folder}")

reins_add_suite(gpu_tests
  SOURCES unit/versions/windows_test.cpp unit/gpu/mask_test.cpp unit/gpu/selection_test.cpp gpu/driver/devices_test.cpp
    gpu/driver/driver_test.cpp gpu/driver/proof_test.cpp gpu/driver/scheduling_test.cpp gpu/driver/visible_gpus_test.cpp
    gpu/driver/waits_test.cpp cross/windows/probe_threads_test.cpp
  LIBRARIES reins_stand_in_paths reins_cuda_headers)
target_compile_definitions(gpu_tests PRIVATE REINS_PATH_PTXAS="")

# It has NVIDIA's headers declare every version of each function, so it is compiled alone.
reins_add_suite(abi_tests SOURCES gpu/driver/abi_test.cpp
  LIBRARIES reins_stand_in_paths reins_cuda_headers reins_nvml_headers)

add_executable(cli_python ${tests}/cross/windows/cli/programs/python.cpp)
target_link_libraries(cli_python PRIVATE reins_program)
reins_add_pytest(cli/gpus cross/windows/cli/test_gpus.py
  REINS_CLI=$<TARGET_FILE:reins_cli> REINS_CHILD=$<TARGET_FILE:cli_child>
  REINS_PYTHON_STAND_IN=$<TARGET_FILE:cli_python> REINS_OBJCOPY=${CMAKE_OBJCOPY}
  REINS_PATH_STAND_IN=${REINS_PATH_STAND_IN})
