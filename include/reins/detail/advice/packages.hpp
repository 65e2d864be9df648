// How each release is installed. Every word of a command comes from here or from the tables.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../versions/releases.hpp"
#include "../../versions/snapshot.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

struct package {
  std::string requirement;  ///< Empty if that release has no such package.
  std::string command;
  build_facts build;
};

struct package_options {
  bool windows = false;
  bool cpu_only = false;
  bool old_cudnn = false;  ///< Some GPU is too old for the newest of NVIDIA's cuDNN wheels.
};

class packager {
 public:
  packager(const framework& kind, const release_row& row, const package_options& options)
      : kind_(kind), row_(row), options_(options), release_(row.name) {}

  [[nodiscard]] package make() const {
    package made = kind_.id == framework_id::pytorch      ? pytorch()
                   : kind_.id == framework_id::libtorch   ? libtorch()
                   : kind_.id == framework_id::tensorflow ? tensorflow()
                   : kind_.id == framework_id::paddle     ? paddle()
                   : kind_.id == framework_id::jax        ? jax()
                                                          : onnxruntime();
    made.build.name = kind_.name;
    if (made.build.version.empty()) made.build.version = release_;
    made.build.cuda = options_.cpu_only ? "none" : row_.cuda.text();
    if (row_.channel == "extra" && !options_.cpu_only) made.build.bundles_cuda = true;
    return made;
  }

 private:
  // The makers' own download sites, for the builds that are nowhere else.
  static constexpr const char* pytorch_site = "https://download.pytorch.org/";
  static constexpr const char* paddle_site = "https://www.paddlepaddle.org.cn/";

  [[nodiscard]] bool is_before(int first, int second) const {
    return row_.number.is_before(version(first, second));
  }

  /// "cu124"
  [[nodiscard]] std::string tag() const {
    return options_.cpu_only ? "cpu" : "cu" + std::to_string(tenths_of(row_.cuda));
  }

  [[nodiscard]] static package pip(const std::string& requirement, const std::string& more = "") {
    const bool plain = requirement.find_first_of("[*") == std::string::npos;
    return {
        requirement, "pip install " + (plain ? requirement : '"' + requirement + '"') + more, {}};
  }

  /// A package whose extra pulls in the newest cuDNN that it takes.
  [[nodiscard]] package pip_with_wheels(const std::string& requirement) const {
    const bool pinned = options_.old_cudnn && row_.cuda[0] == 12 && row_.cudnn[0] == 9;
    return pip(requirement, pinned ? " \"nvidia-cudnn-cu12<9.11\"" : "");
  }

  [[nodiscard]] package pytorch() const {
    const std::string wheels = std::string(pytorch_site) + "whl/";
    if (row_.channel == "conda") {
      if (options_.cpu_only) return {};
      const std::string both =
          "pytorch==" + release_ + ' ' +
          (is_before(1, 0) ? "cuda" + tag().substr(2) : "cudatoolkit=" + row_.cuda.text());
      return {
          both,
          "conda install " + both + " -c pytorch" + (row_.cuda[0] >= 11 ? " -c conda-forge" : ""),
          {}};
    }
    const std::string plain = "torch==" + release_;
    if (row_.channel == "lts")
      return pip(plain, " --extra-index-url " + wheels + "lts/1.8/" + tag());
    if (is_before(1, 2)) return pip(plain, " -f " + wheels + tag() + "/torch_stable.html");
    const std::string all = " -f " + wheels + "torch_stable.html";
    if (row_.channel == "plain" && !options_.cpu_only)
      return pip(plain, options_.windows ? all : "");
    package made =
        pip(plain + '+' + tag(), is_before(1, 11)  ? all
                                 : is_before(2, 0) ? " --extra-index-url " + wheels + tag()
                                                   : " --index-url " + wheels + tag());
    made.build.version = release_ + '+' + tag();
    return made;
  }

  /// Earlier archives follow no one pattern. From 2.8 there is only the C++11 ABI, with no mark.
  [[nodiscard]] package libtorch() const {
    if (row_.channel != "tagged" || is_before(1, 9)) return {};
    const std::string stem = std::string("libtorch-") +
                             (options_.windows  ? "win-"
                              : is_before(2, 8) ? "cxx11-abi-"
                                                : "") +
                             "shared-with-deps-" + release_;
    package made{stem + '+' + tag() + ".zip",
                 "curl -fL -o libtorch.zip " + (pytorch_site + ("libtorch/" + tag())) + '/' + stem +
                     "%2B" + tag() + ".zip && " + (options_.windows ? "tar -xf" : "unzip") +
                     " libtorch.zip",
                 {}};
    made.build.version = release_ + '+' + tag();
    return made;
  }

  /// Before 2.1 the GPU build had a name of its own, and since then the CPU build has.
  [[nodiscard]] package tensorflow() const {
    const std::string pin = "==" + release_;
    if (options_.cpu_only) return pip((is_before(2, 1) ? "tensorflow" : "tensorflow-cpu") + pin);
    if (row_.channel == "extra") return pip_with_wheels("tensorflow[and-cuda]" + pin);
    return pip((is_before(2, 1) ? "tensorflow-gpu" : "tensorflow") + pin);
  }

  [[nodiscard]] package paddle() const {
    if (options_.cpu_only) return pip("paddlepaddle==" + release_);
    const std::size_t colon = row_.channel.find(':');
    const std::string suffix(row_.channel.substr(0, colon));
    const std::string whole = suffix == "plain" ? release_ : release_ + '.' + suffix;
    std::string source;
    if (colon != std::string_view::npos) {
      source = " -i " +
               (paddle_site + ("packages/stable/" + std::string(row_.channel.substr(colon + 1)))) +
               '/';
    } else if (suffix != "plain" && !is_before(2, 0)) {
      source = std::string(" -f ") + paddle_site +
               (is_before(2, 1)    ? "whl/mkl/"
                : options_.windows ? "whl/windows/mkl/avx/"
                                   : "whl/linux/mkl/avx/") +
               "stable.html";
    }
    package made = pip("paddlepaddle-gpu==" + whole, source);
    made.build.version = whole;
    return made;
  }

  [[nodiscard]] package jax() const {
    if (options_.cpu_only) return pip("jax==" + release_);
    return pip_with_wheels("jax[cuda" + row_.cuda.text() + "]==" + release_);
  }

  [[nodiscard]] package onnxruntime() const {
    const std::string pin = "==" + release_ + ".*";
    if (options_.cpu_only) return pip("onnxruntime" + pin);
    if (row_.channel == "extra") return pip_with_wheels("onnxruntime-gpu[cuda,cudnn]" + pin);
    return pip("onnxruntime-gpu" + pin);
  }

  const framework& kind_;
  const release_row& row_;
  package_options options_;
  std::string release_;
};

}  // namespace detail
REINS_NAMESPACE_END
