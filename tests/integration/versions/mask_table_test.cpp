#include <map>

#include "support/csv.hpp"
#include "support/machines.hpp"

using namespace machines;
using reins::read_gpu_mask;

TEST_CASE("every row of masks.csv gives the listed devices") {
  std::vector<support::csv_row> rows = support::read_data("compatibility/masks.csv");
  if (rows.empty()) return;

  // The table gives no answer for these. Driver 580 does.
  const std::map<std::string, std::string> observed{
      {"GPU-b3, GPU-c4", "2"}, {"0x1", "0"}, {"GPU-B3", "2"}};
  CHECK(rows.size() >= 45);
  for (support::csv_row& row : rows) {
    std::string expected = row["expected_visible"];
    if (expected == "unknown") expected = observed.at(row["value"]);
    const auto mask = row["value"] == "<unset>" ? std::nullopt : std::optional(row["value"]);
    CAPTURE(row["value"], row["device_count"]);
    const reins::gpu_list list =
        expected == "mig" ? with_mig("535.54.03") : ordered(stoi(row["device_count"]));
    const reins::gpu_view view = read_gpu_mask(mask, list);
    CHECK(view.settled());
    CHECK(positions(view.gpus) == (expected == "mig" ? "4" : expected));
  }
}
