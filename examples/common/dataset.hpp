// Finds a standard dataset on this machine, or downloads it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace examples {

struct dataset {
  std::string name;  ///< Also the name of its folder.
  std::string site;  ///< The publisher's URL, less the file's name.
  std::string file;  ///< What is downloaded.
  std::size_t size;
  std::string checksum;  ///< SHA-256.
  /// What is kept of a .tar.gz. With none, the download itself is kept.
  std::vector<std::filesystem::path> members;
};

/// Folders that hold one folder a dataset.
struct data_roots {
  std::vector<std::filesystem::path> searched;
  std::filesystem::path downloads;  ///< Searched last.
};

/// REINS_DATA_DIR, or else ../shared and data/ by the sources; then the system's packages.
[[nodiscard]] data_roots default_data_roots();

/// The folder with the dataset's files. A `mirror` that is not empty replaces the publisher.
/// If the download fails, nothing is kept and the error says what to put where.
[[nodiscard]] std::filesystem::path find_or_download(const dataset& wanted, const data_roots& roots,
                                                     const std::string& mirror);

}  // namespace examples
