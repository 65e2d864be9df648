// cuda_cnn's model in LibTorch's operations, for the tests and as the benchmark's peer.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>

#include <cstdint>
#include <vector>

#include "cuda_cnn/model.hpp"

namespace reference {

/// Copies of each layer's weights and biases in turn, out of an array in the model's layout.
inline std::vector<at::Tensor> split(const cuda_cnn::model& plan, std::vector<float> all) {
  std::vector<at::Tensor> parts;
  for (const cuda_cnn::layer& each : plan.layers) {
    const std::int64_t channels = each.sums.channels;
    const at::Tensor rows = at::from_blob(&all[each.weights], {channels, each.fan_in()}).clone();
    parts.push_back(each.convolves ? rows.view({channels, 3, 3, -1}).permute({0, 3, 1, 2}) : rows);
    parts.push_back(at::from_blob(&all[each.biases], {channels}).clone());
  }
  return parts;
}

/// `images` is count x 1 x height x width.
inline at::Tensor logits(const std::vector<at::Tensor>& parts, const at::Tensor& images) {
  at::Tensor x = at::max_pool2d(at::conv2d(images, parts[0], parts[1], 1, 1).relu_(), 2);
  x = at::max_pool2d(at::conv2d(x, parts[2], parts[3], 1, 1).relu_(), 2);
  x = at::linear(x.permute({0, 2, 3, 1}).flatten(1), parts[4], parts[5]).relu_();
  return at::linear(x, parts[6], parts[7]);
}

}  // namespace reference
