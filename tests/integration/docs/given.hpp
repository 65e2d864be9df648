// What the manual's C++ fragments take for granted. A block may declare any of these names again.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <reins/reins.hpp>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

extern int argc;
extern char** argv;
extern reins::limits limits;
extern reins::arena<reins::cuda_memory, reins::on_demand> arena;
extern CUstream_st* stream;
extern CUevent_st* event;
extern std::size_t bytes, n, steps;
extern std::vector<double> in, out;
extern bool training;

// The reader's own program.
struct training_batch {};
struct batch_queue {
  training_batch pop();
};
extern batch_queue queue;
double f(double);
training_batch load_batch(std::size_t step);
void step();
void step(decltype(arena)&, CUstream_st*);
void train();
void train(const training_batch&);

// A library that reins does not know.
int solver_threads();
void set_solver_threads(int count);

#ifdef REINS_GIVEN_LIBTORCH
#include <ATen/core/Tensor.h>
// As torch::nn::Module, whose header takes longer than all the rest.
struct torch_module {
  [[nodiscard]] std::vector<at::Tensor> parameters() const;
};
extern torch_module model;
#endif

#ifdef REINS_GIVEN_CUDA
#include <cuda_runtime_api.h>
#include <cudnn.h>
extern cudaGraph_t graph;
extern cudnnHandle_t handle;
extern cudnnTensorDescriptor_t x_descriptor, y_descriptor;
extern cudnnFilterDescriptor_t w_descriptor;
extern cudnnConvolutionDescriptor_t convolution_descriptor;
extern float *x, *w, *y, *dw, *dy;
#endif

#ifdef REINS_GIVEN_MPI
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>
#endif
