// Compares the tables with the sourced ones that they were taken from.

#include <algorithm>

#include "support/csv.hpp"
#include "unit/versions/snapshots.hpp"

using namespace reins::detail;
using support::read_data;

namespace {

known_build lookup(const std::string& name, const std::string& release,
                   const std::string& cuda = "") {
  return known_build(reins::build_facts{name, release, cuda});
}

}  // namespace

TEST_CASE("each table is in order, the oldest first") {
  for (const framework& each : frameworks) {
    const std::vector<release_row> rows = read_table<release_row>(each.releases);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      CAPTURE(each.name, rows[i].name);
      CHECK_FALSE(rows[i].number.is_before(rows[i - 1].number));
      if (rows[i].name == rows[i - 1].name) CHECK(rows[i].cuda.is_after(rows[i - 1].cuda));
      CHECK(nvidia_tables(false).toolkit(rows[i].cuda).cuda.matches(rows[i].cuda));
    }
  }
}

TEST_CASE("NVIDIA's tables agree with their sources") {
  const nvidia_tables for_linux(false);
  const nvidia_tables for_windows(true);
  for (auto& row : read_data("compatibility/cuda_driver.csv")) {
    const version cuda(row["cuda"]);
    CAPTURE(row["cuda"]);
    CHECK(for_linux.cuda_of_driver(version(row["linux_driver"])).matches(cuda));
    if (row["release"] != "GA") continue;
    CHECK(for_linux.paired_driver(cuda).text() == row["linux_driver"]);
    CHECK(for_linux.least_driver(cuda).text() == row["linux_floor"]);
    CHECK(for_windows.least_driver(cuda).text() == row["windows_floor"]);
  }
  for (auto& row : read_data("compatibility/cuda_arch.csv")) {
    CHECK(for_linux.toolkit(version(row["cuda"])).oldest.text() == row["min_cc"]);
    CHECK(for_linux.newest_target(version(row["cuda"])).text() == row["max_cc"]);
  }
  for (auto& row : read_data("compatibility/arch_driver.csv")) {
    CHECK(for_linux.family(version(row["cc_max"])).last_driver.text() == row["last_driver_branch"]);
    CHECK(for_linux.family(version(row["cc_min"])).first_cuda.text() == row["first_cuda"]);
  }
  for (auto& row : read_data("compatibility/cudnn.csv")) {
    if (row["min_cc"].empty()) continue;
    CHECK(for_linux.oldest_for_cudnn(version(row["cudnn_max"]), version(row["cuda"]).first(1))
              .text() == row["min_cc"]);
  }
  for (auto& row : read_data("compatibility/gpus.csv")) {
    CHECK(nvidia_tables::capability_of("NVIDIA " + row["name"]).text() == row["cc"]);
  }
}

TEST_CASE("the frameworks' tables agree with their sources") {
  for (auto& row : read_data("compatibility/pytorch.csv")) {
    const known_build build = lookup("torch", row["torch"] + '+' + row["tag"]);
    CAPTURE(build.text());
    std::string code[2];
    for (const gpu_code& each : build.code) {
      std::string& text = code[each.is_ptx ? 1 : 0];
      text += (text.empty() ? "" : " ") + each.text().substr(each.text().find('_') + 1);
    }
    CHECK(code[0] == row["sass_archs"]);
    CHECK(code[1] == row["ptx_arch"]);
    CHECK(build.cuda.text() == row["cuda"]);
    CHECK(build.cudnn.text() == row["cudnn"]);
  }
  for (auto& row : read_data("compatibility/tensorflow.csv")) {
    CHECK(lookup("tensorflow", row["tensorflow"]).cuda.text() == row["cuda"]);
    CHECK(lookup("tensorflow", row["tensorflow"]).cudnn.text() == row["cudnn"]);
  }
  for (auto& row : read_data("compatibility/jax.csv")) {
    const known_build build = lookup("jax", row["jax"], row["cuda_min"]);
    CHECK(build.cudnn.text() == row["cudnn_min"]);
    CHECK(build.oldest.text() == row["min_cc"]);
  }
  for (auto& row : read_data("compatibility/onnxruntime.csv")) {
    if (row["default_build"] != "yes") continue;
    CHECK(lookup("onnxruntime", row["ort_min"]).cuda.matches(version(row["cuda"])));
    CHECK(lookup("onnxruntime", row["ort_max"]).cudnn.matches(version(row["cudnn"])));
  }
  const std::vector<release_row> paddle = read_table<release_row>(tables::paddle);
  for (auto& row : read_data("compatibility/paddle.csv")) {
    CAPTURE(row["requirement"]);
    CHECK(std::any_of(paddle.begin(), paddle.end(), [&](const release_row& each) {
      return packager(*find_framework("paddle"), each, {}).make().requirement ==
                 row["requirement"] &&
             each.cuda.text() == row["cuda"] && each.cudnn.text() == row["cudnn_min"];
    }));
  }
}
