add_executable(share_tests ../../unit/share/division_test.cpp ../../unit/share/leases_test.cpp ../../unit/share/ranks_test.cpp)
target_link_libraries(share_tests PRIVATE reins_test_support)
reins_add_tests(share_tests)

if(REINS_SANITIZE)
  return()
endif()

add_executable(share_job job.cpp)
target_link_libraries(share_job PRIVATE reins_program nlohmann_json::nlohmann_json)

set(environment REINS_BUILD_DIR=${PROJECT_BINARY_DIR} REINS_MPIRUN=${REINS_MPIRUN})
foreach(name STAND_IN GNU_OPENMP LLVM_OPENMP)
  list(APPEND environment "REINS_PATH_${name}=$<$<BOOL:${REINS_PATH_${name}}>:${REINS_PATH_${name}}>")
endforeach()
foreach(subject fair_share lease_folder per_rank)
  reins_add_pytest(share/${subject} test_${subject}.py ENVIRONMENT ${environment})
endforeach()
