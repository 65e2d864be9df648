#include "support/csv.hpp"
#include "support/machines.hpp"

using namespace machines;
using reins::read_gpu_mask;

TEST_CASE("every undisputed row of masks.csv gives the listed devices") {
  std::vector<support::csv_row> rows = support::read_data("compatibility/masks.csv");
  if (rows.empty()) return;

  int undisputed = 0;
  for (support::csv_row& row : rows) {
    const std::string& expected = row["expected_visible"];
    const auto mask = row["value"] == "<unset>" ? std::nullopt : std::optional(row["value"]);
    CAPTURE(row["value"], row["device_count"]);
    const reins::gpu_list list =
        expected == "mig" ? with_mig("535.54.03") : ordered(stoi(row["device_count"]));
    const reins::gpu_view view = read_gpu_mask(mask, list);
    if (row["basis"] == "disputed") {
      CHECK_FALSE(view.exact);
      CHECK_FALSE(view.warnings.empty());
      continue;
    }
    CHECK(view.settled());
    CHECK(positions(view.gpus) == (expected == "mig" ? "4" : expected));
    ++undisputed;
  }
  CHECK(undisputed >= 40);
}
