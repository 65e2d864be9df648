find_package(LibArchive REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(example_tests
  corpus_test.cpp dataset_test.cpp documents_test.cpp idx_test.cpp models_test.cpp)
target_link_libraries(example_tests PRIVATE
  reins_test_support text_cnn_data wgan_gp_data libtorch::cpu LibArchive::LibArchive PNG::PNG ZLIB::ZLIB)
set_source_files_properties(models_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # for CHECK
reins_leave_unoptimised(example_tests)
reins_add_tests(example_tests)

add_executable(dump_batches dump_batches.cpp)
target_link_libraries(dump_batches PRIVATE examples_images examples_highway)
reins_leave_unoptimised(dump_batches)

reins_add_pytest_folder(ENVIRONMENT REINS_LIBTORCH=${REINS_LIBTORCH} REINS_MPIRUN=${REINS_MPIRUN}
  REINS_PATH_STAND_IN=${REINS_PATH_STAND_IN} REINS_BACKGROUNDS=${REINS_BACKGROUNDS})
