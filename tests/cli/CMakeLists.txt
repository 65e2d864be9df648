set(environment REINS_CLI=$<TARGET_FILE:reins_cli>)
foreach(name STAND_IN STAND_IN_NO_NVML STAND_IN_OLD REAL_STUB)
  list(APPEND environment "REINS_PATH_${name}=${REINS_PATH_${name}}")
endforeach()

foreach(subject machine program snapshots)
  add_test(NAME cli/${subject} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${REINS_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                   ${CMAKE_CURRENT_SOURCE_DIR}/test_${subject}.py)
  set_tests_properties(cli/${subject} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
