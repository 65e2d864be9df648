# Windows on x86-64, with Debian's g++-mingw-w64-x86-64-posix. Before GCC 13, the compiler's other
# flavour, win32, has no std::thread.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

set(CMAKE_FIND_ROOT_PATH /usr/x86_64-w64-mingw32)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
# A package in the host's /usr would put the host's C headers on the include path.
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
