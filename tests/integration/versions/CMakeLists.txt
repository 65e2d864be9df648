# The library's tables and rules against the CSV files in REINS_DATA_DIR.
reins_add_test_program(table_tests LIBRARIES reins_test_data)
