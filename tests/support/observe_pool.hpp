// Watches a pool's work from inside it.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace support {

/// False if `condition()` is still false after a time that only a fault would take.
template <class Condition>
bool eventually(const Condition& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

/// Lets nobody go until `threads` have come, so it ends only if they run at the same time.
class meeting {
 public:
  explicit meeting(int threads) : missing_(threads) {}

  void attend() {
    --missing_;
    if (!eventually([this] { return missing_ <= 0; })) failed_ = true;
  }

  [[nodiscard]] bool took_place() const { return missing_ == 0 && !failed_; }

 private:
  std::atomic<int> missing_;
  std::atomic<bool> failed_{false};
};

/// The most threads that were inside stay() at once.
class crowd {
 public:
  void stay(std::chrono::microseconds time) {
    const int now = ++present_;
    for (int most = most_; most < now;) most_.compare_exchange_weak(most, now);
    std::this_thread::sleep_for(time);
    --present_;
  }

  [[nodiscard]] int most() const { return most_; }

 private:
  std::atomic<int> present_{0};
  std::atomic<int> most_{0};
};

/// Calls `body()` once on each of the pool's threads, the caller among them.
template <class Pool, class Body>
bool on_each_thread(Pool& pool, const Body& body) {
  meeting all(pool.size());
  pool.parallel_for(0, pool.size(), [&](int) {
    all.attend();
    body();
  });
  return all.took_place();
}

}  // namespace support
