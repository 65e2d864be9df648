// The GPU builds of every framework but PyTorch. release_row.hpp explains the columns.
#pragma once

#include "release_row.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

// clang-format off
/// TensorFlow's GPU builds. Source: TensorFlow's installation pages.
inline constexpr release_row tensorflow[] = {
// release   CUDA    cuDNN  Python  to      GPU channel          trust
  {"1.0.0",  "8.0",  "5.1", "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.1.0",  "8.0",  "5.1", "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.2.0",  "8.0",  "5.1", "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.3.0",  "8.0",  "6",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.4.0",  "8.0",  "6",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.5.0",  "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.6.0",  "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.7.0",  "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.8.0",  "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.9.0",  "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.10.0", "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.11.0", "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.12.0", "9.0",  "7",   "2.7",  "3.6",  "", channel::system, trust::maker},
  {"1.13.1", "10.0", "7.4", "2.7",  "3.7",  "", channel::system, trust::maker},
  {"1.14.0", "10.0", "7.4", "2.7",  "3.7",  "", channel::system, trust::maker},
  {"1.15.0", "10.0", "7.4", "2.7",  "3.7",  "", channel::system, trust::maker},
  {"2.0.0",  "10.0", "7.4", "2.7",  "3.7",  "", channel::system, trust::maker},
  {"2.1.0",  "10.1", "7.6", "2.7",  "3.7",  "", channel::system, trust::maker},
  {"2.2.0",  "10.1", "7.6", "3.5",  "3.8",  "", channel::system, trust::maker},
  {"2.3.0",  "10.1", "7.6", "3.5",  "3.8",  "", channel::system, trust::maker},
  {"2.4.0",  "11.0", "8.0", "3.6",  "3.8",  "", channel::system, trust::maker},
  {"2.5.0",  "11.2", "8.1", "3.6",  "3.9",  "", channel::system, trust::maker},
  {"2.6.0",  "11.2", "8.1", "3.6",  "3.9",  "", channel::system, trust::maker},
  {"2.7.0",  "11.2", "8.1", "3.7",  "3.9",  "", channel::system, trust::maker},
  {"2.8.0",  "11.2", "8.1", "3.7",  "3.10", "", channel::system, trust::maker},
  {"2.9.0",  "11.2", "8.1", "3.7",  "3.10", "", channel::system, trust::maker},
  {"2.10.0", "11.2", "8.1", "3.7",  "3.10", "", channel::system, trust::maker},
  {"2.11.0", "11.2", "8.1", "3.7",  "3.10", "", channel::system, trust::maker},
  {"2.12.0", "11.8", "8.6", "3.8",  "3.11", "", channel::system, trust::maker},
  {"2.13.0", "11.8", "8.6", "3.8",  "3.11", "", channel::system, trust::maker},
  {"2.14.0", "11.8", "8.7", "3.9",  "3.11", "", channel::extra,  trust::maker},
  {"2.15.0", "12.2", "8.9", "3.9",  "3.11", "", channel::extra,  trust::maker},
  {"2.16.1", "12.3", "8.9", "3.9",  "3.12", "", channel::extra,  trust::maker},
  {"2.17.0", "12.3", "8.9", "3.9",  "3.12", "", channel::extra,  trust::maker},
  {"2.18.0", "12.5", "9.3", "3.9",  "3.12", "", channel::extra,  trust::maker},
  {"2.19.0", "12.5", "9.3", "3.9",  "3.12", "", channel::extra,  trust::maker},
  {"2.20.0", "12.5", "9.3", "3.9",  "3.13", "", channel::extra,  trust::maker},
  {"2.21.0", "12.5", "9.3", "3.10", "3.13", "", channel::extra,  trust::maker},
};
static_assert(is_oldest_first(tensorflow));

/// The GPU builds of some of Paddle's releases. Here cuDNN is the oldest that a build accepts. From
/// 3.0, a build brings its own CUDA libraries. Source: Paddle's installation pages.
inline constexpr release_row paddle[] = {
// release    CUDA    cuDNN    Python to      GPU    channel               trust
  {"1.6.3",   "9.0",  "7.3",   "2.7", "3.7",  "",    channel::post,        trust::maker},
  {"1.6.3",   "10.0", "7.3",   "2.7", "3.7",  "",    channel::post,        trust::maker},
  {"1.7.2",   "9.0",  "7.3",   "2.7", "3.7",  "",    channel::post,        trust::maker},
  {"1.7.2",   "10.0", "7.3",   "2.7", "3.7",  "",    channel::post,        trust::maker},
  {"1.8.5",   "9.0",  "7.6",   "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"1.8.5",   "10.0", "7.6",   "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"2.0.2",   "9.0",  "7.6",   "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"2.0.2",   "10.0", "7.6",   "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"2.0.2",   "10.1", "7.6",   "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"2.0.2",   "10.2", "7.6",   "2.7", "3.8",  "",    channel::plain,       trust::maker},
  {"2.0.2",   "11.0", "8.0.4", "2.7", "3.8",  "",    channel::post,        trust::maker},
  {"2.1.3",   "10.1", "7.6.5", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.1.3",   "10.2", "7.6.5", "3.6", "3.9",  "3.5", channel::plain,       trust::maker},
  {"2.1.3",   "11.0", "8.0.4", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.1.3",   "11.2", "8.1.1", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.2.2",   "10.1", "7.6.5", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.2.2",   "10.2", "7.6.5", "3.6", "3.9",  "3.5", channel::plain,       trust::maker},
  {"2.2.2",   "11.0", "8.0.4", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.2.2",   "11.1", "8.1.1", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.2.2",   "11.2", "8.1.1", "3.6", "3.9",  "3.5", channel::post,        trust::maker},
  {"2.3.2",   "10.1", "7.6.5", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.3.2",   "10.2", "7.6.5", "3.6", "3.10", "3.5", channel::plain,       trust::maker},
  {"2.3.2",   "11.1", "8.1.1", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.3.2",   "11.2", "8.1.1", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.3.2",   "11.6", "8.4.0", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.4.2",   "10.2", "7.6.5", "3.6", "3.10", "3.5", channel::plain,       trust::maker},
  {"2.4.2",   "11.2", "8.2.1", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.4.2",   "11.6", "8.4.0", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.4.2",   "11.7", "8.4.1", "3.6", "3.10", "3.5", channel::post,        trust::maker},
  {"2.5.2",   "10.2", "7.6.5", "3.7", "3.11", "3.5", channel::post,        trust::maker},
  {"2.5.2",   "11.2", "8.2.1", "3.7", "3.11", "3.5", channel::post,        trust::maker},
  {"2.5.2",   "11.6", "8.4.0", "3.7", "3.11", "3.5", channel::post,        trust::maker},
  {"2.5.2",   "11.7", "8.4.1", "3.7", "3.11", "3.5", channel::post,        trust::maker},
  {"2.5.2",   "11.8", "8.6.0", "3.7", "3.11", "3.5", channel::plain,       trust::maker},
  {"2.5.2",   "12.0", "8.9.1", "3.7", "3.11", "3.5", channel::post,        trust::maker},
  {"2.6.2",   "11.2", "8.2.1", "3.8", "3.12", "3.5", channel::post_index,  trust::maker},
  {"2.6.2",   "11.6", "8.4.0", "3.8", "3.12", "3.5", channel::post_index,  trust::maker},
  {"2.6.2",   "11.7", "8.4.1", "3.8", "3.12", "3.5", channel::post_index,  trust::maker},
  {"2.6.2",   "11.8", "8.6.0", "3.8", "3.12", "3.5", channel::plain,       trust::maker},
  {"2.6.2",   "12.0", "8.9.1", "3.8", "3.12", "3.5", channel::post_index,  trust::maker},
  {"3.0.0b2", "11.8", "",      "3.8", "3.12", "6.0", channel::plain_index, trust::maker},
  {"3.0.0b2", "12.3", "",      "3.8", "3.12", "6.0", channel::plain_index, trust::maker},
  {"3.0.0",   "11.8", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.0.0",   "12.6", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.1.0",   "11.8", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.1.0",   "12.6", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.1.0",   "12.9", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.2.2",   "11.8", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.2.2",   "12.6", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.2.2",   "12.9", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.3.0",   "11.8", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.3.0",   "12.6", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.3.0",   "12.9", "",      "",    "",     "",    channel::plain_index, trust::weak},
  {"3.3.0",   "13.0", "",      "",    "",     "",    channel::plain_index, trust::weak},
};
static_assert(is_oldest_first(paddle));

/// The GPU builds of some of JAX's releases. Here cuDNN is the oldest that a build accepts. Source:
/// JAX's installation pages.
inline constexpr release_row jax[] = {
// release   CUDA  cuDNN  Python  to  GPU    channel         trust
  {"0.4.26", "12", "8.9", "3.9",  "", "5.2", channel::extra, trust::maker},
  {"0.4.31", "12", "9.1", "3.10", "", "5.2", channel::extra, trust::maker},
  {"0.4.38", "12", "9.1", "3.10", "", "5.2", channel::extra, trust::maker},
  {"0.5.3",  "12", "9.1", "3.10", "", "5.2", channel::extra, trust::maker},
  {"0.6.2",  "12", "9.8", "3.10", "", "5.2", channel::extra, trust::maker},
  {"0.7.2",  "12", "9.8", "3.11", "", "5.2", channel::extra, trust::maker},
  {"0.8.0",  "12", "9.8", "3.11", "", "5.2", channel::extra, trust::maker},
  {"0.8.0",  "13", "9.8", "3.11", "", "7.5", channel::extra, trust::maker},
  {"0.9.0",  "12", "9.8", "3.11", "", "5.2", channel::extra, trust::maker},
  {"0.9.0",  "13", "9.8", "3.11", "", "7.5", channel::extra, trust::maker},
  {"0.10.2", "12", "9.8", "3.11", "", "5.2", channel::extra, trust::maker},
  {"0.10.2", "13", "9.8", "3.11", "", "7.5", channel::extra, trust::maker},
  {"0.11.0", "12", "9.8", "3.12", "", "5.2", channel::extra, trust::maker},
  {"0.11.0", "13", "9.8", "3.12", "", "7.5", channel::extra, trust::maker},
};
static_assert(is_oldest_first(jax));

/// The default GPU build of each release of ONNX Runtime. Sources: the page of its CUDA execution
/// provider, and copies of that page.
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
static_assert(is_oldest_first(onnxruntime));
// clang-format on

}  // namespace detail::tables
REINS_NAMESPACE_END
