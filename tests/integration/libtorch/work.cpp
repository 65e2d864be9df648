#include "work.hpp"

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>

#include <future>

namespace work {
namespace {

/// Made without an operation, since a thread's first one changes its settings.
at::Tensor zeros(at::IntArrayRef sizes) {
  static std::vector<float> storage(std::size_t{64} * 3 * 64 * 64);
  return at::from_blob(storage.data(), sizes);
}

}  // namespace

void matrix_product() { at::mm(zeros({512, 512}), zeros({512, 512})); }
void convolution() { at::conv2d(zeros({16, 16, 48, 48}), zeros({32, 16, 3, 3})); }
void normalise_batch() { zeros({64, 3, 64, 64}).sub(0.5).div_(0.5); }

void run_inter_op_task() {
  const auto done = std::make_shared<std::promise<void>>();
  at::launch([done] { done->set_value(); });
  done->get_future().wait();
}

int intra_op_threads() { return at::get_num_threads(); }
int inter_op_threads() { return static_cast<int>(at::get_num_interop_threads()); }
void set_intra_op_threads(int count) { at::set_num_threads(count); }

}  // namespace work
