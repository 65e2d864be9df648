find_package(JPEG REQUIRED)
reins_find_plain_library(examples_exif libexif/exif-data.h exif)
reins_find_plain_library(examples_highway hwy/highway.h hwy)
reins_find_plain_library(examples_lmdb lmdb.h lmdb)
reins_find_plain_library(examples_webp webp/decode.h webp)
reins_find_plain_library(examples_webp_demux webp/demux.h webpdemux)

add_library(examples_images STATIC
  batches.cpp decode.cpp exif.cpp folder.cpp geometry.cpp jpeg.cpp lmdb.cpp
  lmdb_index.cpp loader.cpp png.cpp transform.cpp webp.cpp)
target_link_libraries(examples_images
  PUBLIC examples_common
  PRIVATE JPEG::JPEG PNG::PNG examples_exif examples_highway examples_lmdb examples_webp_demux
          examples_webp)
set_source_files_properties(geometry.cpp jpeg.cpp transform.cpp PROPERTIES COMPILE_OPTIONS -O2)

# Photographs for the tests and the benchmark, from Debian's wallpapers.
find_path(REINS_BACKGROUNDS mate/nature/Dune.jpg
          PATHS ${CMAKE_PREFIX_PATH} /usr PATH_SUFFIXES share/backgrounds)
