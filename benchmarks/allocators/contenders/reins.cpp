#include "reins.hpp"

std::unique_ptr<bench::contender> bench::make_contender(const terms& given) {
  return given.limit == 0 ? std::make_unique<reins_arena>()
                          : std::make_unique<reins_arena>(given.limit);
}
