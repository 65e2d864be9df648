// Trains a classifier with no framework, and with every resource under a policy.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <reins/reins.hpp>
#include <stdexcept>
#include <string>

#include "cuda_cnn/report.hpp"
#include "cuda_cnn/trainer.hpp"

namespace cuda_cnn {
namespace {

outcome train_and_test(const options& args, const dataset& data, trainer& run) {
  const auto images = static_cast<double>(run.images_per_epoch());
  outcome result;
  reins::cpu_meter meter;
  for (int epoch = 1; epoch <= args.epochs; ++epoch) {
    const tally score = run.train_epoch(epoch);
    result.loss = static_cast<double>(score.loss) / images;
    if (!std::isfinite(result.loss)) {
      throw std::runtime_error{"the loss is no longer a number. Lower --learning-rate."};
    }
    std::fprintf(log_of(args), "epoch %d/%d  loss %.4f  accuracy %.1f%%\n", epoch, args.epochs,
                 result.loss, 100 * (score.correct / images));
    std::fflush(log_of(args));
    // The first epoch includes the warm-up, so it is timed only if there is no other.
    if (epoch == 1 && args.epochs > 1) meter.lap();
  }
  const reins::cpu_usage usage = meter.read();
  result.images_per_second =
      images * std::max(1, args.epochs - 1) / std::chrono::duration<double>{usage.wall}.count();
  result.cores = usage.cores();
  result.accuracy = run.test().correct / static_cast<double>(data.test());
  return result;
}

template <class Growth>
void train(const options& args, const dataset& data, const model& plan, device& gpu) {
  reins::arena<reins::cuda_memory, Growth> arena{
      reins::cuda_memory{first_gpu},
      args.memory.value_or(reins::memory_limit{}).for_whole_process(headroom)};
  reins::arena<reins::pinned_memory> pinned{reins::pinned_memory{first_gpu}};

  feeder batches{gpu, arena, pinned, data.pixels, data.image, plan.input()};
  network net{gpu, arena, plan, plan.initial_parameters(args.seed)};
  const std::string algorithms = net.tune(batches.current());
  arena.trim();  // Frees the workspace that only the tuning needed.

  std::fprintf(log_of(args), "%s\n%sparameters: in %s\ntest kernel on GPU 0: %s\n",
               arena.report().text().c_str(), algorithms.c_str(),
               reins::locate(net.parameters().data()).text().c_str(),
               reins::run_test_kernel(first_gpu).text().c_str());

  trainer run{args, data, gpu, net, batches};
  const outcome result = train_and_test(args, data, run);
  print_outcome(args, result, arena.stats());
}

void run(const options& args) {
  const reins::limits limits{args.gpus, reins::require_compatible{REINS_COMPILED_AGAINST},
                             args.threads, args.wait, reins::start_cuda{}};

  const dataset data = load_dataset(args.data);
  if (static_cast<std::size_t>(args.batch) > data.training) {
    throw std::runtime_error{"--batch " + std::to_string(args.batch) + " is more than the " +
                             std::to_string(data.training) + " training images"};
  }
  const model plan{args.batch, data.image, args.width, data.classes};
  device gpu;
  print_setting(args, data, limits.report().text(), gpu);

  require_room(args, gpu, plan);
  if (args.memory && !args.grow) {
    train<reins::preallocate>(args, data, plan, gpu);
  } else {
    train<reins::on_demand>(args, data, plan, gpu);
  }
}

}  // namespace
}  // namespace cuda_cnn

int main(int argc, char** argv) try {
  cuda_cnn::run(cuda_cnn::parse_options(argc, argv));
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "cuda_cnn: %s\n", error.what());
  return 1;
}
