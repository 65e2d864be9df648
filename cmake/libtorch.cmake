# Imports LibTorch from an unpacked archive, a wheel's torch/ folder or a conda prefix.
#
# TorchConfig.cmake is not used: for a CUDA wheel it demands a matching CUDA toolkit, which
# nothing here needs, and it cannot import two builds into one project.

set(REINS_LIBTORCH "" CACHE PATH "The LibTorch folder, with lib/ and include/")

# Defines NAME::headers; NAME::cpu, the CPU library alone; and NAME::all, with CUDA where the build
# has it. REINS_INTERFACE_OF_<NAME> is the same for builds that can be linked with the same objects.
function(reins_import_libtorch name root)
  if(NOT EXISTS ${root}/lib/libtorch_cpu.so)
    message(FATAL_ERROR "${root} is no LibTorch: it has no lib/libtorch_cpu.so")
  endif()

  add_library(${name}::headers INTERFACE IMPORTED)
  target_include_directories(${name}::headers INTERFACE
    ${root}/include ${root}/include/torch/csrc/api/include)
  target_compile_features(${name}::headers INTERFACE cxx_std_20)

  set(old_abi "")
  set(config ${root}/share/cmake/Torch/TorchConfig.cmake)
  if(EXISTS ${config})
    file(STRINGS ${config} old_abi REGEX "_GLIBCXX_USE_CXX11_ABI=0")
    if(old_abi)
      target_compile_definitions(${name}::headers INTERFACE _GLIBCXX_USE_CXX11_ABI=0)
    endif()
  endif()

  set(interface "${old_abi}")
  foreach(header version.h macros/cmake_macros.h)
    set(text ${root})
    if(EXISTS ${root}/include/torch/headeronly/${header})
      file(READ ${root}/include/torch/headeronly/${header} text)
    endif()
    string(APPEND interface "${text}")
  endforeach()
  string(MD5 interface "${interface}")
  string(SUBSTRING ${interface} 0 8 interface)
  set(REINS_INTERFACE_OF_${name} ${interface} PARENT_SCOPE)

  add_library(${name}::cpu INTERFACE IMPORTED)
  target_link_libraries(${name}::cpu INTERFACE
    ${name}::headers ${root}/lib/libtorch_cpu.so ${root}/lib/libc10.so)
  # A conda build needs the newer libstdc++ that it ships with.
  if(EXISTS ${root}/lib/libstdc++.so)
    target_link_libraries(${name}::cpu INTERFACE ${root}/lib/libstdc++.so)
  endif()

  # No symbol of libtorch.so is named, yet it is what loads the CUDA back end.
  add_library(${name}::all INTERFACE IMPORTED)
  target_link_libraries(${name}::all INTERFACE
    "-Wl,--push-state,--no-as-needed" ${root}/lib/libtorch.so "-Wl,--pop-state" ${name}::cpu)
endfunction()

if(REINS_BUILD_EXAMPLES AND NOT REINS_LIBTORCH)
  if(NOT EXISTS ${reins_site_packages}/torch)
    message(FATAL_ERROR "The examples need LibTorch: set REINS_LIBTORCH, or run ./dev build")
  endif()
  set(REINS_LIBTORCH ${reins_site_packages}/torch)
endif()

# The builds that tests and benchmarks run against.
set(reins_libtorch_builds "")
if(REINS_LIBTORCH)
  reins_import_libtorch(libtorch ${REINS_LIBTORCH})
  list(APPEND reins_libtorch_builds libtorch)
  if(EXISTS ${REINS_DEPS_DIR}/conda/lib/libtorch_cpu.so)
    reins_import_libtorch(conda ${REINS_DEPS_DIR}/conda)
    list(APPEND reins_libtorch_builds conda)
  endif()
endif()
