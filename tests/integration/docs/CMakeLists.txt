# The manual's code, commands and links.

set(environment CTEST=${CMAKE_CTEST_COMMAND} REINS_CLI=$<TARGET_FILE:reins_cli>)

# The variable is set, if only to nothing, where the blocks that name a library can be compiled.
macro(reins_manual_headers library target)
  set(folders $<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES>)
  list(APPEND environment REINS_HEADERS_${library}=$<JOIN:${folders},:>)
endmacro()

reins_manual_headers(libtorch libtorch::cpu)
if(TARGET reins_cudnn_headers)
  reins_manual_headers(cuda reins_cudnn_headers)
endif()
if(REINS_MPIRUN)
  reins_manual_headers(mpi MPI::MPI_CXX)
endif()

reins_add_pytest(docs . SECONDS 40 ENVIRONMENT ${environment})
