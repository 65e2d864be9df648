# Writes paths.cpp, which defines support::path_of, from each variable REINS_PATH_<NAME>. The paths
# are in that one file so that installing another runtime recompiles no test.

get_directory_property(variables VARIABLES)
list(FILTER variables INCLUDE REGEX "^REINS_PATH_")
set(lookups "")
foreach(variable IN LISTS variables)
  string(REPLACE REINS_PATH_ "" name ${variable})
  string(APPEND lookups "  if (name == \"${name}\") return \"${${variable}}\";\n")
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/paths.cpp.in paths.cpp @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/paths.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
