#include "cuda_cnn/network.hpp"

#include <algorithm>

namespace cuda_cnn {

using reins::cudnn::pass;

std::size_t network::least_workspace(const device& gpu, const model& plan) {
  std::size_t least = 0;
  for (const layer& each : plan.layers) {
    if (!each.convolves) continue;
    const convolution_shape shape{each.input, each.sums};
    for (const pass which : {pass::forward, pass::backward_filter, pass::backward_data}) {
      if (which == pass::backward_data && &each == plan.layers.data()) continue;
      least = std::max(least, reins::cudnn::least_workspace(gpu.cudnn(), which, shape.get()));
    }
  }
  return least;
}

std::size_t network::bytes_needed(const device& gpu, const model& plan) {
  std::size_t bytes =
      4 * plan.parameters * sizeof(float) + gpu.blas_workspace_bytes() + least_workspace(gpu, plan);
  for (const layer& each : plan.layers) {
    bytes += each.sums.size() * sizeof(float) + each.output().size() * (sizeof(float) + 1);
  }
  return bytes;
}

void network::start_from(const std::vector<float>& initial) {
  gpu_.set_blas_workspace(blas_workspace_.data(), blas_workspace_.size());
  for (auto* each : {&gradients_, &means_, &squares_}) gpu_.zero(each->data(), each->size_bytes());
  gpu_.zero(score_.data(), score_.size_bytes());
  gpu_.copy(parameters_.data(), initial.data(), parameters_.size_bytes());
}

float* network::input_of(std::size_t index, batch& input) {
  return index == 0 ? input.images.data() : stages_[index - 1].outputs.data();
}

std::string network::tune(batch& any) {
  std::string lines;
  for (std::size_t i = 0; stages_[i].shape.convolves; ++i) {
    stage& each = stages_[i];
    const auto shape = each.descriptors.emplace(each.shape.input, each.shape.sums).get();
    const auto choose = [&](pass which, reins::buffer<float>& filters) {
      const reins::cudnn::algorithm chosen = convolver_.choose(
          which, shape, {input_of(i, any), filters.data() + each.shape.weights, each.sums.data()});
      lines += "convolution " + std::to_string(i + 1) + ", " + chosen.text() + '\n';
      return chosen;
    };
    gpu_.zero(input_of(i, any), each.shape.input.size() * sizeof(float));
    each.forward = choose(pass::forward, parameters_);
    each.backward_filter = choose(pass::backward_filter, gradients_);
    if (i > 0) each.backward_data = choose(pass::backward_data, parameters_);
  }
  return lines;
}

void network::evaluate(batch& input) {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    stage& each = stages_[i];
    const layer& shape = each.shape;
    float* const weights = parameters_.data() + shape.weights;
    const float* const biases = parameters_.data() + shape.biases;
    if (shape.convolves) {
      convolver_.run(each.forward, {input_of(i, input), weights, each.sums.data()});
    } else {
      gpu_.multiply({input_of(i, input), shape.sums.count, shape.fan_in()},
                    matrix{weights, shape.sums.channels, shape.fan_in()}.transposed(),
                    each.sums.data());
    }
    if (&each == &stages_.back()) {
      check(softmax_loss(gpu_.compute(), each.sums.data(), shape.sums.count, shape.sums.channels,
                         biases, input.labels.data(), gradients_.data() + shape.biases,
                         score_.data()),
            "the kernel softmax_loss");
    } else {
      check(activate(gpu_.compute(), each.sums.data(), shape.sums, shape.window(), biases,
                     each.outputs.data(), each.winners.data()),
            "the kernel activate");
    }
  }
}

void network::differentiate(batch& input) {
  gpu_.zero(gradients_.data(), gradients_.size_bytes());
  evaluate(input);
  for (std::size_t i = stages_.size(); i-- > 0;) {
    stage& each = stages_[i];
    const layer& shape = each.shape;
    if (&each != &stages_.back()) {
      check(activate_backward(gpu_.compute(), each.outputs.data(), each.winners.data(), shape.sums,
                              shape.window(), each.sums.data(), gradients_.data() + shape.biases),
            "the kernel activate_backward");
    }
    // Compute the weights' gradient first, because the input's gradient overwrites the input.
    float* const x = input_of(i, input);
    float* const weights = parameters_.data() + shape.weights;
    float* const weight_gradients = gradients_.data() + shape.weights;
    if (shape.convolves) {
      convolver_.run(each.backward_filter, {x, weight_gradients, each.sums.data()});
      if (i > 0) convolver_.run(each.backward_data, {x, weights, each.sums.data()});
    } else {
      const matrix sums{each.sums.data(), shape.sums.count, shape.sums.channels};
      gpu_.multiply(sums.transposed(), {x, sums.rows, shape.fan_in()}, weight_gradients);
      gpu_.multiply(sums, {weights, sums.columns, shape.fan_in()}, x);
    }
  }
}

void network::update(double rate) {
  check(adam(gpu_.compute(), parameters_.data(), gradients_.data(), means_.data(), squares_.data(),
             parameters_.size(), rate, ++updates_),
        "the kernel adam");
}

tally network::take_score() {
  tally score;
  gpu_.copy(&score, score_.data(), sizeof score);
  gpu_.zero(score_.data(), sizeof score);
  return score;
}

}  // namespace cuda_cnn
