#include "libtorch_work.hpp"

#include <ATen/Parallel.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>

#include <cstdint>
#include <memory>

#include <reins/adapters/libtorch/cpu_memory.hpp>
#include <reins/core/modes.hpp>
#include <reins/limits.hpp>

namespace bench {

step matrix_product() {
  return [a = torch::rand({512, 512}), b = torch::rand({512, 512})] { torch::mm(a, b); };
}

step normalise_batch() {
  return [bytes = torch::randint(256, {64, 3, 64, 64}, torch::kUInt8)] {
    bytes.to(torch::kFloat).div_(255).sub_(0.5).div_(0.5);
  };
}

step train_mlp(std::vector<float>* losses) {
  namespace nn = torch::nn;
  constexpr std::int64_t batches = 100;
  torch::manual_seed(1);
  nn::Sequential model(nn::Linear(784, 256), nn::ReLU(), nn::Linear(256, 128), nn::ReLU(),
                       nn::Linear(128, 10));
  return [model, losses, optimiser = std::make_shared<torch::optim::Adam>(model->parameters()),
          images = torch::randn({batches, 64, 784}),
          labels = torch::randint(10, {batches, 64}, torch::kLong),
          batch = std::int64_t{0}]() mutable {
    batch = (batch + 1) % batches;
    optimiser->zero_grad();
    {
      const torch::Tensor loss =
          torch::cross_entropy_loss(model->forward(images[batch]), labels[batch]);
      loss.backward();
      if (losses != nullptr) losses->push_back(loss.item<float>());
    }
    optimiser->step();
  };
}

std::shared_ptr<void> use_cpu_memory() {
  return std::make_shared<reins::limits>(reins::libtorch::cpu_memory{}, reins::strict{});
}

void set_num_threads(int count) { at::set_num_threads(count); }
void start_runtimes() { at::get_num_threads(); }

}  // namespace bench
