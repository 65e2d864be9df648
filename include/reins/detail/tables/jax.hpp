// The GPU builds of some of JAX's releases. release_row.hpp explains the columns. Here cuDNN is the
// oldest that a build accepts.
//
// Source: JAX's installation pages.
#pragma once

#include "release_row.hpp"

REINS_NAMESPACE_BEGIN
namespace detail::tables {

// clang-format off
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
// clang-format on
static_assert(is_oldest_first(jax));

}  // namespace detail::tables
REINS_NAMESPACE_END
