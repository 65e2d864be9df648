// Random programs on each host arena, compared at every step with a plain map of the live blocks.
#include <cstdint>
#include <iterator>
#include <map>
#include <random>

#include "unit/memory/contract/subject.hpp"

using namespace support;

namespace {

class host_model {
 public:
  explicit host_model(const subject& each) : subject_(each), arena_(each.make()) {}

  [[nodiscard]] std::size_t blocks() const { return live_.size(); }

  /// Does nothing if memory runs out.
  void allocate(std::size_t bytes, std::size_t alignment) {
    char* start = nullptr;
    const auto take = [&] {
      start = static_cast<char*>(arena_->allocate_aligned(bytes, alignment));
    };
    if (error_of<reins::out_of_memory>(take)) return;
    REQUIRE(reinterpret_cast<std::uintptr_t>(start) % alignment == 0);

    const auto next = live_.lower_bound(start);
    const bool overlaps_next = next != live_.end() && start + bytes > next->first;
    const bool overlaps_previous =
        next != live_.begin() && std::prev(next)->first + std::prev(next)->second.bytes > start;
    REQUIRE_FALSE((overlaps_next || overlaps_previous));

    live_[start] = {bytes, ++last_tag_};
    live_bytes_ += bytes;
    subject_.write(start, bytes, last_tag_);
  }

  void free(std::size_t index) {
    const auto chosen = std::next(live_.begin(), static_cast<std::ptrdiff_t>(index));
    const auto [bytes, tag] = chosen->second;
    REQUIRE(subject_.holds(chosen->first, bytes, tag));
    arena_->deallocate(chosen->first, bytes);
    live_bytes_ -= bytes;
    live_.erase(chosen);
  }

  void trim() { arena_->trim(); }

  void check_counts() const {
    const reins::arena_stats stats = arena_->stats();
    REQUIRE(stats.live == live_bytes_);
    REQUIRE(stats.live_blocks == live_.size());
    REQUIRE(stats.live <= subject_.held(*arena_));
    REQUIRE(subject_.held(*arena_) <= subject::limit);
  }

  void check_whole_limit_is_free() { CHECK_NOTHROW(arena_->allocate(subject::limit)); }

 private:
  struct tagged {
    std::size_t bytes;
    unsigned char tag;
  };

  const subject& subject_;
  arena_ptr arena_;
  std::map<char*, tagged> live_;
  std::size_t live_bytes_ = 0;
  unsigned char last_tag_ = 0;
};

}  // namespace

TEST_CASE("random programs on host memory lose no contents and no memory") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  on_host_arenas([seed](const subject& each) {
    std::mt19937 random(seed);
    host_model model(each);
    for (int step = 0; step < 1500; ++step) {
      const auto choice = random() % 100;
      if (choice < 60) {  // More allocations than frees, so that the arena reaches its limit.
        const std::size_t largest = std::size_t{1} << (random() % 22);
        model.allocate(1 + random() % largest, std::size_t{1} << (random() % 14));
      } else if (choice < 98 && model.blocks() > 0) {
        model.free(random() % model.blocks());
      } else {
        model.trim();
      }
      model.check_counts();
    }
    while (model.blocks() > 0) model.free(0);
    model.check_whole_limit_is_free();
  });
}
