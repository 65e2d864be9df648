# reins.exe, and the tests of `reins run` and `reins top` in tests/cross/windows/cli/.

add_subdirectory(${PROJECT_SOURCE_DIR}/tools/reins reins)
target_link_options(reins_cli PRIVATE -s)  # Wine would read its symbols at each start.

foreach(name child parent)
  add_executable(cli_${name} ${tests}/cross/windows/cli/programs/${name}.cpp)
  target_link_libraries(cli_${name} PRIVATE reins_program)
  target_link_options(cli_${name} PRIVATE -static -s)
endforeach()
target_compile_options(cli_child PRIVATE -fopenmp)
target_link_options(cli_child PRIVATE -fopenmp -municode)

foreach(subject limits start top)
  reins_add_pytest(cli/${subject} cross/windows/cli/test_${subject}.py
    REINS_CLI=$<TARGET_FILE:reins_cli> REINS_CHILD=$<TARGET_FILE:cli_child>
    REINS_PARENT=$<TARGET_FILE:cli_parent> REINS_OBJDUMP=${CMAKE_OBJDUMP}
    REINS_PATH_STAND_IN=${REINS_PATH_STAND_IN})
endforeach()
set_tests_properties(cli/top PROPERTIES RUN_SERIAL ON)  # A crowded job must get two CPUs.
