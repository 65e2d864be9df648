#include "support/machines.hpp"
#include "support/observe.hpp"

using namespace machines;
using reins::read_gpu_mask;
using support::containing;

namespace {

std::string warnings(const std::string& mask) {
  return reins::detail::join(read_gpu_mask(mask, ordered(4)).warnings, "\n");
}

}  // namespace

TEST_CASE("a mask that does what it says gives no warning") {
  for (const char* mask :
       {"", " ", "-1", "NoDevFiles", "0", "3,1", "0, 1", "0,", "0,-1", "GPU-b3"}) {
    CAPTURE(mask);
    CHECK(warnings(mask).empty());
  }
}

TEST_CASE("a mask that its author did not mean says what CUDA makes of it") {
  CHECK_THAT(warnings("0 1"), containing("is read as 0"));
  CHECK_THAT(warnings("0-3"), containing("only commas separate"));
  CHECK_THAT(warnings("\"0,1\""), containing("has a quote in it, so CUDA sees no GPU"));
  CHECK_THAT(warnings("all"), containing("unset the variable"));
  CHECK_THAT(warnings("0,1,0"), containing("twice, which hides every GPU"));
  CHECK_THAT(warnings("1,4,2"), containing("count is 4, so CUDA ignores it and all that follows"));
  CHECK_THAT(warnings("0,-1,1"), containing("is negative"));
  CHECK_THAT(warnings("0,,1"), containing("is empty"));
  CHECK_THAT(warnings("gpu-b3"), containing("in capitals"));
  CHECK_THAT(warnings("GPU-a"), containing("several UUIDs"));
  CHECK_THAT(warnings("GPU-"), containing("has no digits"));
  CHECK_THAT(warnings("GPU-ff"), containing("names no GPU"));
  CHECK_THAT(warnings("0,GPU-b3"), containing("a UUID in a list of indices"));
  CHECK_THAT(warnings("GPU-b3,1"), containing("not a UUID"));
  CHECK_THAT(warnings("\x1b[2J"), containing("\\u001b"));
}

TEST_CASE("masks that NVIDIA does not document are read as driver 580 reads them") {
  const std::pair<std::string, const char*> rows[] = {
      {"0,5,0", "0"},
      {"+", "none"},
      {"0x1", "0"},
      {"GPU-B3", "2"},
      {"GPU--b-3", "2"},
      {"GPU-b3, GPU-c4", "2"},
      {" GPU-b3", "none"},
      {"GPU-b3 ", "none"},
      {"GPU-", "none"},
      {uuid(2) + ' ', "2"},
      {uuid(2) + ' ' + uuid(3), "2"},
      {"GPU-b3,GPU-B3", "none"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    const reins::gpu_view view = read_gpu_mask(row.first, ordered(4));
    CHECK(view.settled());
    CHECK(positions(view.gpus) == row.second);
  }
  CHECK_THAT(warnings("GPU-b3, GPU-c4"), containing("starts with a blank"));
  CHECK_THAT(warnings(uuid(2) + ' ' + uuid(3)), containing("only commas separate"));
}

TEST_CASE("a mask that only some drivers may accept is not said to hide every GPU") {
  CHECK_FALSE(read_gpu_mask("4294967296", ordered(4)).exact);
  CHECK_FALSE(read_gpu_mask("MIG-b3", ordered(4)).exact);
}

TEST_CASE("an index is not tied to a GPU while CUDA's order is unknown") {
  const reins::gpu_view by_index = read_gpu_mask("3,1", unordered(4));
  CHECK(by_index.exact);
  CHECK_FALSE(by_index.settled());
  CHECK(positions(by_index.gpus) == "? ?");
  CHECK(positions(read_gpu_mask("GPU-c4,GPU-a2", unordered(4)).gpus) == "3 1");
}

TEST_CASE("CUDA does not count a forbidden GPU, and may or may not count a lost one") {
  reins::gpu_list list = unordered(3);
  list.gpus[0].access = reins::gpu_access::forbidden;
  CHECK(read_gpu_mask(std::nullopt, list).gpus.size() == 2);
  CHECK(read_gpu_mask("1", list).exact);
  list.gpus[0].access = reins::gpu_access::lost;
  CHECK_FALSE(read_gpu_mask("1", list).exact);
  CHECK(read_gpu_mask("GPU-b3", list).settled());
}

TEST_CASE("the driver's version decides how many MIG instances show") {
  CHECK(positions(read_gpu_mask("MIG-e6,MIG-d5", with_mig("565.57.01")).gpus) == "5");
  CHECK(positions(read_gpu_mask("MIG-e6,MIG-d5", with_mig("570.26")).gpus) == "5 4");
  CHECK_FALSE(read_gpu_mask("0", with_mig("570.26")).exact);
  CHECK_FALSE(read_gpu_mask(std::nullopt, with_mig("570.26")).exact);
}

TEST_CASE("with no list of GPUs, a mask is read as far as its text allows") {
  const reins::gpu_list unknown;
  CHECK(read_gpu_mask("7,2", unknown).gpus.size() == 2);
  CHECK_FALSE(read_gpu_mask("7,2", unknown).exact);
  CHECK_FALSE(read_gpu_mask(std::nullopt, unknown).exact);
  CHECK(read_gpu_mask("-1", unknown).settled());
  CHECK(read_gpu_mask("7,7", unknown).gpus.empty());
}

TEST_CASE("CUDA's and NVML's numbers do not mix") {
  STATIC_REQUIRE(!std::is_constructible_v<reins::cuda_index, reins::nvml_index>);
  STATIC_REQUIRE(!std::is_convertible_v<int, reins::cuda_index>);
  STATIC_REQUIRE(!std::is_invocable_v<std::equal_to<>, reins::cuda_index, reins::nvml_index>);
  CHECK(reins::cuda_index{std::size_t{3}}.value() == 3);
  CHECK_THROWS_WITH(reins::cuda_index{-1}, containing("none is -1"));
  CHECK_THROWS_AS(reins::nvml_index{std::int64_t{1} << 32U}, reins::invalid_request);
}
