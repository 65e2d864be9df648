// Arenas across shared objects, in debug and release builds.
#include "support/observe.hpp"
#include "support/sizes.hpp"
#include "unit/memory/plugin.hpp"

using namespace support;

namespace {

struct plugin {
  explicit plugin(const char* path)
      : allocate(loaded(path).find<decltype(plugin_allocate)>("plugin_allocate")),
        deallocate(loaded(path).find<decltype(plugin_deallocate)>("plugin_deallocate")) {}

  decltype(plugin_allocate)* allocate;
  decltype(plugin_deallocate)* deallocate;
};

/// Checks that `action` aborts its process, with each of `words` on the standard error.
void check_last_words(const std::string& name, const std::function<void()>& action,
                      const std::vector<std::string>& words) {
  const auto child = ending_of({"FREE=" + name}, [&] {
    abort_plainly();
    action();
  });
  if (!child) return;
  CHECK(child->aborted);
  for (const std::string& each : words) CHECK_THAT(child->output, containing(each));
}

}  // namespace

TEST_CASE("two plug-ins share one arena's limit, and free each other's blocks", "[rmm#826]") {
  const plugin first(REINS_PATH_DEBUG_PLUGIN);
  const plugin second(REINS_PATH_RELEASE_PLUGIN);
  shared_arena arena{reins::host_memory{}, reins::memory_limit::bytes(mib)};
  void* const block = first.allocate(arena, 600 * kib);
  CHECK_THROWS_AS(second.allocate(arena, 600 * kib), reins::out_of_memory);
  second.deallocate(arena, block, 600 * kib);
  first.deallocate(arena, second.allocate(arena, mib), mib);
  CHECK(arena.stats().live == 0);
  CHECK(arena.stats().peak_reserved == mib);
}

TEST_CASE("a double, foreign or wrongly sized free aborts with a message in a debug build") {
  const plugin debug(REINS_PATH_DEBUG_PLUGIN);
  shared_arena arena{reins::host_memory{}, reins::memory_limit::bytes(mib)};
  void* const freed = arena.allocate(100);
  char* const block = static_cast<char*>(arena.allocate(100));
  arena.deallocate(freed, 100);
  int foreign = 0;
  const std::vector<std::string> words{"reins: deallocate(0", "freed already, or is not"};
  check_last_words("double", [&] { debug.deallocate(arena, freed, 100); }, words);
  check_last_words("inside", [&] { debug.deallocate(arena, block + 64, 100); }, words);
  check_last_words("foreign", [&] { debug.deallocate(arena, &foreign, 100); }, words);
  check_last_words("size", [&] { debug.deallocate(arena, block, 101); },
                   {"the size is not the one that was allocated"});
}

TEST_CASE("under NDEBUG a double or foreign free is counted, and harms nothing") {
  const plugin release(REINS_PATH_RELEASE_PLUGIN);
  shared_arena arena{reins::host_memory{}, reins::memory_limit::bytes(mib)};
  void* const freed = arena.allocate(100);
  char* const block = static_cast<char*>(arena.allocate(100));
  arena.deallocate(freed, 100);
  int foreign = 0;
  for (void* const bad : {freed, static_cast<void*>(block + 64), static_cast<void*>(&foreign)}) {
    release.deallocate(arena, bad, 100);
  }
  CHECK(arena.stats().bad_frees == 3);
  CHECK(arena.owns(block));
  release.deallocate(arena, block, 101);
  CHECK(arena.stats().live == 0);
  CHECK_NOTHROW(arena.allocate(mib));
}
