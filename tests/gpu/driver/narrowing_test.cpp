// A seeded property: whatever is inherited and asked, the driver then shows nothing new.

#include <algorithm>
#include <random>

#include <reins/reins.hpp>

#include "support/machines.hpp"
#include "support/on_stand_in.hpp"

using namespace support;
using reins::detail::split;

namespace {

class dice {
 public:
  explicit dice(unsigned seed) : random_(seed) {}

  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }

  std::string one_of(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string machine() {
    std::string settings = one_of({"driver=550.54", "driver=580.65.06"});
    for (int gpu = 0; gpu < 4; ++gpu) {
      const std::string key = ";gpu" + std::to_string(gpu) + '.';
      settings += key + "speed=" + std::to_string(1 + below(2));
      settings += key + "load=" + std::to_string(below(100));
      if (below(12) == 0) settings += key + one_of({"state=lost", "state=forbidden", "mig=2"});
    }
    return below(10) == 0 ? settings + ";fail.nvmlInit_v2=9" : settings;
  }

  std::string inherited() {
    const bool names = below(3) == 0;
    return list(1 + below(4), [&] {
      if (below(8) == 0)
        return one_of({"-1", "", "7", " 2", "1x", "0x1", "GPU-a", "MIG-d5", "'1'"});
      return names ? name() : std::to_string(below(4));
    });
  }

  reins::visible_gpus request() {
    const std::string text = one_of({
        list(1 + below(2), [&] { return std::to_string(below(3)); }),
        list(1 + below(2), [&] { return one_of({name(), name(), "0", "MIG-d5", "MIG-e6"}); }),
        one_of({"all", "auto", "auto:2", "smi:" + std::to_string(below(4))}),
    });
    const reins::visible_gpus policy{text};
    return below(4) == 0 ? policy.in_nvidia_smi_order() : policy;
  }

 private:
  std::string name() { return machines::uuid(below(4)).substr(0, below(2) == 0 ? 6 : 40); }

  template <class Entry>
  static std::string list(int count, Entry entry) {
    std::string text = entry();
    for (int i = 1; i < count; ++i) text += ',' + entry();
    return text;
  }

  std::mt19937 random_;
};

/// What the driver shows under the present variables. This process stays uninitialised.
std::string driver_shows() {
  const auto answer = reins::detail::ask_child(&cuda_shows, std::chrono::seconds(20));
  REQUIRE(answer.failure.empty());
  return answer.text == "none" ? "" : answer.text;
}

void check_one(unsigned seed) {
  dice roll(seed);
  const std::string machine = roll.machine();
  set(machine);
  if (roll.below(8) != 0) setenv("CUDA_VISIBLE_DEVICES", roll.inherited().c_str(), 1);
  if (roll.below(3) == 0) setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
  const std::optional<std::string> inherited = variable("CUDA_VISIBLE_DEVICES");
  CAPTURE(seed, machine, inherited.value_or("unset"));
  const std::string before = driver_shows();

  int met = 0;
  for (int round = 0; round < 12; ++round) {
    try {
      const reins::limits limits{roll.request()};
      const std::string after = driver_shows();
      CAPTURE(before, after, limits.report().text());
      const std::vector<std::string_view> allowed = split(before, " ");
      const std::vector<std::string_view> shown = split(after, " ");
      for (std::size_t i = 0; i < shown.size(); ++i) {
        if (inherited) CHECK(std::find(allowed.begin(), allowed.end(), shown[i]) != allowed.end());
        for (const reins::report_line& line : limits.report().lines()) {
          if (line.subject != "GPU " + std::to_string(i) ||
              line.actual.find("-0000-") == std::string::npos)
            continue;
          CHECK_THAT(line.actual, containing("-00000000000" + std::string(shown[i])));
        }
      }
      ++met;
    } catch (const reins::invalid_request&) {
      CHECK(variable("CUDA_VISIBLE_DEVICES") == inherited);
    }
  }
  // So that the property does not hold merely because every request is refused.
  if (split(before, " ").size() >= 2) CHECK(met > 0);
}

}  // namespace

TEST_CASE("a selection never shows a GPU outside the inherited mask, nor misnames one") {
  const auto seeds = static_cast<unsigned>(stoi(variable("REINS_TEST_SEEDS").value_or("200")));
  for (unsigned seed = 0; seed < seeds; ++seed) {
    on_stand_in("", {"SEED=" + std::to_string(seed)}, [seed] { check_one(seed); });
  }
}
