// WGAN-GP (Gulrajani et al., 2017), with perceptrons for generator and critic.
#pragma once

#include <torch/autograd.h>
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/linear.h>

#include <cstdint>

namespace wgan_gp {

namespace nn = torch::nn;

inline constexpr std::int64_t noise_size = 100;

inline nn::LeakyReLU leaky() { return nn::LeakyReLU{nn::LeakyReLUOptions{}.negative_slope(0.2)}; }

/// From noise to an image's pixels, in [-1, 1].
inline nn::Sequential make_generator(std::int64_t pixels, std::int64_t width) {
  nn::Sequential layers{nn::Linear{noise_size, width}, leaky()};
  for (const std::int64_t inputs : {width, 2 * width, 4 * width}) {
    layers->push_back(nn::Linear{inputs, 2 * inputs});
    layers->push_back(nn::BatchNorm1d{2 * inputs});
    layers->push_back(leaky());
  }
  layers->push_back(nn::Linear{8 * width, pixels});
  layers->push_back(nn::Tanh{});
  return layers;
}

/// Maps pixels to a score. There is no batch norm, because the penalty applies to each image
/// separately.
inline nn::Sequential make_critic(std::int64_t pixels, std::int64_t width) {
  return nn::Sequential{nn::Linear{pixels, 4 * width}, leaky(), nn::Linear{4 * width, 2 * width},
                        leaky(), nn::Linear{2 * width, 1}};
}

/// The mean of (|gradient of the critic| - 1)^2, at a random point between each real image and its
/// fake. The gradient stays in the graph, so the penalty trains the critic.
inline torch::Tensor gradient_penalty(nn::Sequential& critic, const torch::Tensor& real,
                                      const torch::Tensor& fake) {
  const torch::Tensor share = torch::rand({real.size(0), 1}, real.options());
  const torch::Tensor between = torch::lerp(real, fake, share).detach().requires_grad_();
  const torch::Tensor gradient =
      torch::autograd::grad({critic->forward(between).sum()}, {between}, {},
                            /*retain_graph=*/true, /*create_graph=*/true)[0];
  return (gradient.norm(2, 1) - 1).square().mean();
}

}  // namespace wgan_gp
