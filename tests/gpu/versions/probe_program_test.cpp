// The running program as a build. Those in programs/ describe themselves.
#include <filesystem>

#include <reins/detail/probes/program.hpp>
#include <reins/detail/probes/toolkit.hpp>
#include <reins/versions/probe.hpp>

#include "gpu/versions/probe_support.hpp"
#include "support/observe.hpp"

namespace detail = reins::detail;
using strings = std::vector<std::string>;

namespace {

class probed {
 public:
  explicit probed(const std::string& name, const std::string& variables = "") {
    const std::string path = REINS_PATH_PROBED "/probed_" + name;
    built_ = support::optional(std::filesystem::exists(path), "what probed_" + name + " links");
    if (built_) text = support::output_of(variables + " '" + path + "'");
  }

  explicit operator bool() const { return built_; }
  std::string operator[](const std::string& key) const {
    return detail::line_after(text, key + '=');
  }

  std::string text;

 private:
  bool built_;
};

}  // namespace

TEST_CASE("a program that uses no CUDA has no build") { CHECK(probed("plain").text.empty()); }

TEST_CASE("a program with a kernel has its nvcc's CUDA, and the code that it was built for") {
  const probed program("kernel");
  if (!program) return;
  CHECK(program["name"] == "probed_kernel");
  CHECK(program["cuda"] == support::nvcc_release());
  CHECK(program["architectures"] == "sm_75 compute_80");
}

TEST_CASE("a program has the cuDNN that any of its files was compiled against, and what it loads") {
  const probed program("cudnn", "LD_LIBRARY_PATH=");
  if (!program) return;
  detail::environment variables;
  variables.set({"PATH", std::filesystem::path(REINS_PATH_NVCC).parent_path()});
  const detail::toolkit_versions system = detail::find_toolkit("", variables);
  CHECK(program["cuda"] == system.toolkit);
  CHECK(program["cudnn"] == system.cudnn_headers);
  CHECK_THAT(program["libcudnn.so." + detail::version(system.cudnn).first(1).text()],
             support::containing(system.cudnn + " from "));
}

TEST_CASE("a program on PyTorch's wheel has the versions and architectures that the wheel states") {
  const probed program("libtorch");
  const std::string root = support::path_of("LIBTORCH");
  const std::string script = detail::read_file(root + "/version.py").text;
  if (!program || !support::optional(!script.empty(), "LibTorch from a wheel")) return;
  CHECK(program["name"] == "libtorch");
  CHECK_THAT(script, support::containing("__version__ = '" + program["version"] + '\''));
  if (program["cuda"] == "none") return;
  CHECK_THAT(script, support::containing(" = '" + program["cuda"] + '\''));

  const std::string config = detail::read_file(root + "/include/ATen/cuda/CUDAConfig.h").text;
  strings stated;
  for (const std::string_view flag : detail::split(config, ";,\"")) {
    if (detail::starts_with(flag, "code=")) stated.emplace_back(flag.substr(5));
  }
  CHECK(program["architectures"] == detail::join(stated, " "));
}

TEST_CASE("conda's LibTorch, whose folder names no release, tells it itself") {
  const probed program("conda");
  if (!program) return;
  CHECK(program["name"] == "libtorch");
  CHECK(detail::version(program["version"]).size() == 3);
  CHECK(program["cuda"] == "none");
}

TEST_CASE("a library that the program opened itself is among those that it loaded") {
  const auto cudart =
      std::filesystem::path(REINS_PATH_NVCC).parent_path() / "../lib64/libcudart.so";
  if (!support::optional(std::filesystem::exists(cudart), "the toolkit's runtime")) return;
  support::isolated({}, [&] {
    int number = 0;
    support::loaded(cudart.c_str()).find<int(int*)>("cudaRuntimeGetVersion")(&number);
    reins::snapshot taken;
    detail::describe_program(taken);
    REQUIRE(taken.libraries.size() == 1);
    CHECK(taken.libraries[0].path == std::filesystem::canonical(cudart));
    CHECK(detail::version(taken.libraries[0].version).first(2).text() ==
          detail::cuda_number_text(number));
    CHECK(taken.build);
  });
}

TEST_CASE("REINS_COMPILED_AGAINST sees the macros of where it is written") {
  CHECK(!detail::says_anything(REINS_COMPILED_AGAINST));
  // NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define CUDART_VERSION 12040
#define CUDNN_MAJOR 9
#define CUDNN_MINOR 1
#define CUDNN_PATCHLEVEL 0
#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 6
#define TORCH_VERSION_PATCH 0
#define __CUDA_ARCH_LIST__ 750, 1200
  // NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
  const reins::build_facts build = REINS_COMPILED_AGAINST;
  CHECK(strings{build.name, build.version, build.cuda, build.cudnn} ==
        strings{"libtorch", "2.6.0", "12.4", "9.1.0"});
  CHECK(build.architectures == strings{"sm_75", "compute_75", "sm_120", "compute_120"});
#undef CUDART_VERSION
#undef CUDNN_MAJOR
#undef CUDNN_MINOR
#undef CUDNN_PATCHLEVEL
#undef TORCH_VERSION_MAJOR
#undef TORCH_VERSION_MINOR
#undef TORCH_VERSION_PATCH
#undef __CUDA_ARCH_LIST__
}
