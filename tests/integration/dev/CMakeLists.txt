# ./dev gpu itself. It builds its own programs, so a sanitizer would see nothing new.

reins_add_pytest("./dev gpu refuses a machine with no GPU, and rehearses on the stand-in" .
  SECONDS 150 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} REINS_STAND_IN=${REINS_PATH_STAND_IN}
  REINS_REAL_STUB=${REINS_PATH_REAL_STUB})
