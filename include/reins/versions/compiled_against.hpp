// The versions of the CUDA, cuDNN and LibTorch headers that a source file has included.
#pragma once

#include "../detail/probes/compiled.hpp"

/// The build_facts of the headers that this source file has included so far, for
/// `require_compatible{REINS_COMPILED_AGAINST}`. It is needed only where those headers come after
/// reins' own. Headers that come before reins', in any source file, are seen without it.
#define REINS_COMPILED_AGAINST (::reins::detail::build_from_macros(REINS_DETAIL_MACROS))
