#include <reins/core/report.hpp>

#include "support/observe.hpp"

using reins::outcome;
using reins::reach;
using support::containing;

TEST_CASE("a report holds unless a line fell short") {
  reins::report report;
  CHECK(report.all_held());
  report.add({"a", "threads", "1", "1", reach::none, outcome::held});
  report.add({"b", "", "", "for your information", reach::none, outcome::note});
  CHECK(report.all_held());
  report.add({"c", "threads", "1", "8", reach::this_thread, outcome::fell_short, "ask again"});
  CHECK_FALSE(report.all_held());
  CHECK(report.text() ==
        "reins: 1 limit falls short\n"
        "  held   a threads: asked 1, got 1\n"
        "  note   b: for your information\n"
        "  SHORT  c threads: asked 1, got 8; reaches this thread\n"
        "         remedy: ask again");
}

TEST_CASE("a newer line on the same setting replaces the old one") {
  reins::report report;
  report.add({"a", "threads", "1", "8", reach::process, outcome::fell_short, "", "/x.so", true});
  report.add({"a", "threads", "1", "1", reach::process, outcome::held, "", "/y.so"});
  report.add({"a", "threads", "1", "1", reach::process, outcome::held, "", "/x.so"});
  CHECK(report.lines().size() == 2);
  CHECK(report.all_held());
  CHECK(report.lines()[0].permanent);
}
