// The default GPU build of each release of ONNX Runtime. release_row.hpp explains the columns.
//
// Sources: the page of its CUDA execution provider, and copies of that page.
#pragma once

#include "release_row.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

// clang-format off
inline constexpr release_row onnxruntime[] = {
// release CUDA    cuDNN    Python to  GPU channel          trust
  {"1.0",  "10.0", "7.6.4", "",    "", "", channel::system, trust::maker},
  {"1.1",  "10.0", "7.6.4", "",    "", "", channel::system, trust::maker},
  {"1.2",  "10.1", "7.6.5", "",    "", "", channel::system, trust::maker},
  {"1.3",  "10.1", "7.6.5", "",    "", "", channel::system, trust::maker},
  {"1.4",  "10.1", "7.6.5", "",    "", "", channel::system, trust::maker},
  {"1.5",  "10.2", "8.0.3", "",    "", "", channel::system, trust::maker},
  {"1.6",  "10.2", "8.0.3", "",    "", "", channel::system, trust::maker},
  {"1.7",  "11.0", "8.0.4", "",    "", "", channel::system, trust::maker},
  {"1.8",  "11.0", "8.0.4", "",    "", "", channel::system, trust::maker},
  {"1.9",  "11.4", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.10", "11.4", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.11", "11.4", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.12", "11.4", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.13", "11.6", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.14", "11.6", "8.2.4", "",    "", "", channel::system, trust::maker},
  {"1.15", "11.8", "8",     "",    "", "", channel::system, trust::maker},
  {"1.16", "11.8", "8",     "",    "", "", channel::system, trust::maker},
  {"1.17", "11.8", "8",     "",    "", "", channel::system, trust::maker},
  {"1.18", "11.8", "8",     "",    "", "", channel::system, trust::maker},
  {"1.19", "12",   "9",     "",    "", "", channel::system, trust::maker},
  {"1.20", "12",   "9",     "",    "", "", channel::system, trust::maker},
  {"1.21", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.22", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.23", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.24", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.25", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.26", "12.8", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.27", "13.0", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.28", "13.0", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.29", "13.0", "9",     "",    "", "", channel::extra,  trust::maker},
  {"1.30", "13.0", "9",     "",    "", "", channel::extra,  trust::maker},
};
// clang-format on
static_assert(is_oldest_first(onnxruntime));

}  // namespace detail::tables
REINS_NAMESPACE_END
