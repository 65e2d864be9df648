// What is read from Windows' files, and said of its snapshots. These run on any system.
#include <reins/detail/probes/toolkit.hpp>
#include <reins/versions/binary.hpp>

#include "unit/versions/made_folder.hpp"
#include "unit/versions/made_gpu_code.hpp"
#include "unit/versions/snapshots.hpp"

using namespace snapshots;

namespace {

/// As the library sees it where CUDA has not started.
reins::snapshot untried_windows(const std::vector<int>& gpus) {
  reins::snapshot taken = machine("551.61", gpus);
  taken.os = "windows";
  taken.driver.present = true;
  taken.gpus_ordered = gpus.size() < 2;
  return with(taken, {"trainer", "", "12.4", "", {"sm_86"}});
}

}  // namespace

TEST_CASE("no finding about Windows names a file or a command of Linux's") {
  std::vector<reins::snapshot> faulty;
  const auto add = [&]() -> reins::snapshot& { return faulty.emplace_back(untried_windows({86})); };
  for (const int error : {34, 35, 100, 221, 802, 803, 804, 999}) add().driver.error = error;
  add().driver.present = false;
  add().driver.version = "472.12";
  add().driver.start = reins::cuda_start::hung;
  add().driver.start = reins::cuda_start::crashed;
  add().driver.nvml_error = 999;
  add().gpus->at(0).access = reins::gpu_access::lost;
  add().gpus->at(0).access = reins::gpu_access::prohibited;
  add().environment = {"7"};
  add().libraries = {{"cudnn64_9.dll", "", "missing"}};
  add().libraries = {{"cudnn64_9.dll", "8.0", "PATH", "9.1"}};
  add().libraries = {{"cudnn64_9.dll", "8.0", "system", "9.1"}};
  for (const reins::snapshot& taken : faulty) {
    CHECK_FALSE(faults(taken).empty());
    for (const reins::finding& each : reins::diagnose(taken)) {
      for (const char* word : {"libcuda", "libnvidia", "sudo", "grep", "LD_", "unset", "module"}) {
        CHECK_THAT(each.message + each.fix, !containing(word));
      }
    }
  }
}

TEST_CASE("what a snapshot of Windows leaves untried is named") {
  reins::snapshot taken = untried_windows({86});
  CHECK(faults(taken).empty());
  CHECK_THAT(found(taken, "not_checked").message,
             containing("whether CUDA starts") && containing("DLLs"));
  taken.driver.start = reins::cuda_start::returned;
  CHECK_THAT(found(taken, "not_checked").message, !containing("whether CUDA starts"));
}

TEST_CASE("where Windows cannot tell which GPU comes first, only a build that fits none is wrong") {
  reins::snapshot taken = untried_windows({61, 86});
  taken.environment = {"0"};
  CHECK(faults(taken) == "no_kernel_image?");
  CHECK_THAT(found(taken, "not_checked").message, containing("which GPU"));
  CHECK(faults(untried_windows({61, 75})) == "no_kernel_image no_kernel_image");
}

TEST_CASE("on Windows the toolkit is found by CUDA_PATH or nvcc.exe, and cuDNN on PATH first") {
  const support::made_folder disk;
  disk.write("/v12.4/version.json", R"({"cuda": {"version": "12.4.1"}})");
  disk.write("/v12.4/bin/cudnn64_8.dll", "");
  disk.write("/v10.2/version.txt", "CUDA Version 10.2.89\r\n");
  disk.write("/v10.2/bin/nvcc.exe", "");
  disk.write("/cu dnn/bin/cudnn64_9.dll", "");
  disk.write("/cu dnn/bin/cudnn64_10.dll.old", "");
  disk.write("/cu dnn/include/cudnn_version.h",
             "#define CUDNN_MAJOR 9\r\n#define CUDNN_MINOR 1\r\n#define CUDNN_PATCHLEVEL 0\r\n");
  reins::detail::environment variables;
  const auto found_now = [&] {
    const auto files = reins::detail::find_windows_toolkit(variables);
    return files.toolkit + '/' + files.cudnn;
  };
  CHECK(found_now() == "/");
  variables.set({"PATH", disk.path() + "/v10.2/bin"});
  CHECK(found_now() == "10.2/");
  variables.set({"CUDA_PATH", disk.path() + "/v12.4"});
  CHECK(found_now() == "12.4/8");
  variables.set({"PATH", disk.path() + ";;\"" + disk.path() + "/cu dnn/bin\""});
  CHECK(found_now() == "12.4/9.1.0");
}

TEST_CASE("a DLL tells its GPU code, unless it is cut short") {
  const std::string whole = support::made_dll(support::made_module({{75}, {90, 0, true}}));
  const auto architectures = [](const std::string& bytes) {
    const support::bytes_in_memory file{bytes};
    const auto section = reins::detail::pe_file(file).section(".nv_fatbin");
    return reins::detail::join(reins::detail::fat_binary(file, section).architectures(), " ");
  };
  CHECK(architectures(whole) == "sm_75 compute_90");
  for (std::size_t size = 0; size < whole.size(); size += 7) {
    CHECK(architectures(whole.substr(0, size)).empty());
  }
}
