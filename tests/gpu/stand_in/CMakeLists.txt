# The stand-in's own tests.
reins_add_test_program(stand_in_tests SOME_ALONE LIBRARIES on_stand_in)
