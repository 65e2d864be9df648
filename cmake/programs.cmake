# How this project's own programs are compiled. None of it reaches users of reins::reins.

option(REINS_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(REINS_SANITIZE "" CACHE STRING "The value of -fsanitize=")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Link this to get reins with the project's flags.
add_library(reins_program INTERFACE)
target_link_libraries(reins_program INTERFACE reins::reins)
target_compile_options(reins_program INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wold-style-cast -Wcast-qual
  -Wnon-virtual-dtor -Woverloaded-virtual -Wdouble-promotion -Wformat=2 -Wundef
  $<$<BOOL:${REINS_WARNINGS_AS_ERRORS}>:-Werror>)
# RPATH, unlike RUNPATH, also serves the dependencies of libraries in a private prefix.
target_link_options(reins_program INTERFACE LINKER:--disable-new-dtags)

if(REINS_SANITIZE)
  set(reins_sanitize_flags -fsanitize=${REINS_SANITIZE} -fno-sanitize-recover=all)
  target_compile_options(reins_program INTERFACE ${reins_sanitize_flags} -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(reins_program INTERFACE ${reins_sanitize_flags})
endif()
