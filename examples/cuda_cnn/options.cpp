// Uses getopt_long instead of CLI11, so that the program needs only the CUDA toolkit to build.
#include "cuda_cnn/options.hpp"

#include <getopt.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace cuda_cnn {
namespace {

struct flag {
  const char* name;
  const char* value;  ///< Empty for a flag without a value.
  const char* help;
  std::function<void(const char*)> read;
};

template <class Number>
Number number(const char* text, Number least, Number most) {
  std::istringstream words{text};
  Number value{};
  if (char rest = 0; words >> value && !(words >> rest) && value >= least && value <= most) {
    return value;
  }
  std::ostringstream fault;
  fault << '\'' << text << "' is not a " << (std::is_integral_v<Number> ? "whole " : "")
        << "number from " << least << " to " << most;
  throw std::invalid_argument{fault.str()};
}

decltype(options::wait) wait_named(const std::string& name) {
  if (name == "adaptive") return reins::adaptive_wait{};
  if (name == "spin") return reins::spin_wait{};
  if (name == "sleep") return reins::sleep_wait{};
  throw std::invalid_argument{"'" + name + "' is not adaptive, spin or sleep"};
}

std::vector<flag> flags_of(options& args) {
  using text = const char*;
  constexpr int plenty = 1 << 20;
  return {
      {"gpus", "LIST", "The GPUs to see, such as 1, GPU-b3 or auto; training takes the first",
       [&](text list) { args.gpus.emplace(list); }},
      {"threads", "N", "The CPU budget (default: the available CPUs)",
       [&](text n) { args.threads = reins::cpu_threads{number(n, 1, plenty)}; }},
      {"wait", "NAME", "How the CPU waits for the GPU: adaptive (default), spin or sleep",
       [&](text name) { args.wait = wait_named(name); }},
      {"memory", "LIMIT", "The most GPU memory, taken at once: 0.7, 70% or 2GiB",
       [&](text limit) { args.memory = reins::memory_limit::parse(limit); }},
      {"grow", "", "Take memory only as it is needed (default without --memory)",
       [&](text) { args.grow = true; }},
      {"data", "FOLDER", "Four IDX files, named as Fashion-MNIST's are",
       [&](text folder) {
         args.data = folder;
         if (args.data.empty()) throw std::invalid_argument{"the folder's name is empty"};
       }},
      {"epochs", "N", "Passes over the data (default: 10)",
       [&](text n) { args.epochs = number(n, 1, plenty); }},
      {"batch", "N", "Images per step (default: 256)",
       [&](text n) { args.batch = number(n, 1, plenty); }},
      {"width", "N", "The first layer's channels, a multiple of 4 (default: 32)",
       [&](text n) {
         args.width = number(n, 4, 1024);
         if (args.width % 4 != 0) throw std::invalid_argument{"it must be a multiple of 4"};
       }},
      {"learning-rate", "X", "Adam's peak learning rate (default: 0.004)",
       [&](text x) { args.learning_rate = number(x, 1e-9, 1e9); }},
      {"shift", "N", "Move each training image by up to N pixels each way (default: 1)",
       [&](text n) { args.shift = number(n, 0, 100); }},
      {"no-mirror", "", "Do not mirror half the training images",
       [&](text) { args.mirror = false; }},
      {"seed", "N", "Fixes the first weights, the order and the augmentation (default: 1)",
       [&](text n) {
         constexpr std::int64_t most = std::numeric_limits<std::uint32_t>::max();
         args.seed = static_cast<std::uint32_t>(number<std::int64_t>(n, 0, most));
       }},
      {"no-graph", "", "Launch each kernel by itself, not a step as one CUDA graph",
       [&](text) { args.graphs = false; }},
      {"json", "", "Print the results as JSON, and the rest to standard error",
       [&](text) { args.json = true; }},
  };
}

[[noreturn]] void print_help(const std::vector<flag>& flags) {
  std::puts("Trains a convolutional classifier with CUDA, cuDNN and cuBLAS.\n");
  for (const flag& each : flags) {
    std::printf("  --%-17s %s\n", (std::string{each.name} + ' ' + each.value).c_str(), each.help);
  }
  std::exit(0);
}

[[noreturn]] void refuse(const std::string& fault) {
  if (!fault.empty()) std::fprintf(stderr, "cuda_cnn: %s\n", fault.c_str());
  std::fputs("Run with --help for the flags.\n", stderr);
  std::exit(2);
}

}  // namespace

options parse_options(int argc, char** argv) {
  options args;
  const std::vector<flag> flags = flags_of(args);
  std::vector<option> table;
  table.reserve(flags.size() + 2);
  constexpr int first_code = 256;  // Above the codes of short flags.
  for (const flag& each : flags) {
    table.push_back({each.name, *each.value != '\0' ? required_argument : no_argument, nullptr,
                     first_code + static_cast<int>(table.size())});
  }
  table.push_back({"help", no_argument, nullptr, 'h'});
  table.push_back({});

  for (int code = 0; (code = getopt_long(argc, argv, "h", table.data(), nullptr)) != -1;) {
    if (code == 'h') print_help(flags);
    if (code < first_code) refuse("");  // getopt_long has printed the cause.
    const flag& given = flags[static_cast<std::size_t>(code - first_code)];
    try {
      given.read(optarg);
    } catch (const std::invalid_argument& error) {
      refuse(std::string{"--"} + given.name + ": " + error.what());
    }
  }
  if (optind < argc) refuse(std::string{"'"} + argv[optind] + "' is not a flag");
  if (args.gpus && args.gpus->is_none()) refuse("--gpus: this program needs a GPU");
  return args;
}

}  // namespace cuda_cnn
