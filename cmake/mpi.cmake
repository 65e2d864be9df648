# Finds MPI for the data-parallel example. If there is one, REINS_MPIRUN is bin/mpirun, which starts
# its launcher.

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND OR NOT MPIEXEC_EXECUTABLE)
  message(NOTICE "No MPI was found, so text_cnn_mpi is left out. Install Open MPI or MPICH.")
  return()
endif()

# A script and not a link, because Open MPI's launcher reads the name that it was started under.
set(REINS_MPIRUN ${PROJECT_BINARY_DIR}/bin/mpirun)
file(GENERATE OUTPUT ${REINS_MPIRUN} CONTENT "#!/bin/sh\nexec '${MPIEXEC_EXECUTABLE}' \"$@\"\n"
  FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
