// Win32 has one environment, and each C runtime a copy.
#include "support/system/windows.hpp"

#include <cstdlib>
#include <optional>
#include <string>

#include <reins/reins.hpp>

#include "support/observe.hpp"

using namespace support;

namespace {

/// "SEEN_BY_WIN32 SEEN_BY_GETENV", each "-" if unset.
std::string both_views(const char* name) {
  const char* const copy = std::getenv(name);
  return support::variable(name).value_or("-") + ' ' + (copy != nullptr ? copy : "-");
}

struct writes {
  std::string name;
  std::optional<std::string> value;

  void apply(reins::stage::environment, reins::context& context) const {
    reins::set_variable(context, name, value);
  }
};

}  // namespace

TEST_CASE("getenv and GetEnvironmentVariable both see a write, and its undoing") {
  isolated({"MKL_NUM_THREADS=7", "BLIS_JC_NT=4"}, [] {
    {
      const reins::limits limits{reins::cpu_threads{1}};
      CHECK(both_views("OMP_NUM_THREADS") == "1 1");
      CHECK(both_views("MKL_NUM_THREADS") == "1 1");
      CHECK(both_views("BLIS_JC_NT") == "- -");
    }
    CHECK(both_views("OMP_NUM_THREADS") == "- -");
    CHECK(both_views("MKL_NUM_THREADS") == "7 7");
    CHECK(both_views("BLIS_JC_NT") == "4 4");
  });
}

TEST_CASE("a child of the shell inherits the budget") {
  isolated({"BLIS_JC_NT=4"}, [] {
    const reins::limits limits{reins::cpu_threads{1}};
    // NOLINTBEGIN(bugprone-command-processor)
    CHECK(std::system("exit %OMP_NUM_THREADS%%REINS_THREADS%") == 11);
    CHECK(std::system("if defined BLIS_JC_NT (exit 4) else (exit 5)") == 5);
    // NOLINTEND(bugprone-command-processor)
  });
}

TEST_CASE("another C runtime in the process sees a write too") {
  isolated({}, [] {
    const auto other_getenv = loaded("ucrtbase.dll").find<char*(const char*)>("getenv");
    REQUIRE(other_getenv("OMP_NUM_THREADS") == nullptr);
    {
      const reins::limits limits{reins::cpu_threads{1}};
      REQUIRE(other_getenv("OMP_NUM_THREADS") != nullptr);
      CHECK(std::string(other_getenv("OMP_NUM_THREADS")) == "1");
    }
    CHECK(other_getenv("OMP_NUM_THREADS") == nullptr);
  });
}

TEST_CASE("a variable is read, whichever of the two set it and in whatever case") {
  if (!have_two_cpus()) return;
  const auto budget = [] { return reins::limits{reins::cpu_threads{2}}.threads(); };
  isolated({}, [&] {
    SetEnvironmentVariableW(L"REINS_THREADS", L"1");
    REQUIRE(both_views("REINS_THREADS") == "1 -");
    CHECK(budget() == 1);
  });
  isolated({}, [&] {
    _putenv("REINS_THREADS=1");
    CHECK(budget() == 1);
  });
  isolated({"Reins_Threads=1"}, [&] { CHECK(budget() == 1); });
}

TEST_CASE("a value that Win32 alone has already still reaches a library that uses getenv") {
  if (!have<gnu>()) return;
  isolated({}, [] {
    SetEnvironmentVariableW(L"OMP_NUM_THREADS", L"1");
    const reins::limits limits{writes{"OMP_NUM_THREADS", "1"}};
    CHECK(both_views("OMP_NUM_THREADS") == "1 1");
    const loaded openmp(gnu::path);
    on_new_thread([&] { CHECK(openmp.region() == 1); });
  });
}

TEST_CASE("a value may be empty, long or outside the code page") {
  isolated({"EMPTY=full"}, [] {
    const std::string name = "\xE6\x97\xA5\xE6\x9C\xAC \xF0\x9F\x90\x8E";
    const std::string long_text(20000, 'x');
    {
      const reins::limits limits{writes{"EMPTY", ""}, writes{"NAME", name},
                                 writes{"LONG", long_text}};
      CHECK(support::variable("EMPTY") == "");
      CHECK(support::variable("NAME") == name);
      CHECK(to_utf8(_wgetenv(L"NAME")) == name);
      CHECK(support::variable("LONG") == long_text);
    }
    CHECK(both_views("EMPTY") == "full full");
    CHECK(both_views("NAME") == "- -");
    CHECK(both_views("LONG") == "- -");
  });
}

TEST_CASE("a value that is too long for Windows is an error that names the variable") {
  isolated({}, [] {
    CHECK_THROWS_WITH(
        (reins::limits{writes{"FIRST", "1"}, writes{"VAST", std::string(40000, 'x')}}),
        containing("cannot set \"VAST\""));
    CHECK(both_views("FIRST") == "- -");
  });
}
