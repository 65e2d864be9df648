# Tests that need a compiler and Catch2 alone.

add_subdirectory(cpu)
add_subdirectory(memory)
add_subdirectory(os)
add_subdirectory(pool)
add_subdirectory(share)

# These start no thread.
if(NOT REINS_SANITIZE STREQUAL thread)
  add_subdirectory(core)
  add_subdirectory(gpu)
  add_subdirectory(versions)
endif()
