# What is built for Windows.

reins_add_plugin(statics_plugin cross/windows/os/statics_plugin.cpp REINS_PATH_STATICS_PLUGIN
  -fwhole-program)
reins_add_plugin(openmp_loop cross/windows/os/openmp_loop.cpp REINS_PATH_OPENMP_LOOP -fopenmp)
target_link_options(openmp_loop PRIVATE -fopenmp)

# windows.h comes only after the portable tests, whose names its macros would change.
reins_add_suite(reins_tests
  SOURCES ${portable_tests} cross/windows/os/dll_test.cpp cross/windows/os/job_test.cpp
    cross/windows/os/process_mask_test.cpp cross/windows/os/rivals_test.cpp cross/windows/os/runtimes_test.cpp
    cross/windows/os/threads_test.cpp cross/windows/os/variables_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json statics_plugin_path openmp_loop_path)

include(windows_os.cmake)
include(windows_gpu.cmake)
include(windows_cli.cmake)
include(${tests}/integration/packaging/windows.cmake)

reins_add_suite(memory_tests SOURCES ${portable_memory_tests} LIBRARIES ${memory_libraries})

reins_add_pytest("the headers beside windows.h" cross/test_windows_headers.py
  "REINS_COMPILER=${CMAKE_CXX_COMPILER} $<JOIN:$<TARGET_PROPERTY:reins_program,INTERFACE_COMPILE_OPTIONS>, >")
