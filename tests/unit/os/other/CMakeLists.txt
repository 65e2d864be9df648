# The library as it is compiled for a system that it does not know.
reins_add_test_program(other_system_tests LIBRARIES OpenMP::OpenMP_CXX)
target_compile_options(other_system_tests PRIVATE -U__linux__)
