// LibTorch's operations and settings, behind plain types.
#pragma once

namespace work {

void matrix_product();
void convolution();
void normalise_batch();
/// Starts the inter-op pool, and waits for a task on it.
void run_inter_op_task();

int intra_op_threads();
int inter_op_threads();
void set_intra_op_threads(int count);

/// memory_plugin.cpp, linked with the same LibTorch as this program.
const char* memory_plugin_path();

}  // namespace work
