// The LibTorch workloads. Each function makes its data and returns one step.
#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace bench {

using step = std::function<void()>;

/// 512 by 512.
step matrix_product();
/// 64 images of 3 by 64 by 64, from bytes to floats in [-1, 1].
step normalise_batch();
/// 784-256-128-10 with Adam, at a batch of 64. Each step adds its loss to `losses`, if given.
step train_mlp(std::vector<float>* losses = nullptr);

/// Keeps libtorch::cpu_memory{} in force while the result lives.
std::shared_ptr<void> use_cpu_memory();

void set_num_threads(int count);
/// What any program's first operation does first: it starts OpenMP and MKL.
void start_runtimes();

}  // namespace bench
