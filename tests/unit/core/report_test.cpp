#include <nlohmann/json.hpp>

#include <random>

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

TEST_CASE("the report's JSON has every field") {
  reins::report report;
  report.add({"MKL", "threads", "1", "2", reach::new_threads, outcome::fell_short, R"(a "b" \)",
              "/opt/caf\xC3\xA9/x.so", true});
  CHECK(nlohmann::json::parse(report.json()) == R"({"all_held": false, "lines": [{
          "subject": "MKL", "setting": "threads", "asked": "1", "actual": "2",
          "reach": "new_threads", "outcome": "fell_short", "remedy": "a \"b\" \\",
          "library": "/opt/caf\u00e9/x.so", "permanent": true}]})"_json);
}

TEST_CASE("any bytes in a line give valid JSON and no control character") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): repeatable
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 8, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    reins::report report;
    report.add({bytes});
    REQUIRE(nlohmann::json::accept(report.json()));
    REQUIRE(report.text().find('\x1B') == std::string::npos);
  }
  reins::report report;
  report.add({"\x1B[2J"});
  CHECK_THAT(report.text(), containing("\\u001b[2J"));
}
