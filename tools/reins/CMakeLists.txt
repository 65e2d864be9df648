# The command line. It needs neither LibTorch nor the CUDA toolkit, and links no CUDA library.

if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.9 REQUIRED)
endif()
find_path(REINS_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)

add_executable(reins_cli
  advise_command.cpp doctor_command.cpp doctor_text.cpp examination.cpp frameworks.cpp
  gpu_survey.cpp gpus_command.cpp gpus_json.cpp gpus_text.cpp input.cpp interpreter.cpp main.cpp
  snapshot.cpp snapshot_json.cpp terminal.cpp typed_version.cpp wheel_files.cpp
  run_command.cpp run/framework_limits.cpp run/installed.cpp run/launch.cpp run/program.cpp
  run/remarks.cpp run/settings.cpp spelling.cpp top_command.cpp top/crowding.cpp top/frame.cpp
  top/json.cpp top/processes.cpp top/usage.cpp top/watch.cpp)
if(WIN32)
  # These come last, so that in a unity build the macros of windows.h reach no other.
  target_sources(reins_cli PRIVATE
    windows/capture.cpp windows/child.cpp windows/command_line.cpp windows/execute.cpp
    windows/host.cpp windows/parameters.cpp windows/processes.cpp windows/program.cpp
    windows/python_layout.cpp windows/screen.cpp windows/shell.cpp)
  target_compile_definitions(reins_cli PRIVATE NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
  target_link_libraries(reins_cli PRIVATE ntdll)
  if(MSVC)
    target_compile_options(reins_cli PRIVATE /bigobj)
  else()
    # Binutils takes time that is quadratic in a file's inline functions, unless they are local.
    target_compile_options(reins_cli PRIVATE -Wa,-mbig-obj
      $<$<AND:$<CXX_COMPILER_ID:GNU>,$<BOOL:$<TARGET_PROPERTY:UNITY_BUILD>>>:-fwhole-program>)
    target_link_options(reins_cli PRIVATE -static)  # It needs no DLL of MinGW's.
  endif()
else()
  target_sources(reins_cli PRIVATE
    linux/capture.cpp linux/host.cpp linux/preload.cpp linux/processes.cpp linux/program.cpp
    linux/python_layout.cpp linux/screen.cpp linux/shell.cpp)
endif()
target_include_directories(reins_cli PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
reins_compile_together(reins_cli)
set_target_properties(reins_cli PROPERTIES OUTPUT_NAME reins)
target_include_directories(reins_cli SYSTEM PRIVATE ${REINS_CLI11_INCLUDE})
target_link_libraries(reins_cli PRIVATE reins_program nlohmann_json::nlohmann_json)
