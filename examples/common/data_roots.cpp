// Separate from dataset.cpp, so that a program that downloads nothing need not link libcurl.
#include <cstdlib>

#include "common/dataset.hpp"

namespace examples {

data_roots default_data_roots() {
  const std::filesystem::path sources = REINS_SOURCE_DIR;
  const char* chosen = std::getenv("REINS_DATA_DIR");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  return {{is_chosen ? chosen : sources.parent_path() / "shared", "/usr/share/datasets",
           REINS_PACKAGED_DATA_DIR},
          is_chosen ? chosen : sources / "data"};
}

}  // namespace examples
