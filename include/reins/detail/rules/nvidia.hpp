// What NVIDIA's drivers, toolkits, cuDNN and GPUs need of each other.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../core/text.hpp"
#include "../core/version.hpp"
#include "../tables/gpus.hpp"
#include "../tables/nvidia.hpp"
#include "../tables/table.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct toolkit_row {
  toolkit_row() = default;

  template <class Row>
  explicit toolkit_row(const Row& row)
      : cuda(row[0]),
        paired{row[1], row[3] ? row[3] : row[1].first(1)},
        floor{row[2], row[4]},
        oldest(row[5]),
        newest(row[6]),
        weak(row.text(7) == "weak") {}

  version cuda;
  version paired[2];  ///< For Linux, and for Windows.
  version floor[2];
  version oldest;
  version newest;
  bool weak = false;
};

struct family_row {
  family_row() = default;

  template <class Row>
  explicit family_row(const Row& row)
      : name(row.text(0)), oldest(row[1]), first_cuda(row[3]), last_driver(row[4]) {}

  std::string_view name;
  version oldest;
  version first_cuda;
  version last_driver;
};

/// Each answer is empty where the tables do not tell.
class nvidia_tables {
 public:
  explicit nvidia_tables(bool windows) : system_(windows ? 1 : 0) {}

  [[nodiscard]] const toolkit_row& last_toolkit() const { return toolkits_.back(); }

  /// The newest that is not after `cuda`. For a major alone, its first.
  [[nodiscard]] toolkit_row toolkit(version cuda) const {
    toolkit_row found;
    for (const toolkit_row& row : toolkits_) {
      if (cuda && !row.cuda.is_after(version(cuda[0], cuda[1]))) found = row;
    }
    return found;
  }

  /// The driver that compiles the PTX of `cuda`.
  [[nodiscard]] version paired_driver(version cuda) const { return toolkit(cuda).paired[system_]; }

  /// The oldest driver that runs the machine code of `cuda`.
  [[nodiscard]] version least_driver(version cuda) const { return toolkit(cuda).floor[system_]; }

  /// The CUDA that `driver` would report.
  [[nodiscard]] version cuda_of_driver(version driver) const {
    version found;
    for (const toolkit_row& row : toolkits_) {
      if (driver && !driver.first(1).is_before(row.paired[system_])) found = row.cuda;
    }
    return found;
  }

  /// The newest compute capability that `cuda` can target. For a major alone, that of its last.
  [[nodiscard]] version newest_target(version cuda) const {
    version found;
    for (const toolkit_row& row : toolkits_) {
      if (cuda && !row.cuda.is_after(cuda)) found = row.newest;
    }
    return cuda.is_after(last_toolkit().cuda) ? version() : found;
  }

  struct span {
    version first;
    version last;
  };

  /// The toolkits that can target a compute capability.
  [[nodiscard]] span toolkits_for(version capability) const {
    span found;
    for (const toolkit_row& row : toolkits_) {
      if (capability.is_before(row.oldest) || capability.is_after(row.newest)) continue;
      found = {found.first ? found.first : row.cuda, row.cuda};
    }
    return found;
  }

  /// A capability past the newest that any toolkit targets has no family.
  [[nodiscard]] family_row family(version capability) const {
    family_row found;
    for (const family_row& row : families_) {
      if (capability && !capability.is_before(row.oldest)) found = row;
    }
    return capability.first(1).is_after(last_toolkit().newest) ? family_row() : found;
  }

  /// The oldest compute capability that a cuDNN runs on. A release after the table's last needs at
  /// least as much, and without `cuda` the least of any build counts.
  [[nodiscard]] version oldest_for_cudnn(version cudnn, version cuda) const {
    version least;
    version latest;
    for (const table_row& row : cudnn_) {
      if (cudnn.size() < 2 || cudnn.is_before(row[0]) || (cuda && !cuda.matches(row[2]))) continue;
      latest = row[3];
      if (!cudnn.is_after(row[1]) && (!least || latest.is_before(least))) least = latest;
    }
    return least ? least : latest;
  }

  /// By the longest of the table's names that `name` holds as whole words.
  [[nodiscard]] static version capability_of(std::string_view name) {
    std::string words = '_' + lower(name) + '_';
    for (char& c : words) {
      if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = '_';
    }
    version found;
    std::size_t longest = 0;
    for (const table_row& row : read_rows(tables::gpus)) {
      for (const std::string_view known : split(row.text(1), ",")) {
        if (known.size() <= longest) continue;
        if (words.find('_' + lower(known) + '_') == std::string::npos) continue;
        found = row[0];
        longest = known.size();
      }
    }
    return found;
  }

 private:
  static std::vector<table_row> read_rows(const char* table) {
    return read_table<table_row>(table);
  }

  std::size_t system_;
  std::vector<toolkit_row> toolkits_ = read_table<toolkit_row>(tables::toolkits);
  std::vector<family_row> families_ = read_table<family_row>(tables::families);
  std::vector<table_row> cudnn_ = read_rows(tables::cudnn);
};

}  // namespace detail
REINS_NAMESPACE_END
