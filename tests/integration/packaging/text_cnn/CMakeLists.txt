# text_cnn as somebody's own project. It stands beside copies of examples/text_cnn and
# examples/common, and takes reins from an install. LIBTORCH is LibTorch's folder.

cmake_minimum_required(VERSION 3.16)
project(text_cnn CXX)

find_package(reins 0.1 REQUIRED)

find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_path(CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

file(GLOB sources common/*.cpp text_cnn/*.cpp)
add_executable(train ${sources})
set_target_properties(train PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(train PRIVATE cxx_std_20)
target_compile_definitions(train PRIVATE
  REINS_SOURCE_DIR="${PROJECT_SOURCE_DIR}" REINS_PACKAGED_DATA_DIR="/usr/share/datasets")
target_include_directories(train PRIVATE .)
target_include_directories(train SYSTEM PRIVATE
  ${CLI11_INCLUDE} ${LIBTORCH}/include ${LIBTORCH}/include/torch/csrc/api/include)
target_link_libraries(train PRIVATE reins::reins
  ${LIBTORCH}/lib/libtorch_cpu.so ${LIBTORCH}/lib/libc10.so CURL::libcurl LibArchive::LibArchive
  nlohmann_json::nlohmann_json OpenSSL::Crypto ZLIB::ZLIB ${CSV_LIBRARY} ${UTF8PROC_LIBRARY})
