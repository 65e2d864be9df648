#include "plugin.hpp"

void* plugin_allocate(shared_arena& arena, std::size_t bytes) { return arena.allocate(bytes); }

void plugin_deallocate(shared_arena& arena, void* block, std::size_t bytes) {
  arena.deallocate(block, bytes);
}
