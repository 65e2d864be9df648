# ./dev gpu itself. It builds its own programs, so a sanitizer would see nothing new.

add_test(NAME "./dev gpu refuses a machine with no GPU, and rehearses on the stand-in"
  COMMAND ${REINS_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties("./dev gpu refuses a machine with no GPU, and rehearses on the stand-in"
  PROPERTIES TIMEOUT 900 ENVIRONMENT
  "CXX=${CMAKE_CXX_COMPILER};REINS_STAND_IN=${REINS_PATH_STAND_IN};REINS_REAL_STUB=${REINS_PATH_REAL_STUB}")
