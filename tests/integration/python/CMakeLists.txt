reins_add_pytest("a guest in Python agrees with threadpoolctl" .
  ENVIRONMENT REINS_GUEST_PLUGIN=$<TARGET_FILE:guest_plugin>)
