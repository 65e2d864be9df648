#include "top/screen.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <optional>
#include <system_error>

namespace cli {

namespace {

sigset_t taken_signals() {
  sigset_t taken;
  ::sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) {
    ::sigaddset(&taken, signal);
  }
  return taken;
}

int open_signals() {
  const sigset_t taken = taken_signals();
  const int file = ::signalfd(-1, &taken, SFD_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot take signals");
  return file;
}

}  // namespace

void resend(int signal) {
  const sigset_t taken = taken_signals();
  ::pthread_sigmask(SIG_UNBLOCK, &taken, nullptr);
  ::raise(signal);
}

class screen::keys_and_signals {
 public:
  keys_and_signals() : signals_(open_signals()) { enter(); }
  keys_and_signals(const keys_and_signals&) = delete;
  keys_and_signals& operator=(const keys_and_signals&) = delete;
  ~keys_and_signals() {
    leave();
    ::close(signals_);
  }

  [[nodiscard]] int signals() const { return signals_; }
  [[nodiscard]] int keys() const { return saved_ ? STDIN_FILENO : -1; }

  /// Reads one signal. Returns it if it ends the view, and otherwise 0.
  int take_signal() {
    signalfd_siginfo taken{};
    if (::read(signals_, &taken, sizeof taken) < 0 || taken.ssi_signo == SIGWINCH) return 0;
    if (taken.ssi_signo != SIGTSTP) return static_cast<int>(taken.ssi_signo);
    leave();
    resend(SIGTSTP);
    enter();
    return 0;
  }

 private:
  void enter() {
    // In a background job this call stops the process. It comes before the signals are blocked, so
    // that they can still end it.
    ::tcdrain(STDIN_FILENO);
    const sigset_t taken = taken_signals();
    ::pthread_sigmask(SIG_BLOCK, &taken, nullptr);
    if (termios keys{}; ::tcgetattr(STDIN_FILENO, &keys) == 0) {
      saved_ = keys;
      keys.c_lflag &= ~tcflag_t{ICANON | ECHO};
      keys.c_cc[VMIN] = 1;
      keys.c_cc[VTIME] = 0;
      ::tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    draw(entering);
  }

  void leave() {
    draw(leaving);
    if (saved_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
    saved_.reset();
  }

  int signals_;
  std::optional<termios> saved_;  ///< No value where standard input is not a terminal.
};

screen::screen() : input_(std::make_unique<keys_and_signals>()) {}
screen::~screen() = default;

window_size screen::size() {
  winsize window{};
  const bool known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
  if (!known || window.ws_col == 0 || window.ws_row == 0) return {80, 24};
  return {window.ws_col, window.ws_row};
}

screen::event screen::wait_until(std::chrono::steady_clock::time_point deadline) {
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd sources[] = {{input_->signals(), POLLIN, 0}, {input_->keys(), POLLIN, 0}};
    if (::poll(sources, 2, left.count() > 0 ? static_cast<int>(left.count()) : 0) == 0) {
      return event::timeout;
    }
    if (sources[0].revents != 0) {
      ending_signal_ = input_->take_signal();
      return ending_signal_ != 0 ? event::quit : event::redraw;
    }
    if (sources[1].revents == 0) continue;
    char keys[64];
    const ssize_t count = ::read(STDIN_FILENO, keys, sizeof keys);
    if (count <= 0) return event::quit;  // The terminal has gone.
    const std::string_view typed{keys, static_cast<std::size_t>(count)};
    if (typed.find_first_of("qQ") != std::string_view::npos) return event::quit;
  }
}

}  // namespace cli
