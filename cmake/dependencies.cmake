# The three header-only libraries that the tests and programs use. The library itself uses none.
# Each is taken from the first of these that has it:
#
#   1. find_package.
#   2. The distribution's package, unpacked into the build folder by apt. This needs no root, and
#      serves a machine that can reach its package mirror and nothing else.
#   3. FetchContent, from the release below.
#
# -DFETCHCONTENT_FULLY_DISCONNECTED=ON leaves only the first.

# The oldest version that works, the Debian package, the release and its SHA-256.
set(reins_source_of_Catch2 2.13 catch2
  https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
  d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943)
set(reins_source_of_CLI11 2.1 libcli11-dev
  https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
  f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
set(reins_source_of_nlohmann_json 3.9 nlohmann-json3-dev
  https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
  d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)

set(reins_downloads ${PROJECT_BINARY_DIR}/_deps)

# Unpacks `package` into `folder`, if apt is there and offers it.
function(reins_unpack_with_apt package folder)
  set(lists ${reins_downloads}/apt)
  set(own_lists -o Dir::State::Lists=${lists} -o Dir::Cache=${lists} -o APT::Sandbox::User=root)
  set(quietly WORKING_DIRECTORY ${folder} OUTPUT_QUIET ERROR_QUIET)
  file(MAKE_DIRECTORY ${folder} ${lists}/partial)
  execute_process(COMMAND apt-get download ${package} RESULT_VARIABLE status ${quietly})
  if(NOT status EQUAL 0)  # The system's package lists may be absent or old.
    execute_process(COMMAND apt-get ${own_lists} update ${quietly})
    execute_process(COMMAND apt-get ${own_lists} download ${package} ${quietly})
  endif()
  file(GLOB archive ${folder}/*.deb)
  execute_process(COMMAND dpkg-deb --extract ${archive} . ${quietly})
endfunction()

# Adds the release at `url` as a subproject, if it can be downloaded.
function(reins_fetch name url sha256)
  get_filename_component(archive ${url} NAME)
  set(archive ${reins_downloads}/${name}-${archive})
  if(NOT EXISTS ${archive})
    # FetchContent's own download would end the configuration on a machine with no network.
    file(DOWNLOAD ${url} ${archive} STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 20)
    if(NOT status MATCHES "^0;")
      file(REMOVE ${archive})
      return()
    endif()
  endif()
  include(FetchContent)
  FetchContent_Declare(${name} URL ${archive} URL_HASH SHA256=${sha256})
  FetchContent_MakeAvailable(${name})
  # The project's warnings are for its own code.
  get_target_property(folders ${name} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${name} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${folders}")
endfunction()

# Defines the target NAME::NAME. Unless OPTIONAL follows, a failure ends the configuration.
function(reins_use name)
  if(TARGET ${name}::${name})
    return()
  endif()
  list(POP_FRONT reins_source_of_${name} version package url sha256)
  find_package(${name} ${version} QUIET)
  if(NOT ${name}_FOUND AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    set(folder ${reins_downloads}/${package})
    if(NOT EXISTS ${folder}/usr)
      message(STATUS "${name} is not installed: downloading it into ${reins_downloads}")
      reins_unpack_with_apt(${package} ${folder})
    endif()
    find_package(${name} ${version} QUIET PATHS ${folder}/usr NO_CMAKE_FIND_ROOT_PATH NO_DEFAULT_PATH)
  endif()
  if(NOT ${name}_FOUND AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    reins_fetch(${name} ${url} ${sha256})
  endif()
  if(NOT TARGET ${name}::${name} AND NOT ARGN STREQUAL OPTIONAL)
    message(FATAL_ERROR "Could not find ${name} ${version}, or download it. Install it (on Debian, "
                        "${package}), or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
endfunction()
