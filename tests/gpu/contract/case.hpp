// Named cases and expectations, for a machine that has no test framework.
#pragma once

#include <functional>
#include <sstream>
#include <string>
#include <vector>

namespace contract {

bool add_case(const char* name, void (*body)()) noexcept;

[[noreturn]] void fail(const std::string& message, const char* file, int line);

/// Ends the case as skipped unless `present`. `what` completes "needs ...".
void need(bool present, const std::string& what);

/// Keeps what was seen with the case's output, and so in the results of `./dev gpu`.
void note(const std::string& text);

/// What `body` returns in a forked copy of this process. If it fails there, so does the case.
std::string in_child(const std::function<std::string()>& body);

template <class Value>
std::string show(const Value& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

template <class Value>
std::string show(const std::vector<Value>& values) {
  std::string text;
  for (const Value& value : values) text += (text.empty() ? "" : ", ") + show(value);
  return '[' + text + ']';
}

inline void expect(bool holds, const char* words, const char* file, int line) {
  if (!holds) fail(std::string("expected ") + words, file, line);
}

template <class Actual, class Wanted>
void expect_equal(const Actual& actual, const Wanted& wanted, const char* words, const char* file,
                  int line) {
  if (actual == wanted) return;
  fail(std::string(words) + " is " + show(actual) + ", not " + show(wanted), file, line);
}

/// Other exceptions pass through.
template <class Error, class Action>
bool throws(const Action& action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace contract

#define REINS_EXPECT(...) contract::expect((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define REINS_EXPECT_EQUAL(actual, ...) \
  contract::expect_equal((actual), (__VA_ARGS__), #actual, __FILE__, __LINE__)

#define REINS_CASE_WITH(name, number)                                                          \
  static void case_##number();                                                                 \
  [[maybe_unused]] static const bool added_##number = contract::add_case(name, case_##number); \
  static void case_##number()
#define REINS_CASE_NUMBERED(name, number) REINS_CASE_WITH(name, number)

/// CMake reads the name from the source, so keep it on this line. Start it with "two GPUs: " or
/// "MIG: " if it needs those. A case starts with the driver not loaded.
#define REINS_CASE(name) REINS_CASE_NUMBERED(name, __COUNTER__)
