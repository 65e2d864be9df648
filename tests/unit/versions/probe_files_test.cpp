// What is read from files alone, on made-up machines.
#include <reins/detail/probes/host.hpp>
#include <reins/detail/probes/toolkit.hpp>

#include "support/fake_machine.hpp"

namespace detail = reins::detail;

namespace {

struct empty_machine : support::fake_machine {
  empty_machine() : fake_machine("", "") {}

  [[nodiscard]] std::string root() const { return path(""); }
  [[nodiscard]] detail::toolkit_versions found() const {
    return detail::find_toolkit(root(), variables);
  }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::filesystem::create_symlink(target, path(name));
  }

  void add_device(const std::string& address, const std::string& kind, const std::string& id,
                  const std::string& more = "") const {
    write("/sys/bus/pci/devices/" + address + "/uevent",
          more + "PCI_CLASS=" + kind + "\nPCI_ID=" + id + "\nPCI_SLOT_NAME=" + address + '\n');
  }

  detail::environment variables;
};

std::string cudnn_header(int first, int second, int third) {
  return "#define CUDNN_MAJOR " + std::to_string(first) + "\n#define CUDNN_MINOR      " +
         std::to_string(second) + "\r\n#define CUDNN_PATCHLEVEL " + std::to_string(third) +
         "\n#define CUDNN_VERSION (CUDNN_MAJOR * 1000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL)\n";
}

}  // namespace

TEST_CASE("a machine with no files tells nothing") {
  const empty_machine m;
  CHECK(detail::kernel_module_version(m.root()).empty());
  CHECK(!detail::is_container(m.root(), m.variables));
  CHECK(!detail::pci_gpus(m.root()));
  CHECK((m.found().toolkit + m.found().cudnn + m.found().cudnn_headers).empty());
}

TEST_CASE("the kernel module's version is read from /sys, or from either wording in /proc") {
  const empty_machine m;
  m.write("/proc/driver/nvidia/version",
          "NVRM version: NVIDIA UNIX x86_64 Kernel Module  384.130  Wed Mar 21 03:37:26 PDT 2018\n"
          "GCC version:  gcc version 5.4.0\n");
  CHECK(detail::kernel_module_version(m.root()) == "384.130");
  m.write("/proc/driver/nvidia/version",
          "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.10  Release Build\n");
  CHECK(detail::kernel_module_version(m.root()) == "570.86.10");
  m.write("/sys/module/nvidia/version", "550.163.01\n");
  CHECK(detail::kernel_module_version(m.root()) == "550.163.01");
}

TEST_CASE("a container is told by its marks, its variables or its first process's cgroup") {
  empty_machine m;
  m.write("/proc/1/cgroup", "0::/init.scope\n");
  CHECK(detail::is_container(m.root(), m.variables) == false);
  SECTION("Docker") { m.write("/.dockerenv", ""); }
  SECTION("Podman") { m.write("/run/.containerenv", ""); }
  SECTION("Kubernetes") { m.variables.set({"KUBERNETES_SERVICE_HOST", "10.0.0.1"}); }
  SECTION("a cgroup") { m.write("/proc/1/cgroup", "4:memory:/kubepods/burstable/pod1\n"); }
  CHECK(detail::is_container(m.root(), m.variables) == true);
}

TEST_CASE("the kernel module names its GPUs, and what it does not know stays unknown") {
  const empty_machine m;
  m.write("/proc/driver/nvidia/gpus/0000:af:00.0/information",
          "Model: \t\t Unknown\nIRQ:   \t\t 12\nGPU UUID: \t GPU-" + std::string(8, '?') + '\n');
  m.write("/proc/driver/nvidia/gpus/0000:3b:00.0/information",
          "Model: \t\t Tesla T4\nIRQ:   \t\t 11\nGPU UUID: \t GPU-a1\n");
  const auto gpus = detail::kernel_module_gpus(m.root());
  REQUIRE(gpus.size() == 2);
  CHECK(gpus[0].name + ' ' + gpus[0].uuid + ' ' + gpus[0].pci_address ==
        "Tesla T4 GPU-a1 0000:3b:00.0");
  CHECK(gpus[1].name.empty());
  CHECK(gpus[1].uuid.empty());
}

TEST_CASE("the PCI bus shows NVIDIA's GPUs, and none only where none can be elsewhere") {
  const empty_machine m;
  m.add_device("0000:00:02.0", "30000", "8086:3E92");
  m.add_device("0000:01:00.1", "40300", "10DE:1AEF");  // A GPU's sound.
  m.add_device("0000:02:00.0", "30200", "10DE:20B0", "DRIVER=vfio-pci\n");
  CHECK(detail::pci_gpus(m.root())->empty());
  m.write("/dev/dxg", "");
  CHECK(!detail::pci_gpus(m.root()));

  m.add_device("0000:01:00.0", "30000", "10DE:2204", "DRIVER=nouveau\n");
  const auto gpus = detail::pci_gpus(m.root());
  REQUIRE(gpus->size() == 1);
  CHECK(gpus->front().name == "NVIDIA GPU 10de:2204");
  CHECK(!gpus->front().capability);
}

TEST_CASE("a toolkit's version is read from version.json, version.txt or cuda.h") {
  const empty_machine m;
  m.write("/usr/local/cuda/targets/x86_64-linux/include/cuda.h",
          "/** \\def CUDA_VERSION 1 */\n#if CUDA_VERSION >= 3020\n#define CUDA_VERSION 8000\n");
  CHECK(m.found().toolkit == "8.0");
  m.write("/usr/local/cuda/version.txt", "CUDA Version 9.2.148\nCUDA Patch Version 9.2.148.1\n");
  CHECK(m.found().toolkit == "9.2");
  m.write("/usr/local/cuda/version.json", R"({"cuda": {"name": "SDK"}, "a": {"version": "1.2"}})");
  CHECK(m.found().toolkit == "9.2");
  m.write("/usr/local/cuda/version.json", R"({"cuda_cccl": {"version": "2.3.0"},
      "cuda" : { "name" : "CUDA SDK", "version" : "12.4.1" }})");
  CHECK(m.found().toolkit == "12.4");
}

TEST_CASE("the toolkit is CUDA_HOME's, nvcc's, conda's, /usr/local's or the distribution's") {
  empty_machine m;
  const auto install = [&m](const std::string& prefix, int number) {
    m.write(prefix + "/include/cuda.h", "#define CUDA_VERSION " + std::to_string(number) + '\n');
    return m.found().toolkit;
  };
  m.variables.set({"CUDA_HOME", "/chosen"});
  m.variables.set({"CONDA_PREFIX", "/conda"});
  m.variables.set({"PATH", "/bin::/links"});
  CHECK(install("/usr", 11050) == "11.5");
  CHECK(install("/usr/local/cuda-9.2", 9020) == "9.2");
  CHECK(install("/usr/local/cuda-10.1", 10010) == "10.1");
  m.link("/usr/local/cuda", "cuda-9.2");
  CHECK(m.found().toolkit == "9.2");
  CHECK(install("/conda", 12010) == "12.1");
  m.write("/module/bin/nvcc", "");
  m.link("/links/nvcc", "../module/bin/nvcc");
  CHECK(install("/module", 12080) == "12.8");
  CHECK(install("/chosen", 13000) == "13.0");
}

TEST_CASE("cuDNN's headers and library are each read, in the old layout and the new") {
  empty_machine m;
  m.write("/usr/include/cudnn.h", "#include \"cudnn_version.h\"\n");
  m.write("/usr/include/x86_64-linux-gnu/cudnn_version_v9.h", cudnn_header(9, 1, 0));
  m.write("/usr/lib/x86_64-linux-gnu/libcudnn.so.8.9.7", "");
  m.write("/usr/lib/x86_64-linux-gnu/libcudnn.so.10.0.1", "");
  m.link("/usr/lib/x86_64-linux-gnu/libcudnn.so.11", "removed");
  CHECK(m.found().cudnn_headers == "9.1.0");
  CHECK(m.found().cudnn == "10.0.1");

  m.write("/usr/local/cuda/include/cudnn.h", cudnn_header(7, 3, 1));
  m.write("/usr/local/cuda/lib64/libcudnn.so.7.0.5", "");
  m.write("/usr/local/cuda/lib64/libcudnn.so.7.6.5", "");
  m.link("/usr/local/cuda/lib64/libcudnn.so", "libcudnn.so.7.0.5");
  CHECK(m.found().cudnn_headers == "7.3.1");
  CHECK(m.found().cudnn == "7.0.5");

  m.write("/mine/libcudnn.so.6.0.21", "");
  m.variables.set({"LD_LIBRARY_PATH", "/empty:/mine"});
  CHECK(m.found().cudnn == "6.0.21");
}
