// Images a second of cuda_cnn's model in eager LibTorch.
// Usage: bench_cuda_eager cuda|cpu plain|fused BATCH WIDTH STEPS
//
// It is given every advantage: its images are on the GPU and are not augmented, cuDNN times its
// algorithms, TF32 is on, and it never reads a loss. `fused` also takes LibTorch's one-kernel Adam.
#include <ATen/Context.h>
#include <ATen/Functions.h>
#include <ATen/TensorOperators.h>
#include <torch/optim/adam.h>

#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpu/cuda_cnn/reference.hpp"

namespace {

using at::Tensor;

class fused_adam {
 public:
  explicit fused_adam(const std::vector<Tensor>& parameters)
      : parameters_{parameters}, step_{at::zeros({}, parameters.front().options())} {
    for (const Tensor& each : parameters) {
      means_.push_back(at::zeros_like(each));
      squares_.push_back(at::zeros_like(each));
      steps_.push_back(step_);
    }
  }

  void step() {
    const at::NoGradGuard no_grad;
    std::vector<Tensor> gradients;
    gradients.reserve(parameters_.size());
    for (const Tensor& each : parameters_) gradients.push_back(each.grad());
    step_.add_(1);
    at::_fused_adam_(parameters_, gradients, means_, squares_, {}, steps_, 1e-3, 0.9, 0.999, 0,
                     1e-8, false, false);
  }

 private:
  std::vector<Tensor> parameters_, means_, squares_, steps_;
  Tensor step_;
};

double images_per_second(at::Device device, bool fused, int batch, int width, int steps) {
  at::globalContext().setBenchmarkCuDNN(true);
  at::globalContext().setAllowTF32CuBLAS(true);
  const cuda_cnn::model plan{batch, {28, 28}, width, 10};
  std::vector<Tensor> parts = reference::split(plan, plan.initial_parameters(1));
  for (Tensor& part : parts) {
    const auto layout =
        part.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous;
    part = at::empty(part.sizes(), device, layout).copy_(part).requires_grad_();
  }
  torch::optim::Adam plain_adam{parts};
  fused_adam one_kernel_adam{parts};

  constexpr std::int64_t count = 60000;
  const at::TensorOptions there{device};
  const Tensor pixels = at::randint(256, {count, 1, 28, 28}, there.dtype(at::kByte));
  const Tensor labels = at::randint(10, {count}, there.dtype(at::kLong));
  const Tensor order = at::randperm(count, there.dtype(at::kLong));
  const auto train = [&](int length) {
    Tensor loss;
    for (int step = 0; step < length; ++step) {
      const Tensor picks = order.narrow(0, step % (count / batch) * batch, batch);
      const Tensor images = pixels.index_select(0, picks).mul(1 / 90.0).sub_(0.81);
      loss =
          at::cross_entropy_loss(reference::logits(parts, images), labels.index_select(0, picks));
      plain_adam.zero_grad();
      loss.backward();
      if (fused) {
        one_kernel_adam.step();
      } else {
        plain_adam.step();
      }
    }
    if (!std::isfinite(loss.item<double>())) throw std::runtime_error{"the loss is not a number"};
  };

  train(1 + steps / 5);
  const auto start = std::chrono::steady_clock::now();
  train(steps);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return 1.0 * steps * batch / taken.count();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 5) throw std::invalid_argument{"give cuda|cpu plain|fused BATCH WIDTH STEPS"};
  std::printf("{\"images_per_second\": %.1f}\n",
              images_per_second(at::Device{words[0]}, words[1] == "fused", std::stoi(words[2]),
                                std::stoi(words[3]), std::stoi(words[4])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
