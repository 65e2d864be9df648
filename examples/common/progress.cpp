#include "common/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>

namespace examples {
namespace {

// The kernel counts other threads' CPU time in ticks, so a much shorter period gives noisy
// readings.
constexpr std::chrono::milliseconds reading_period{250};
constexpr double seconds_between_plain_lines = 5;
constexpr std::int64_t bar_width = 12;

double seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>{time}.count();
}

// A line that wraps cannot be redrawn.
std::size_t usable_columns() {
  winsize size{};
  const bool known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1;
  return known ? size.ws_col - 1U : 79U;
}

}  // namespace

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

progress::progress(std::int64_t first_step, std::int64_t steps_per_epoch, std::int64_t epochs,
                   const std::filesystem::path& trace, int threads)
    : first_step_{first_step},
      steps_per_epoch_{steps_per_epoch},
      epochs_{epochs},
      threads_{threads},
      terminal_{::isatty(STDOUT_FILENO) == 1},
      step_at_reading_{first_step} {
  if (trace.empty()) return;
  trace_.open(trace);
  if (!trace_) {
    throw std::system_error{errno, std::generic_category(), "cannot write " + trace.string()};
  }
}

progress::~progress() { erase(); }

void progress::update(std::int64_t step, double loss) {
  ++unshown_.steps;
  unshown_.loss += loss;
  if (clock::now() - last_reading_ < reading_period) return;
  read_meter(step);
  if (terminal_ || unshown_.seconds >= seconds_between_plain_lines) show(step);
}

void progress::say(const std::string& line) {
  erase();
  std::cout << line << '\n' << std::flush;
}

void progress::summarise(std::int64_t step) {
  if (step == first_step_) return;
  if (step > step_at_reading_) read_meter(step);
  const reins::cpu_usage usage = whole_.read();
  const std::int64_t steps = step - first_step_;
  say(std::to_string(steps) + " steps in " + fixed(seconds(usage.wall), 1) + " s, " +
      fixed(static_cast<double>(steps) / seconds(usage.wall), 1) + " steps/s, on " +
      fixed(usage.cores(), 2) + " cores");
}

void progress::read_meter(std::int64_t step) {
  const reins::cpu_usage usage = lap_.lap();
  unshown_.seconds += seconds(usage.wall);
  unshown_.cpu_seconds += seconds(usage.cpu);
  if (trace_.is_open()) {
    const nlohmann::json line{{"steps", step - step_at_reading_},
                              {"seconds", seconds(usage.wall)},
                              {"cpu_seconds", seconds(usage.cpu)},
                              {"threads", threads_},
                              {"available_cpus", available_cpus_}};
    trace_ << line << '\n' << std::flush;
  }
  last_reading_ = clock::now();
  step_at_reading_ = step;
}

void progress::show(std::int64_t step) {
  const std::int64_t epoch = (step - 1) / steps_per_epoch_;
  const std::int64_t done = step - epoch * steps_per_epoch_;
  const auto steps = static_cast<double>(unshown_.steps);

  std::ostringstream line;
  line << "epoch " << epoch + 1 << '/' << epochs_ << ' ';
  if (terminal_) {
    std::string bar(static_cast<std::size_t>(bar_width * done / steps_per_epoch_), '#');
    bar.resize(bar_width, '.');
    line << '[' << bar << ']';
  }
  line << ' ' << done << '/' << steps_per_epoch_ << "  "
       << fixed(unshown_.cpu_seconds / unshown_.seconds, 2) << " cores  "
       << fixed(steps / unshown_.seconds, 1) << " steps/s  loss "
       << fixed(unshown_.loss / steps, 3);
  unshown_ = {};

  if (terminal_) {
    std::cout << '\r' << line.str().substr(0, usable_columns()) << "\033[K" << std::flush;
    drawn_ = true;
  } else {
    say(line.str());
  }
}

void progress::erase() {
  if (drawn_) std::cout << "\r\033[K" << std::flush;
  drawn_ = false;
}

}  // namespace examples
