// The policy that puts LibTorch's CPU tensors on a host arena.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "../../core/policy.hpp"
#include "../../core/size.hpp"
#include "../../detail/os/ram.hpp"
#include "detail/cpu_allocator.hpp"

REINS_NAMESPACE_BEGIN
namespace libtorch {

/// CPU tensors that are made while `limits` lives, on any thread, come from one arena, which keeps
/// freed memory for the next. Past the limit, making one throws c10::OutOfMemoryError. They may
/// outlive `limits`. Inside another cpu_memory, the limit is at most that one's.
class cpu_memory {
 public:
  /// The limit is all the memory that this process may use.
  cpu_memory() = default;
  explicit cpu_memory(const memory_limit& limit, on_demand = {}) : limit_(limit) {}
  cpu_memory(const memory_limit& limit, preallocate) : limit_(limit), at_once_(true) {}

  /// Of the arena that new CPU tensors come from. No value if there is none. Thread-safe.
  [[nodiscard]] static std::optional<arena_stats> stats() {
    return allocator::with_serving([](detail::tensor_arena& each) { return each.stats(); });
  }

  /// As arena::trim, for that arena. Thread-safe.
  static std::size_t trim(std::size_t keep = 0) {
    const auto trim_one = [keep](auto& arena) { return arena.trim(keep); };
    return allocator::with_serving([&](detail::tensor_arena& each) { return each.with(trim_one); })
        .value_or(0);
  }

  void declare(plan& plan) const {
    plan.claim("the memory of CPU tensors", "cpu_memory{" + asked() + '}');
  }

  /// Making an arena takes no memory, and refuses a limit that is too small.
  void check(const plan&) const { const detail::tensor_arena trial(limit_, false); }

  void apply(stage::memory, context& context) const {
    auto made = std::make_unique<detail::tensor_arena>(narrowed(), at_once_);
    const detail::tensor_arena* const own = made.get();
    allocator& home = allocator::get();
    home.begin(std::move(made));
    try {
      context.on_undo([&home, own] { home.end(own); });
    } catch (...) {
      home.end(own);
      throw;
    }
    context.on_refresh([self = *this, own](reins::context& owner) { self.describe(owner, own); });
    describe(context, own);
  }

 private:
  using allocator = detail::cpu_allocator;

  [[nodiscard]] std::string asked() const {
    const bool all = limit_.is_fraction() && limit_.text() == "1";
    return (all ? "all there is" : limit_.text()) +
           (limit_.headroom() ? " for the whole process" : "") +
           (at_once_ ? ", at once" : ", on demand");
  }

  [[nodiscard]] memory_limit narrowed() const {
    const std::optional<memory_limit> outer =
        allocator::with_serving([](detail::tensor_arena& each) { return each.limit(); });
    if (!outer) return limit_;
    const std::uint64_t total = detail::read_ram().total;
    if (limit_.of(total) <= outer->of(total)) return limit_;
    const memory_limit less = memory_limit::bytes(outer->of(total));
    return limit_.headroom() ? less.for_whole_process(*limit_.headroom()) : less;
  }

  void describe(context& context, const detail::tensor_arena* own) const {
    struct reading {
      bool is_own;
      arena_stats stats;
      report lines;
    };
    const std::optional<reading> now = allocator::with_serving([own](detail::tensor_arena& each) {
      return reading{&each == own, each.stats(),
                     each.with([](auto& arena) { return arena.report(); })};
    });

    report_line line{"LibTorch", "CPU memory", asked()};
    line.outcome = outcome::fell_short;
    if (!now) {
      line.actual = "no arena: LibTorch has another CPU allocator";
      line.remedy = "remove the call of c10::SetCPUAllocator, or make it first and with priority 0";
    } else if (!now->is_own) {
      line.actual = "the arena of a later limits, of at most " + size_text(now->stats.limit);
      line.remedy = "end that limits";
    } else {
      line.actual = (at_once_ ? "an arena of " + size_text(now->stats.reserved)
                              : "an arena of at most " + size_text(now->stats.limit)) +
                    " for new CPU tensors";
      line.reach = reach::process;
      line.outcome = outcome::held;
    }
    context.report(std::move(line));
    if (!now || !now->is_own) return;

    line = {"LibTorch", "other CPU memory", "",
            "not counted: earlier, pinned and from_blob tensors, and libraries' own buffers"};
    for (const report_line& each : now->lines.lines()) {
      if (!limit_.headroom() || each.setting != "memory outside it") continue;
      line = {line.subject, line.setting, each.asked, each.actual, each.reach, each.outcome};
      if (each.outcome == outcome::fell_short) line.remedy = "give enough headroom for the rest";
    }
    context.report(std::move(line));
  }

  memory_limit limit_;
  bool at_once_ = false;
};

}  // namespace libtorch
REINS_NAMESPACE_END
