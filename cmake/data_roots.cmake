# The definitions for examples/common/data_roots.cpp.

# Debian's dataset-fashion-mnist, or a copy under CMAKE_PREFIX_PATH.
find_path(REINS_PACKAGED_DATA fashion-mnist/train-images-idx3-ubyte.gz
          PATHS ${CMAKE_PREFIX_PATH} PATH_SUFFIXES share/datasets)
set(packaged_data /usr/share/datasets)
if(REINS_PACKAGED_DATA)
  set(packaged_data ${REINS_PACKAGED_DATA})
endif()

set(reins_data_root_definitions
  REINS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" REINS_PACKAGED_DATA_DIR="${packaged_data}")
