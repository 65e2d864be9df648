// The policy that gives each of a launcher's ranks its part of the node.
#pragma once

#include <memory>

#include "../core/policy.hpp"
#include "../detail/share/implied_budget.hpp"
#include "../detail/share/rank_in_force.hpp"
#include "launchers.hpp"

REINS_NAMESPACE_BEGIN

/// Under torchrun, Slurm, Open MPI or MPICH, binds this rank to its part of the node's CPUs, near
/// its GPU where the topology is known, and lowers the thread budget to that. `cpu_threads` is the
/// most that a rank takes, and is implied. The rank's GPU is one of those that `visible_gpus`
/// chooses, by default of all, and limits::gpu() gives its number.
///
/// What the launcher has divided, or a `per_rank` in an ancestor, is not divided again. With no
/// launcher, or one rank on the node, it is the same as `cpu_threads{}`.
class per_rank {
 public:
  /// The rank sees only its own GPU, as GPU 0.
  per_rank() = default;

  /// The rank sees the GPUs of the others too, as NCCL prefers. REINS_GPU names its own.
  [[nodiscard]] static per_rank all_visible() {
    per_rank policy;
    policy.hide_others_ = false;
    return policy;
  }

  void declare(plan& plan) const {
    plan.claim("what a rank sees", hide_others_ ? "per_rank{}" : "per_rank::all_visible()");
  }

  /// Not public, like the other overloads.
  void settle(detail::implying, plan& plan, context& context) {
    if (plan.sharing.has_rank) return;  // The same request, written twice.
    plan.sharing.has_rank = true;
    budget_.imply(plan);
    const auto rank = find_local_rank();
    if (!rank) {
      context.report({"rank", "", "", "no launcher's variables are set, so nothing is divided"});
      return;
    }
    // torchrun puts 1 there where the user had nothing.
    if (rank->count > 1 && detail::get_variable("TORCHELASTIC_RUN_ID") &&
        detail::get_variable("OMP_NUM_THREADS") == "1") {
      detail::ignore_openmp_default(plan);
    }
    held_ = std::make_shared<detail::rank_in_force>(*rank, hide_others_, plan);
  }

  void settle(detail::dividing, plan&, context&) {
    if (held_) held().divide();
  }

  void settle(detail::binding, plan&, context& context) {
    if (held_) held().bind(context);
  }

  void apply(stage::masks, context& context) {
    if (held_) held().show_gpu(context);
  }

  void apply(stage::environment stage, context& context) { budget_.apply(stage, context); }

  void apply(stage::runtimes stage, context& context) { budget_.apply(stage, context); }

  void apply(stage::permanent stage, context& context) {
    budget_.apply(stage, context);
    if (held_) held().verify(context);
  }

 private:
  [[nodiscard]] detail::rank_in_force& held() const {
    return *static_cast<detail::rank_in_force*>(held_.get());
  }

  bool hide_others_ = true;
  detail::implied_budget budget_;
  std::shared_ptr<void> held_;
};

REINS_NAMESPACE_END
