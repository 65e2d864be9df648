#include <memory>
#include <optional>
#include <thread>
#include <variant>

#include <reins/cpu.hpp>
#include <reins/limits.hpp>

#include "support/observe.hpp"

using namespace support;
namespace stage = reins::stage;

namespace {

/// A user's policy that writes what happens to it in `log`.
template <class Stage>
struct step {
  std::string* log;
  std::string name;
  bool fails = false;

  void apply(Stage, reins::context& context) const {
    if (fails) throw std::runtime_error(name + " failed");
    *log += name + ' ';
    context.on_undo([log = log, name = name] { *log += "~" + name + ' '; });
  }
};

struct falls_short {
  static void apply(stage::runtimes, reins::context& context) {
    context.report({"widget", "size", "1", "2", reins::reach::process, reins::outcome::fell_short,
                    "buy a smaller one"});
  }
};

struct sets_colour {
  static void apply(stage::environment, reins::context& context) {
    reins::set_variable(context, "COLOUR", "red");
    reins::set_variable(context, "SHAPE", std::nullopt);
  }
};

struct wrong_signature {
  void declare(reins::plan&) {}
  void apply(reins::context&) {}
};

struct check_that_writes {
  void declare(reins::plan&) {}
  void check(reins::plan&) {}
};

static_assert(!reins::is_policy<check_that_writes>);
static_assert(reins::is_policy<falls_short> && reins::is_policy<reins::strict>);
static_assert(reins::is_policy<std::optional<std::variant<reins::spin_wait, reins::sleep_wait>>>);
static_assert(!reins::is_policy<int> && !reins::is_policy<wrong_signature>);
static_assert(!std::is_copy_constructible_v<reins::limits>);

}  // namespace

TEST_CASE("policies apply in the safe order whatever the order written, and undo in reverse") {
  std::string log;
  {
    const reins::limits limits{step<stage::permanent>{&log, "permanent"},
                               step<stage::memory>{&log, "memory"},
                               step<stage::masks>{&log, "masks"},
                               step<stage::driver>{&log, "driver"},
                               step<stage::environment>{&log, "environment"},
                               step<stage::relaunch>{&log, "relaunch"},
                               step<stage::runtimes>{&log, "runtimes"}};
    CHECK(log == "relaunch masks environment runtimes driver memory permanent ");
    log.clear();
  }
  CHECK(log == "~permanent ~memory ~driver ~runtimes ~environment ~masks ~relaunch ");
}

TEST_CASE("a step that fails undoes the earlier ones") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded openmp(gnu::path);
    const std::vector<int> cpus = own_cpus();
    std::string log;
    CHECK_THROWS_WITH((reins::limits{step<stage::memory>{&log, "memory", true}, reins::hard_cap{},
                                     step<stage::permanent>{&log, "permanent"}, reins::sleep_wait{},
                                     step<stage::masks>{&log, "masks"}, reins::cpu_threads{1}}),
                      "memory failed");
    CHECK(log == "masks ~masks ");
    CHECK(own_cpus() == cpus);
    CHECK(openmp.region() == static_cast<int>(cpus.size()));
    CHECK_FALSE(variable("OMP_NUM_THREADS"));
    CHECK_FALSE(variable("OMP_WAIT_POLICY"));
  });
}

TEST_CASE("an undo that throws does not stop the others") {
  struct bad_undo {
    static void apply(stage::memory, reins::context& context) {
      context.on_undo([] { throw std::runtime_error("no"); });
    }
  };
  std::string log;
  {
    const reins::limits limits{bad_undo{}, step<stage::masks>{&log, "masks"}};
  }
  CHECK(log == "masks ~masks ");
}

TEST_CASE("contradictory policies are named, and nothing is applied") {
  std::string log;
  const step<stage::relaunch> first{&log, "first"};
  CHECK_THROWS_WITH((reins::limits{first, reins::cpu_threads{1}, reins::cpu_threads{2}}),
                    containing("cpu_threads{1} and cpu_threads{2}"));
  CHECK_THROWS_WITH((reins::limits{first, reins::spin_wait{}, reins::sleep_wait{}}),
                    containing("spin_wait and sleep_wait"));
  CHECK_THROWS_WITH((reins::limits{first, reins::relaunch{main_argv}, reins::guest{}}),
                    containing("a guest may not"));
  CHECK_THROWS_AS((reins::limits{first, reins::hard_cap{}}), std::invalid_argument);
  CHECK(log.empty());
  CHECK(reins::limits{reins::cpu_threads{1}, reins::cpu_threads{1}}.threads() == 1);
}

TEST_CASE("a policy can be optional, one of several, or move-only") {
  struct move_only {
    std::unique_ptr<int> count;
    void declare(reins::plan& plan) const { plan.threads = *count; }
  };
  CHECK(reins::limits{std::optional<reins::cpu_threads>{}}.threads() ==
        reins::available_cpus().count);
  CHECK(reins::limits{std::optional{reins::cpu_threads{1}}}.threads() == 1);
  CHECK(reins::limits{std::variant<reins::guest, reins::cpu_threads>{reins::cpu_threads{1}}}
            .threads() == 1);
  CHECK(reins::limits{move_only{std::make_unique<int>(7)}}.threads() == 7);
  CHECK(reins::limits{}.report().all_held());
}

TEST_CASE("strict turns a shortfall into an exception, before anything permanent") {
  std::string log;
  const step<stage::masks> masks{&log, "masks"};
  const step<stage::permanent> permanent{&log, "permanent"};
  CHECK_THROWS_MATCHES(
      (reins::limits{permanent, falls_short{}, masks, reins::strict{}}), reins::limit_not_held,
      Catch::Matchers::Message("reins: strict limits do not hold:\n"
                               "  SHORT  widget size: asked 1, got 2; reaches the process\n"
                               "         remedy: buy a smaller one"));
  CHECK(log == "masks ~masks ");
  CHECK_FALSE(reins::limits{falls_short{}}.report().all_held());
}

TEST_CASE("variables go back as they were, unless the program has changed them since") {
  isolated({"SHAPE=round", "OMP_NUM_THREADS=7"}, [] {
    {
      const reins::limits limits{sets_colour{}, reins::cpu_threads{1}};
      CHECK(variable("COLOUR") == "red");
      CHECK_FALSE(variable("SHAPE"));
      set_variable("MKL_NUM_THREADS", "5");
    }
    CHECK_FALSE(variable("COLOUR"));
    CHECK(variable("SHAPE") == "round");
    CHECK(variable("OMP_NUM_THREADS") == "7");
    CHECK(variable("MKL_NUM_THREADS") == "5");
  });
}

TEST_CASE("a guest writes no variable, and still sets the runtimes") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded openmp(gnu::path);
    const auto before = reins::detail::environment::current();
    const reins::limits limits{sets_colour{}, reins::cpu_threads{1}, reins::sleep_wait{},
                               reins::guest{}};
    CHECK(reins::detail::environment::current().entries() == before.entries());
    CHECK(openmp.region() == 1);
    CHECK_THAT(limits.report().text(), !containing("relaunch"));
  });
}

TEST_CASE("REINS_DISABLE changes nothing, and the report says so") {
  for (const std::string value : {"1", "true", " \"Yes\"\r"}) {
    isolated({"REINS_DISABLE=" + value, "REINS_THREADS=abc"}, [] {
      const std::vector<int> cpus = own_cpus();
      reins::limits limits{reins::cpu_threads{1}, reins::hard_cap{}, reins::strict{},
                           sets_colour{}};
      limits.refresh();
      limits.adopt_thread();
      CHECK(own_cpus() == cpus);
      CHECK_FALSE(variable("COLOUR"));
      CHECK_FALSE(variable("OMP_NUM_THREADS"));
      CHECK_FALSE(limits.report().all_held());
      CHECK_THAT(limits.report().text(), containing("REINS_DISABLE"));
    });
  }
  for (const std::string value : {"0", "", "off"}) {
    isolated({"REINS_DISABLE=" + value},
             [] { CHECK(reins::limits{reins::cpu_threads{1}}.threads() == 1); });
  }
  isolated({"REINS_DISABLE=perhaps"},
           [] { CHECK_THROWS_WITH(reins::limits{}, containing("\"perhaps\"")); });
}

TEST_CASE("limits nest like scopes, and an inner one only narrows") {
  if (!have<llvm>()) return;
  isolated({"OMP_NUM_THREADS=5"}, [] {
    const loaded openmp(llvm::path);
    {
      const reins::limits outer{reins::cpu_threads{2}};
      {
        const reins::limits inner{reins::cpu_threads{1}};
        CHECK(openmp.region() == 1);
        CHECK(reins::limits{reins::cpu_threads{2}}.threads() == 1);
      }
      CHECK(openmp.region() == 2);
    }
    CHECK(openmp.region() == 5);
  });
}

TEST_CASE("limits that end out of order leave the later one in force") {
  if (!have<llvm>() || !have(path_of("GUEST_PLUGIN"), "the plug-in")) return;
  isolated({"OMP_NUM_THREADS=5"}, [] {
    const loaded openmp(llvm::path);
    const loaded plugin(path_of("GUEST_PLUGIN"));
    auto first = std::make_unique<reins::limits>(reins::guest{}, reins::cpu_threads{2});
    plugin.find<const char*(int)>("guest_start")(1);
    first.reset();
    CHECK(openmp.region() == 1);
    plugin.find<void()>("guest_stop")();
    CHECK(openmp.region() == 2);
  });
}

TEST_CASE("threads may be adopted while another refreshes") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    const loaded openmp(gnu::path);
    reins::limits limits{reins::cpu_threads{1}, reins::adaptive_wait{}};
    std::vector<int> counts(8);
    std::vector<std::thread> threads;
    threads.reserve(counts.size());
    for (int& count : counts) {
      threads.emplace_back([&limits, &openmp, &count] {
        limits.adopt_thread();
        count = openmp.ask("omp_get_max_threads");
      });
    }
    for (int round = 0; round < 20; ++round) limits.refresh();
    for (std::thread& thread : threads) thread.join();
    CHECK(counts == std::vector<int>(8, 1));
  });
}
