#include "top/screen.hpp"

#include <csignal>
#include <cstddef>
#include <optional>

#include "os/host.hpp"
#include "os/windows/win32.hpp"

namespace cli {
namespace {

/// The event is never closed, because a handler's thread may still use it.
HANDLE interrupted() {
  static HANDLE event = ::CreateEventW(nullptr, TRUE, FALSE, nullptr);
  return event;
}

BOOL WINAPI note_interruption(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT ? ::SetEvent(interrupted()) : FALSE;
}

/// No value for an event that needs no action.
std::optional<screen::event> take_event(HANDLE keys) {
  INPUT_RECORD record{};
  DWORD count = 0;
  if (::ReadConsoleInputW(keys, &record, 1, &count) == 0) return screen::event::quit;
  if (record.EventType == WINDOW_BUFFER_SIZE_EVENT) return screen::event::redraw;
  if (record.EventType != KEY_EVENT || record.Event.KeyEvent.bKeyDown == 0) return std::nullopt;
  const wchar_t typed = record.Event.KeyEvent.uChar.UnicodeChar;
  return typed == L'q' || typed == L'Q' ? std::optional{screen::event::quit} : std::nullopt;
}

}  // namespace

// Exits as Windows' default handler does.
void resend(int /*signal*/) { exit_now(static_cast<int>(CONTROL_C_EXIT)); }

class screen::keys_and_signals {
 public:
  keys_and_signals() {
    ::SetConsoleCtrlHandler(note_interruption, TRUE);
    if (DWORD mode = 0; ::GetConsoleMode(keys_, &mode) != 0) {
      saved_ = mode;
      ::SetConsoleMode(keys_, mode | ENABLE_WINDOW_INPUT | ENABLE_PROCESSED_INPUT);
    }
    draw(entering);
  }
  keys_and_signals(const keys_and_signals&) = delete;
  keys_and_signals& operator=(const keys_and_signals&) = delete;
  ~keys_and_signals() {
    draw(leaving);
    if (saved_) ::SetConsoleMode(keys_, *saved_);
    ::SetConsoleCtrlHandler(note_interruption, FALSE);
  }

  [[nodiscard]] HANDLE keys() const { return saved_ ? keys_ : nullptr; }

 private:
  HANDLE keys_ = ::GetStdHandle(STD_INPUT_HANDLE);
  std::optional<DWORD> saved_;  ///< No value where standard input is not a console.
};

screen::screen() : input_(std::make_unique<keys_and_signals>()) {}
screen::~screen() = default;

window_size screen::size() {
  CONSOLE_SCREEN_BUFFER_INFO console{};
  if (::GetConsoleScreenBufferInfo(::GetStdHandle(STD_OUTPUT_HANDLE), &console) == 0) {
    return {80, 24};
  }
  // Rows wrap at the buffer's width, which on the alternate screen equals the window's.
  return {static_cast<std::size_t>(console.dwSize.X),
          static_cast<std::size_t>(console.srWindow.Bottom - console.srWindow.Top + 1)};
}

screen::event screen::wait_until(std::chrono::steady_clock::time_point deadline) {
  HANDLE sources[] = {interrupted(), input_->keys()};
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const DWORD woken =
        ::WaitForMultipleObjects(sources[1] != nullptr ? 2 : 1, sources, FALSE,
                                 static_cast<DWORD>(left.count() > 0 ? left.count() : 0));
    if (woken == WAIT_TIMEOUT) return event::timeout;
    if (woken == WAIT_OBJECT_0) ending_signal_ = SIGINT;
    if (woken != WAIT_OBJECT_0 + 1) return event::quit;
    if (const std::optional<event> asked = take_event(sources[1])) return *asked;
  }
}

}  // namespace cli
