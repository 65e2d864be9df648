// A thread pool that spins across the gaps inside dense work, and sleeps through longer ones.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "../core/error.hpp"
#include "../core/wait.hpp"
#include "../detail/core/count.hpp"
#include "../detail/cpu/budget.hpp"
#include "../detail/cpu/places.hpp"
#include "../detail/os/topology.hpp"
#include "../detail/pool/dispatcher.hpp"
#include "../detail/pool/indices.hpp"
#include "available.hpp"
#include "future.hpp"
#include "pool_worker.hpp"
#include "wait_in_force.hpp"

REINS_NAMESPACE_BEGIN

/// Cuts a loop into blocks of this many indices, each of which one thread runs whole.
class block_size {
 public:
  template <class Integer, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
  explicit block_size(Integer indices)
      : indices_(detail::checked_cast<std::uint64_t>(indices, "block_size", 1)) {}

  [[nodiscard]] std::uint64_t indices() const noexcept { return indices_; }

 private:
  std::uint64_t indices_;
};

/// Its size counts the calling thread, and no more threads than that run its work at once. OpenMP
/// and BLAS calls in that work are serial. All members are thread-safe, and all but resize() may be
/// called from the pool's own work. See docs/reference/pool.md.
template <class Wait = inherited_wait, class... Policies>
class thread_pool {
  static_assert(detail::is_wait_policy<Wait>,
                "reins: a pool's first argument is adaptive_wait, spin_wait, sleep_wait or "
                "inherited_wait, and policies such as pin_workers follow it");
  static_assert((detail::is_pool_policy<Policies> && ...),
                "reins: a pool's policy is a value with void start(reins::pool_worker&) const");

 public:
  static constexpr int largest_size = 4096;

  /// As large as the budget in force: what cpu_threads{} would take now.
  thread_pool() : thread_pool(Wait{}) {}

  template <class... Given>
  explicit thread_pool(Wait wait, Given... policies)
      : thread_pool(budget(), std::move(wait), std::move(policies)...) {}

  /// Exactly `size`, whatever the budget.
  template <class Integer, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
  explicit thread_pool(Integer size) : thread_pool(size, Wait{}) {}

  /// Give all the policies or none.
  template <class Integer, class... Given, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
  thread_pool(Integer size, Wait wait, Given... policies)
      : policies_(std::move(policies)...), dispatcher_(start(checked_size(size), wait.setting())) {}

  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;

  /// Runs the tasks that are left first.
  ~thread_pool() {
    if (dispatcher* const own = dispatcher_.load(); !own->forked()) own->close();
  }

  [[nodiscard]] int size() const noexcept { return static_cast<int>(dispatcher_.load()->size()); }

  /// Work may be under way. Shrinking waits for each leaving worker to finish its loop or task. If
  /// growing fails, the size stays as it was.
  template <class Integer>
  void resize(Integer size) {
    // A training loop may pass its share at every step, and staffing reads a file for each CPU.
    const unsigned wanted = checked_size(size);
    if (dispatcher& own = current(); !own.stays_at(wanted)) staff(own, wanted);
  }

  /// Calls `body(i)` for each index from `begin` up to `end`, or `body(first, last)` for ranges
  /// that cover them. The bounds must fit the integer type that `body` takes. After an exception no
  /// more ranges are started, and the first is thrown here once the others have ended.
  template <class Begin, class End, class Body>
  void parallel_for(Begin begin, End end, Body&& body) {
    const detail::index_blocks<detail::index_of<Body>> indices(begin, end);
    run(indices.count(), [indices, &body](std::uint64_t first, std::uint64_t last) {
      visit(body, indices.start(first), indices.start(last));
    });
  }

  /// A body that takes ranges is called once for each block.
  template <class Begin, class End, class Body>
  void parallel_for(Begin begin, End end, block_size block, Body&& body) {
    detail::index_blocks<detail::index_of<Body>> blocks(begin, end);
    blocks.set_size(block.indices());
    parallel_for(0, blocks.count(),
                 [&](std::uint64_t i) { visit(body, blocks.start(i), blocks.start(i + 1)); });
  }

  /// Calls `body(item)` for each item of an array or of a container with random access.
  template <class Range, class Body>
  void parallel_for(Range&& range, Body&& body) {
    using std::begin;
    using std::end;
    const auto first = begin(range);
    const auto count = end(range) - first;
    parallel_for(0, count, [&](std::remove_const_t<decltype(count)> i) { body(first[i]); });
  }

  /// Combines `start` and each `map(i)`, or each block's `map(first, last)`, from left to right.
  /// `combine` takes two `T`s, and is associative. The grouping depends on the bounds alone, so
  /// floating-point results are the same in every run and at every size. There are at most 256
  /// blocks.
  template <class Begin, class End, class T, class Map, class Combine>
  [[nodiscard]] T parallel_reduce(Begin begin, End end, T start, Map&& map, Combine&& combine) {
    const std::uint64_t items = detail::index_blocks<detail::index_of<Map>>(begin, end).items();
    const block_size block{items == 0 ? 1 : (items - 1) / default_blocks + 1};
    return parallel_reduce(begin, end, block, std::move(start), map, combine);
  }

  /// It keeps a `T` for each block.
  template <class Begin, class End, class T, class Map, class Combine>
  [[nodiscard]] T parallel_reduce(Begin begin, End end, block_size block, T start, Map&& map,
                                  Combine&& combine) {
    detail::index_blocks<detail::index_of<Map>> blocks(begin, end);
    blocks.set_size(block.indices());
    const auto reduce_into = [&](std::optional<T>* parts) {
      parallel_for(0, blocks.count(), [&](std::uint64_t i) {
        parts[i].emplace(fold<T>(map, combine, blocks.start(i), blocks.start(i + 1)));
      });
      for (std::uint64_t i = 0; i < blocks.count(); ++i) {
        start = combine(std::move(start), std::move(*parts[i]));
      }
    };
    constexpr std::size_t on_stack = sizeof(T) <= 32 ? default_blocks : 1;
    if (blocks.count() <= on_stack) {
      std::optional<T> parts[on_stack];
      reduce_into(parts);
    } else {
      reduce_into(std::vector<std::optional<T>>(static_cast<std::size_t>(blocks.count())).data());
    }
    return start;
  }

  /// Tasks start in order, unless one is waited for. A pool of 1 runs `call` before it returns.
  template <class Call>
  future<detail::result_of_task<Call>> submit(Call&& call) {
    dispatcher& own = current();
    own.prepare_push();
    auto* const task =
        new detail::call_task<std::decay_t<Call>>(std::in_place, std::forward<Call>(call));
    future<detail::result_of_task<Call>> result(task, own);
    own.push(*task);
    return result;
  }

 private:
  using dispatcher = detail::dispatcher;

  static constexpr std::size_t default_blocks = 256;

  static int budget() {
    const int threads =
        detail::decide_budget({}, available_cpus(), detail::environment::current()).threads;
    return threads < largest_size ? threads : largest_size;
  }

  template <class Integer>
  static unsigned checked_size(Integer size) {
    const int count = detail::checked_count(size, "a pool's size");
    if (count > largest_size) {
      throw invalid_request("a pool's size must be at most " + std::to_string(largest_size) +
                            ", not " + std::to_string(count));
    }
    return static_cast<unsigned>(count);
  }

  template <class Body, class Index>
  static void visit(Body& body, Index first, Index last) {
    static_assert(!detail::takes_range<Body> || std::is_invocable_v<Body&, Index, Index>,
                  "reins: a loop's body takes an index, or a first and a last index");
    if constexpr (detail::takes_range<Body>) {
      body(first, last);
    } else {
      for (Index i = first; i < last; ++i) body(Index{i});
    }
  }

  template <class T, class Map, class Combine, class Index>
  static T fold(Map& map, Combine& combine, Index first, Index last) {
    if constexpr (detail::takes_range<Map>) {
      return map(first, last);
    } else {
      T part = map(Index{first});
      for (Index i = first; ++i < last;) part = combine(std::move(part), map(Index{i}));
      return part;
    }
  }

  template <class Ranges>
  void run(std::uint64_t count, Ranges ranges) {
    const auto call = [](void* erased, std::uint64_t first, std::uint64_t last) {
      (*static_cast<Ranges*>(erased))(first, last);
    };
    if (count != 0) current().run({call, &ranges, count});
  }

  [[nodiscard]] dispatcher* start(unsigned size, const wait_setting& wait) const {
    // A lane for each CPU, in case it grows.
    constexpr unsigned most_lanes = 256;
    const auto cpus = static_cast<unsigned>(detail::online_cpus());
    const unsigned lanes = size > cpus ? size : cpus;
    auto* const fresh = new dispatcher(lanes < most_lanes ? lanes : most_lanes, wait);
    try {
      staff(*fresh, size);
    } catch (...) {
      fresh->close();
      throw;
    }
    return fresh;
  }

  void staff(dispatcher& own, unsigned size) const {
    // OpenMP may have bound this thread to one CPU, and a new thread would inherit that.
    const std::optional<detail::cpu_set> mask = detail::inherited_affinity();
    std::vector<int> cpus;
    if constexpr (sizeof...(Policies) != 0) {
      if (mask) cpus = detail::cpus_in_turn(*mask, mask->size(), home_cpu_, &detail::core_of);
    }
    const auto setup = [&](unsigned number) {
      if (mask) detail::set_affinity(detail::calling_thread, *mask);
      pool_worker worker(static_cast<int>(number), cpus);
      worker.rename(("reins-pool-" + std::to_string(number)).c_str());
      start_policies(worker, std::index_sequence_for<Policies...>{});
    };
    using setup_pointer = decltype(&setup);
    const auto call = [](const void* erased, unsigned number) {
      (*static_cast<setup_pointer>(erased))(number);
    };
    own.resize(size, {call, &setup});
  }

  template <std::size_t... At>
  void start_policies([[maybe_unused]] pool_worker& worker, std::index_sequence<At...>) const {
    (std::get<At>(policies_).start(worker), ...);
  }

  /// A forked child starts new workers at its first call. What it inherited is never freed.
  dispatcher& current() {
    dispatcher* own = dispatcher_.load(std::memory_order_acquire);
    if (!own->forked()) return *own;
    dispatcher* const fresh = start(own->size(), own->wait());
    if (dispatcher_.compare_exchange_strong(own, fresh)) return *fresh;
    fresh->close();
    return *own;
  }

  const std::tuple<Policies...> policies_;
  const int home_cpu_ = detail::current_cpu();
  std::atomic<dispatcher*> dispatcher_;
};

template <class Integer, class Wait, class... Policies,
          class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
thread_pool(Integer, Wait, Policies...) -> thread_pool<Wait, Policies...>;

template <class Wait, class... Policies, class = std::enable_if_t<!std::is_arithmetic_v<Wait>>>
thread_pool(Wait, Policies...) -> thread_pool<Wait, Policies...>;

template <class Integer, class = std::enable_if_t<std::is_arithmetic_v<Integer>>>
thread_pool(Integer) -> thread_pool<>;

REINS_NAMESPACE_END
