# What a release adds to install.cmake: the single header, the program, the notices, and CPack.

set(reins_single_header ${PROJECT_BINARY_DIR}/single-header)
install(CODE "
  execute_process(COMMAND \"\${CMAKE_COMMAND}\" \"-DOUTPUT=${reins_single_header}\"
    -P \"${CMAKE_CURRENT_LIST_DIR}/amalgamate.cmake\" RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR \"The single header could not be written\")
  endif()")
install(DIRECTORY ${reins_single_header} DESTINATION ${CMAKE_INSTALL_DATADIR}/reins)

file(READ LICENSE reins_notices)

# Adds the licence of a library that is compiled into the program, from its package or its sources.
function(reins_add_notice name debian_package)
  string(REPLACE - _ package ${name})
  string(TOLOWER ${package} fetched)
  set(prefixes ${${package}_DIR}/../../.. ${${package}_DIR}/../../../..)
  set(patterns ${reins_downloads}/${fetched}-src/LICENSE*)
  foreach(prefix IN LISTS prefixes)
    list(APPEND patterns
      ${prefix}/share/doc/${debian_package}/copyright ${prefix}/share/licenses/${name}*/LICENSE*)
  endforeach()
  file(GLOB found ${patterns})
  if(NOT found)
    set(reins_missing_notices ${reins_missing_notices} ${name} PARENT_SCOPE)
    return()
  endif()
  list(GET found 0 file)
  file(READ ${file} notice)
  set(reins_notices "${reins_notices}\nThe program contains ${name}:\n\n${notice}" PARENT_SCOPE)
endfunction()

if(TARGET reins_cli)
  install(TARGETS reins_cli)
  reins_add_notice(CLI11 libcli11-dev)
  reins_add_notice(nlohmann-json nlohmann-json3-dev)
  if(reins_missing_notices)
    list(JOIN reins_missing_notices " and " reins_missing_notices)
    install(CODE "message(NOTICE \"No licence text was found for ${reins_missing_notices}. \"
      \"Add it to the copyright file before you pass the reins program on.\")")
  endif()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  string(TOLOWER ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR} CPACK_SYSTEM_NAME)
else()
  set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE all)
  set(CPACK_SYSTEM_NAME headers)
endif()
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${reins_notices}")
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/reins)

set(CPACK_PACKAGE_CONTACT "The reins authors" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_VENDOR "The reins authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${reins_description})
set(CPACK_PACKAGE_DESCRIPTION [[
A header-only C++17 library that makes a training program use the CPUs, GPUs
and memory it was given, and says why a GPU will not work.]])
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(\\.git|\\.deps|build[^/]*|data|runs)(/|$)")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
