# Without Catch2 and a network, the headers can still be installed.
reins_use(Catch2 OPTIONAL)
if(NOT TARGET Catch2::Catch2)
  message(WARNING "The tests are left out: Catch2 2.13 is not installed and could not be downloaded")
  return()
endif()
include(${PROJECT_SOURCE_DIR}/cmake/add_tests.cmake)

add_subdirectory(support)
add_subdirectory(unit)
if(REINS_BUILD_INTEGRATION_TESTS)
  add_subdirectory(gpu)
  add_subdirectory(integration)
endif()
