add_executable(share_job job.cpp)
target_link_libraries(share_job PRIVATE reins_program nlohmann_json::nlohmann_json)

set(environment REINS_MPIRUN=${REINS_MPIRUN})
foreach(name STAND_IN GNU_OPENMP LLVM_OPENMP)
  list(APPEND environment REINS_PATH_${name}=${REINS_PATH_${name}})
endforeach()
reins_add_pytest_folder(ENVIRONMENT ${environment})
