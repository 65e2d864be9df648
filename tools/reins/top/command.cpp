// `reins top`: who uses the CPUs and GPUs, against what they are allowed.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>

#include "commands.hpp"
#include "common/errors.hpp"
#include "common/flags.hpp"
#include "common/terminal.hpp"
#include "top/frame.hpp"
#include "top/screen.hpp"
#include "top/watch.hpp"

namespace cli {
namespace {

using std::chrono::milliseconds;

struct top_options {
  std::optional<std::string> process;
  bool json = false;
  bool once = false;
  double interval = 1;
  double timeout = 5;
};

std::optional<int> root_of(const top_options& options) {
  if (!options.process) return std::nullopt;
  const std::optional<int> id = reins::detail::parse_count(*options.process);
  if (!id) {
    throw bad_input(excerpt(*options.process) + " is not a process id: " +
                    (reins::detail::on_windows ? "tasklist" : "pgrep") + " finds one");
  }
  if (const std::optional<int> process = process_of(*id)) return process;
  throw bad_input("there is no process " + std::to_string(*id));
}

std::string ended(int process) { return "process " + std::to_string(process) + " has ended"; }

void show_once(std::optional<int> root, const top_options& options) {
  watch watched{root};
  std::this_thread::sleep_for(as_deadline(options.interval));
  const std::optional<reading> now = watched.lap(as_deadline(options.timeout));
  if (!now) throw std::runtime_error(ended(*root));
  std::cout << (options.json ? as_json(*now) : as_text(*now));
}

void show_live(std::optional<int> root, milliseconds interval) {
  using clock = std::chrono::steady_clock;
  std::optional<screen> terminal{std::in_place};
  watch watched{root};
  std::optional<reading> shown;
  bool alive = true;
  clock::time_point next = clock::now() + std::min(interval, milliseconds{300});
  while (alive) {
    if (shown) screen::draw(as_frame(*shown, screen::size()));
    const screen::event event = terminal->wait_until(next);
    if (event == screen::event::quit) break;
    if (event == screen::event::redraw) continue;
    std::optional<reading> now = watched.lap(milliseconds{50});
    alive = now.has_value();
    if (alive) shown = std::move(now);
    next = clock::now() + interval;
  }
  const int signal = terminal->ending_signal();
  terminal.reset();
  // Print the advice again on the normal screen, so that it can be copied.
  if (shown) std::cout << advice_text(*shown);
  if (!alive) std::cout << "reins: " << ended(*root) << '\n';
  std::cout.flush();
  if (signal != 0) resend(signal);
}

void run_top(const top_options& options) {
  if (options.interval < 0.1) {
    throw bad_input("--interval",
                    "it must be at least 0.1 seconds, or the readings are mostly noise");
  }
  const std::optional<int> root = root_of(options);
  if (options.json || options.once || !is_smart_terminal()) return show_once(root, options);
  show_live(root, as_deadline(options.interval));
}

}  // namespace

void add_top_command(CLI::App& app) {
  const auto options = std::make_shared<top_options>();
  CLI::App& top = *app.add_subcommand("top", "Show what jobs use, against what they are allowed");
  top.add_option("pid", options->process, "A process, with its children; by default, the machine")
      ->type_name("PID");
  top.add_flag("--json", options->json, "Print one sample as JSON");
  top.add_flag("--once", options->once, "Print one sample as text, as when not on a terminal");
  add_seconds(top, "--interval", options->interval, "The length of a sample");
  add_timeout(top, options->timeout, "How long one sample waits for NVML");
  top.footer("On a terminal it runs until q or Ctrl-C, or until the process ends.");
  top.callback([options] { run_top(*options); });
}

}  // namespace cli
