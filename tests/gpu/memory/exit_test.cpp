// Arenas at the end of a process.
#include <reins/memory/buffer.hpp>

#include "gpu/memory/driver_side.hpp"
#include "support/any_arena.hpp"
#include "unit/memory/plugin.hpp"

using namespace support;

namespace {

// Made before the driver is loaded, so they end after its own statics.
arena_ptr static_arenas[3];

}  // namespace

TEST_CASE("a process with static arenas, live blocks and queued work exits 0", "[rmm#2366]") {
  on_stand_in("count=1", {}, [] {
    static shared_arena local;
    static const reins::buffer<int> cached(local, 100);

    enter_gpu(0);
    const stream on;
    const late_store late;
    static_arenas[0] = make_arena(backend::host, 4 * mib);
    static_arenas[1] = make_arena(backend::gpu, 4 * mib);
    static_arenas[2] = make_arena(backend::pinned, 4 * mib);
    static_arenas[0]->allocate(mib);
    for (const int i : {1, 2}) {
      void* const block = static_arenas[i]->allocate(mib);
      late.enqueue(block, mib, on);
      static_arenas[i]->used_on(block, on);
    }
  });
}
