#define CATCH_CONFIG_RUNNER  // NOLINT(readability-identifier-naming)
#include "support/catch.hpp"
#include "support/isolated.hpp"

int main(int argc, char** argv) {
  support::main_argv = argv;
  return Catch::Session().run(argc, argv);
}
