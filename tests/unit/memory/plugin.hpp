// A plug-in with its own hidden copy of reins' code. Find these by name.
#pragma once

#include <cstddef>

#include <reins/memory/arena.hpp>
#include <reins/memory/host_memory.hpp>

using shared_arena = reins::arena<reins::host_memory>;

#pragma GCC visibility push(default)
extern "C" {
void* plugin_allocate(shared_arena& arena, std::size_t bytes);
void plugin_deallocate(shared_arena& arena, void* block, std::size_t bytes);
}
#pragma GCC visibility pop
