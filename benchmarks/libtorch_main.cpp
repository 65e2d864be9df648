// One measurement of one workload under one configuration, as a line of JSON. run.py compares them.

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <thread>

#include <reins/reins.hpp>

#include "libtorch_work.hpp"

namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using seconds = std::chrono::duration<double>;
using std::chrono::steady_clock;

void repeat_for(seconds length, const bench::step& step, int& steps) {
  for (const auto end = steady_clock::now() + length; steady_clock::now() < end; ++steps) step();
}

json measure(const bench::step& step, seconds length) {
  int steps = 0;
  repeat_for(length / 3, step, steps);
  steps = 0;
  const reins::cpu_meter meter;
  repeat_for(length, step, steps);
  const reins::cpu_usage usage = meter.read();
  return {{"cores", usage.cores()},
          {"speed", steps / seconds(usage.wall).count()},
          {"throttled", seconds(usage.throttled.value_or(0ns)) / usage.wall}};
}

/// Normalises a batch, then sleeps for 10 ms in place of a wait for a GPU.
json measure_feed(bool park, seconds length) {
  const bench::step normalise = bench::normalise_batch();
  const auto wait = [] { std::this_thread::sleep_for(10ms); };
  reins::cpu_meter meter;
  reins::cpu_usage waits;
  json result = measure(
      [&] {
        normalise();
        meter.lap();
        park ? reins::idle(wait) : wait();
        const reins::cpu_usage usage = meter.lap();
        waits.wall += usage.wall;
        waits.cpu += usage.cpu;
      },
      length);
  result["wait_cores"] = waits.cores();
  return result;
}

}  // namespace

int main(int argc, char** argv) {
  std::string workload;
  double length = 0.6;
  std::optional<int> threads;
  std::optional<int> spin;
  std::optional<int> set_num_threads;
  bool all_threads = false;
  bool adaptive = false;
  bool may_relaunch = false;
  bool park = false;
  bool started = false;

  CLI::App app{"Measures a LibTorch workload, stock or under reins."};
  app.add_option("workload", workload)
      ->required()
      ->check(CLI::IsMember({"product", "product-on-thread", "feed", "mlp", "setup"}));
  app.add_option("--seconds", length);
  app.add_option("--threads", threads, "cpu_threads{N}");
  app.add_flag("--all-threads", all_threads, "cpu_threads{}");
  app.add_flag("--adaptive", adaptive, "adaptive_wait{}");
  app.add_option("--spin", spin, "adaptive_wait with this many microseconds");
  app.add_flag("--relaunch", may_relaunch);
  app.add_flag("--idle", park, "wait inside reins::idle");
  app.add_option("--set-num-threads", set_num_threads, "call at::set_num_threads");
  app.add_flag("--started", started, "start the runtimes before limits");
  CLI11_PARSE(app, argc, argv);

  std::optional<reins::relaunch> relaunch;
  std::optional<reins::cpu_threads> budget;
  std::optional<reins::adaptive_wait> wait;
  if (may_relaunch) relaunch.emplace(argv);
  if (all_threads) budget.emplace();
  if (threads) budget.emplace(*threads);
  if (adaptive) wait.emplace();
  if (spin) wait.emplace(std::chrono::microseconds(*spin));
  if (set_num_threads) bench::set_num_threads(*set_num_threads);
  if (started) bench::start_runtimes();

  const auto start = steady_clock::now();
  const reins::limits limits{relaunch, budget, wait};
  json result{{"milliseconds", seconds(steady_clock::now() - start) / 1ms}};

  if (workload == "product") {
    result = measure(bench::matrix_product(), seconds(length));
  } else if (workload == "product-on-thread") {
    const bench::step product = bench::matrix_product();
    std::thread([&] { result = measure(product, seconds(length)); }).join();
  } else if (workload == "feed") {
    result = measure_feed(park, seconds(length));
  } else if (workload == "mlp") {
    const bench::step train = bench::train_mlp();
    if (park) reins::idle([] { std::this_thread::sleep_for(10ms); });  // It has no wait of its own.
    result = measure(train, seconds(length));
  }
  std::cout << result << '\n';
}
