// The LibTorch workloads. Each function makes its data and returns one step.
#pragma once

#include <functional>

namespace bench {

using step = std::function<void()>;

/// 512 by 512.
step matrix_product();
/// 64 images of 3 by 64 by 64, from bytes to floats in [-1, 1].
step normalise_batch();
/// 784-256-128-10 with Adam, at a batch of 64.
step train_mlp();

void set_num_threads(int count);
/// What any program's first operation does first: it starts OpenMP and MKL.
void start_runtimes();

}  // namespace bench
