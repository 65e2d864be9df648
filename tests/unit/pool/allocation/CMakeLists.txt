# A program of its own, since it replaces malloc.
reins_add_test_program(pool_allocation_tests)
