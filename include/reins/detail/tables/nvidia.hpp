// NVIDIA's toolkits, drivers, GPU families and cuDNN. Each table has the oldest row first. To add a
// row, copy the last one and change its cells; "" is unknown.
//
// Sources: NVIDIA's release notes, compatibility guide, architecture matrix and cuDNN support
// matrices; Spack; light-the-torch.
#pragma once

#include <string_view>

#include "cells.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

/// A toolkit's machine code needs the minimum driver. Its PTX needs the paired driver, which is the
/// one that was released with it.
struct toolkit_row {
  version_cell cuda;
  version_cell linux_paired;
  version_cell linux_minimum;
  version_cell windows_paired;  ///< If unknown, the branch of linux_paired is assumed.
  version_cell windows_minimum;
  version_cell oldest_gpu;  ///< The range of compute capabilities that it can target.
  version_cell newest_gpu;
  detail::trust trust = trust::maker;
};

// clang-format off
inline constexpr toolkit_row toolkits[] = {
// CUDA    Linux paired minimum      Windows   minimum   GPU    to      trust
  {"8.0",  "367.48",    "367.48",    "369.30", "369.30", "2.0", "6.2",  trust::maker},
  {"9.0",  "384.81",    "384.81",    "385.54", "385.54", "3.0", "7.2",  trust::maker},
  {"9.1",  "390.46",    "390.46",    "391.29", "391.29", "3.0", "7.2",  trust::maker},
  {"9.2",  "396.26",    "396.26",    "397.44", "397.44", "3.0", "7.2",  trust::maker},
  {"10.0", "410.48",    "410.48",    "411.31", "411.31", "3.0", "7.5",  trust::maker},
  {"10.1", "418.39",    "418.39",    "418.96", "418.96", "3.0", "7.5",  trust::maker},
  {"10.2", "440.33",    "440.33",    "441.22", "441.22", "3.0", "7.5",  trust::maker},
  {"11.0", "450.51.05", "450.36.06", "451.48", "451.22", "3.5", "8.0",  trust::maker},
  {"11.1", "455.23",    "450.80.02", "456.38", "452.39", "3.5", "8.6",  trust::maker},
  {"11.2", "460.27.03", "450.80.02", "460.82", "452.39", "3.5", "8.6",  trust::maker},
  {"11.3", "465.19.01", "450.80.02", "465.89", "452.39", "3.5", "8.6",  trust::maker},
  {"11.4", "470.42.01", "450.80.02", "471.11", "452.39", "3.5", "8.7",  trust::maker},
  {"11.5", "495.29.05", "450.80.02", "496.04", "452.39", "3.5", "8.7",  trust::maker},
  {"11.6", "510.39.01", "450.80.02", "511.23", "452.39", "3.5", "8.7",  trust::maker},
  {"11.7", "515.43.04", "450.80.02", "516.01", "452.39", "3.5", "8.7",  trust::maker},
  {"11.8", "520.61.05", "450.80.02", "520.06", "452.39", "3.5", "9.0",  trust::maker},
  {"12.0", "525.60.13", "525.60.13", "527.41", "527.41", "5.0", "9.0",  trust::maker},
  {"12.1", "530.30.02", "525.60.13", "531.14", "527.41", "5.0", "9.0",  trust::maker},
  {"12.2", "535.54.03", "525.60.13", "536.25", "527.41", "5.0", "9.0",  trust::maker},
  {"12.3", "545.23.06", "525.60.13", "545.84", "527.41", "5.0", "9.0",  trust::maker},
  {"12.4", "550.54.14", "525.60.13", "551.61", "527.41", "5.0", "9.0",  trust::maker},
  {"12.5", "555.42.02", "525.60.13", "555.85", "527.41", "5.0", "9.0",  trust::maker},
  {"12.6", "560.28.03", "525.60.13", "560.76", "527.41", "5.0", "9.0",  trust::maker},
  {"12.8", "570.26",    "525.60.13", "570.65", "527.41", "5.0", "12.0", trust::maker},
  {"12.9", "575.51.03", "525.60.13", "576.02", "527.41", "5.0", "12.1", trust::maker},
  {"13.0", "580.65.06", "580",       "",       "580",    "7.5", "12.1", trust::maker},
  {"13.1", "590.44.01", "580",       "",       "580",    "7.5", "12.1", trust::maker},
  {"13.2", "595.45.04", "580",       "",       "580",    "7.5", "12.1", trust::maker},
  {"13.3", "610.43.02", "580",       "",       "580",    "7.5", "12.1", trust::weak},
  {"13.4", "615",       "580",       "",       "580",    "7.5", "12.1", trust::weak},
  {"13.5", "620",       "580",       "",       "580",    "7.5", "12.1", trust::weak},
};
// clang-format on

struct family_row {
  std::string_view name;
  version_cell oldest_gpu;  ///< The family's range of compute capabilities.
  version_cell newest_gpu;
  version_cell first_cuda;
  version_cell last_driver;  ///< The last branch that supports it. Unknown while support lasts.
};

// clang-format off
inline constexpr family_row families[] = {
// family       GPU     to      CUDA    last driver
  {"Fermi",     "2.0",  "2.1",  "3.0",  "390"},
  {"Kepler",    "3.0",  "3.2",  "6.0",  "470"},
  {"Kepler",    "3.5",  "3.7",  "6.0",  "470"},
  {"Maxwell",   "5.0",  "5.3",  "6.5",  "580"},
  {"Pascal",    "6.0",  "6.1",  "8.0",  "580"},
  {"Volta",     "7.0",  "7.0",  "9.0",  "580"},
  {"Turing",    "7.5",  "7.5",  "10.0", ""},
  {"Ampere",    "8.0",  "8.6",  "11.0", ""},
  {"Ada",       "8.9",  "8.9",  "11.8", ""},
  {"Hopper",    "9.0",  "9.0",  "11.8", ""},
  {"Blackwell", "10.0", "12.0", "12.8", ""},
};
// clang-format on

/// The cuDNN releases from `first` to `last`, as built for one major release of CUDA.
struct cudnn_row {
  version_cell first;
  version_cell last;
  version_cell cuda;
  version_cell oldest_gpu;  ///< The lowest compute capability that they run on.
};

// clang-format off
inline constexpr cudnn_row cudnn[] = {
// first     last      CUDA  GPU
  {"7.5.0",  "7.6.3",  "9",  "3.0"},
  {"7.5.0",  "7.6.3",  "10", "3.0"},
  {"7.6.4",  "7.6.5",  "9",  "3.0"},
  {"7.6.4",  "7.6.5",  "10", "3.0"},
  {"8.0.0",  "8.0.5",  "10", "3.0"},
  {"8.0.0",  "8.0.5",  "11", "3.5"},
  {"8.1.0",  "8.5.0",  "10", "3.0"},
  {"8.1.0",  "8.5.0",  "11", "3.5"},
  {"8.8.1",  "8.9.7",  "12", "5.0"},
  {"9.0.0",  "9.10.2", "11", "5.0"},
  {"9.0.0",  "9.10.2", "12", "5.0"},
  {"9.11.0", "9.21.0", "12", "7.5"},
  {"9.12.0", "9.24.0", "13", "7.5"},
};
// clang-format on

}  // namespace detail::tables
REINS_NAMESPACE_END
