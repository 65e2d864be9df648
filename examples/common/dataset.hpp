// Finds a standard dataset on this machine, or downloads it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace examples {

struct dataset {
  std::string name;  ///< Also the name of its folder.
  std::string site;  ///< The publisher's URL, without the file's name.
  std::string file;  ///< What is downloaded.
  std::size_t size;
  std::string checksum;  ///< SHA-256.
  /// The files to extract from a .tar.gz. If empty, the download itself is kept.
  std::vector<std::filesystem::path> members;
};

/// Folders that hold one subfolder for each dataset.
struct data_roots {
  std::vector<std::filesystem::path> searched;
  std::filesystem::path downloads;  ///< Searched last.
};

/// Searches REINS_DATA_DIR and then the system's packages. Without that variable, searches
/// ../shared beside the sources first, and downloads into data/.
[[nodiscard]] data_roots default_data_roots();

/// Returns the folder with the dataset's files. `mirror`, if not empty, replaces the publisher's
/// URL. If the download fails, nothing is kept and the error says how to fetch the files by hand.
[[nodiscard]] std::filesystem::path find_or_download(const dataset& wanted, const data_roots& roots,
                                                     const std::string& mirror);

}  // namespace examples
