// No kernel synchronises its threads, so the tests can run this file on the host, one thread at a
// time.

#include <cmath>

#include "cuda_cnn/kernels.hpp"

namespace cuda_cnn {
namespace {

constexpr int block_size = 256;

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), std::size_t threads, cudaStream_t stream,
                   Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>((threads + block_size - 1) / block_size));
  config.blockDim = dim3(block_size);
  config.stream = stream;
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

__device__ int thread_index() { return static_cast<int>(blockIdx.x * block_size + threadIdx.x); }

// ---- Gather

// Each thread produces the same four pixels of several images, so the index divisions are shared
// and the loads overlap.
constexpr int images_per_thread = 4;

__device__ float4 four_pixels(const std::uint8_t* __restrict__ pixels, extent image, pick chosen,
                              int y, int x) {
  const int row = y - chosen.down;
  const bool has_row = row >= 0 && row < image.height;
  const std::uint8_t* const line =
      pixels + (std::int64_t{chosen.image} * image.height + (has_row ? row : 0)) * image.width;
  const auto width = static_cast<unsigned>(has_row ? image.width : 0);
  const int first = chosen.mirrored ? image.width - 1 - (x - chosen.right) : x - chosen.right;
  const int step = chosen.mirrored ? -1 : 1;
  // Loads unconditionally, because a branch would make each load wait for the previous one.
  const auto shade = [&](int signed_column) {
    const auto column = static_cast<unsigned>(signed_column);
    const auto byte = static_cast<float>(line[column < width ? column : 0]);
    return byte * (column < width ? 1 / (255 * pixel_deviation) : 0) - pixel_mean / pixel_deviation;
  };
  return {shade(first), shade(first + step), shade(first + 2 * step), shade(first + 3 * step)};
}

__global__ void gather_kernel(const std::uint8_t* __restrict__ pixels, extent image,
                              const pick* __restrict__ picks, volume batch,
                              float4* __restrict__ images, std::uint8_t* __restrict__ labels) {
  const int across = batch.width / 4;
  const int places = batch.height * across;
  const int place = thread_index() % places;
  const int first = thread_index() / places * images_per_thread;
  if (first >= batch.count) return;

  pick chosen[images_per_thread];
  float4 made[images_per_thread];
#pragma unroll
  for (int i = 0; i < images_per_thread; ++i) {
    chosen[i] = picks[first + i < batch.count ? first + i : first];
    made[i] = four_pixels(pixels, image, chosen[i], place / across, place % across * 4);
  }
#pragma unroll
  for (int i = 0; i < images_per_thread; ++i) {
    if (first + i >= batch.count) break;
    images[(first + i) * places + place] = made[i];
    if (place == 0) labels[first + i] = chosen[i].label;
  }
}

// ---- Bias, ReLU and pooling

constexpr std::uint8_t no_winner = 255;  // ReLU zeroed the whole window.

/// The input pixel at `corner` of the pooling window for output pixel `pooled` of the batch.
template <int Window>
__device__ int window_pixel(int pooled, int width, int corner) {
  const int across = width / Window;
  return (pooled / across * Window + corner / Window) * width + pooled % across * Window +
         corner % Window;
}

// NaN counts as the maximum, so that divergence shows in the loss.
__device__ void compete(float value, int corner, float& best, unsigned char& winner) {
  if (value > best || std::isnan(value)) {
    best = value;
    winner = static_cast<unsigned char>(corner);
  }
}

/// Each thread produces four channels of one output pixel.
template <int Window>
__global__ void activate_kernel(const float4* __restrict__ sums, int width, int groups, int threads,
                                const float4* __restrict__ biases, float4* __restrict__ outputs,
                                uchar4* __restrict__ winners) {
  const int at = thread_index();
  if (at >= threads) return;
  const float4 bias = biases[at % groups];
  float4 best{0, 0, 0, 0};
  uchar4 winner{no_winner, no_winner, no_winner, no_winner};
#pragma unroll
  for (int corner = 0; corner < Window * Window; ++corner) {
    const float4 sum =
        sums[window_pixel<Window>(at / groups, width, corner) * groups + at % groups];
    compete(sum.x + bias.x, corner, best.x, winner.x);
    compete(sum.y + bias.y, corner, best.y, winner.y);
    compete(sum.z + bias.z, corner, best.z, winner.z);
    compete(sum.w + bias.w, corner, best.w, winner.w);
  }
  outputs[at] = best;
  winners[at] = winner;
}

/// Each thread handles one channel of every `lanes`th output pixel, so it needs only one atomic
/// addition.
template <int Window>
__global__ void activate_backward_kernel(const float* __restrict__ output_gradients,
                                         const std::uint8_t* __restrict__ winners, int width,
                                         int channels, int pixels, int lanes,
                                         float* __restrict__ sum_gradients, float* bias_gradients) {
  const int channel = thread_index() % channels;
  const int lane = thread_index() / channels;
  if (lane >= lanes) return;
  float total = 0;
#pragma unroll 4
  for (int pixel = lane; pixel < pixels; pixel += lanes) {
    const float gradient = output_gradients[pixel * channels + channel];
    const int winner = winners[pixel * channels + channel];
    if (winner != no_winner) total += gradient;
#pragma unroll
    for (int corner = 0; corner < Window * Window; ++corner) {
      sum_gradients[window_pixel<Window>(pixel, width, corner) * channels + channel] =
          corner == winner ? gradient : 0;
    }
  }
  atomicAdd(&bias_gradients[channel], total);
}

// ---- Loss

/// Each thread handles one example.
__global__ void softmax_loss_kernel(float* __restrict__ sums, int count, int classes,
                                    const float* __restrict__ biases,
                                    const std::uint8_t* __restrict__ labels, float* bias_gradients,
                                    tally* score) {
  const int example = thread_index();
  if (example >= count) return;
  float* const row = &sums[std::int64_t{example} * classes];
  const int label = labels[example];
  if (label >= classes) {
    for (int i = 0; i < classes; ++i) row[i] = 0;
    return;
  }

  int guess = 0;
  float top = row[0] + biases[0];
  for (int i = 1; i < classes; ++i) {
    if (row[i] + biases[i] > top) {
      top = row[i] + biases[i];
      guess = i;
    }
  }
  float total = 0;
  for (int i = 0; i < classes; ++i) total += expf(row[i] + biases[i] - top);
  atomicAdd(&score->loss, logf(total) - (row[label] + biases[label] - top));
  if (guess == label) atomicAdd(&score->correct, 1U);

  for (int i = 0; i < classes; ++i) {
    const float probability = expf(row[i] + biases[i] - top) / total;
    row[i] = (i == label ? probability - 1 : probability) / static_cast<float>(count);
    atomicAdd(&bias_gradients[i], row[i]);
  }
}

// ---- Adam

constexpr double mean_decay = 0.9;
constexpr double square_decay = 0.999;

/// Includes Adam's bias corrections.
struct adam_scales {
  float rate;
  float root;
};

__device__ void adam_one(float& parameter, float gradient, float& mean, float& square,
                         adam_scales scales) {
  mean += static_cast<float>(1 - mean_decay) * (gradient - mean);
  square += static_cast<float>(1 - square_decay) * (gradient * gradient - square);
  parameter -= scales.rate * mean / (sqrtf(square) * scales.root + 1e-8F);
}

__global__ void adam_kernel(float4* __restrict__ parameters, const float4* __restrict__ gradients,
                            float4* __restrict__ means, float4* __restrict__ squares, int threads,
                            adam_scales scales) {
  const int at = thread_index();
  if (at >= threads) return;
  const float4 gradient = gradients[at];
  float4 parameter = parameters[at];
  float4 mean = means[at];
  float4 square = squares[at];
  adam_one(parameter.x, gradient.x, mean.x, square.x, scales);
  adam_one(parameter.y, gradient.y, mean.y, square.y, scales);
  adam_one(parameter.z, gradient.z, mean.z, square.z, scales);
  adam_one(parameter.w, gradient.w, mean.w, square.w, scales);
  parameters[at] = parameter;
  means[at] = mean;
  squares[at] = square;
}

float4* in_fours(float* values) { return reinterpret_cast<float4*>(values); }
const float4* in_fours(const float* values) { return reinterpret_cast<const float4*>(values); }

}  // namespace

cudaError_t gather(cudaStream_t stream, const std::uint8_t* pixels, extent image, const pick* picks,
                   volume batch, float* images, std::uint8_t* labels) {
  const int groups = (batch.count + images_per_thread - 1) / images_per_thread;
  const volume threads{groups, batch.height, batch.width / 4, 1};
  return launch(gather_kernel, threads.size(), stream, pixels, image, picks, batch,
                in_fours(images), labels);
}

cudaError_t activate(cudaStream_t stream, const float* sums, volume shape, int window,
                     const float* biases, float* outputs, std::uint8_t* winners) {
  const std::size_t threads = shape.pooled(window).size() / 4;
  return launch(window == 2 ? activate_kernel<2> : activate_kernel<1>, threads, stream,
                in_fours(sums), shape.width, shape.channels / 4, static_cast<int>(threads),
                in_fours(biases), in_fours(outputs), reinterpret_cast<uchar4*>(winners));
}

cudaError_t activate_backward(cudaStream_t stream, const float* output_gradients,
                              const std::uint8_t* winners, volume shape, int window,
                              float* sum_gradients, float* bias_gradients) {
  constexpr int enough_threads = 1 << 17;  // Fills a large GPU. More only adds atomics.
  const volume output = shape.pooled(window);
  const int pixels = output.count * output.height * output.width;
  const int most_lanes = (enough_threads + shape.channels - 1) / shape.channels;
  const int lanes = pixels < most_lanes ? pixels : most_lanes;
  return launch(window == 2 ? activate_backward_kernel<2> : activate_backward_kernel<1>,
                volume{lanes, 1, 1, shape.channels}.size(), stream, output_gradients, winners,
                shape.width, shape.channels, pixels, lanes, sum_gradients, bias_gradients);
}

cudaError_t softmax_loss(cudaStream_t stream, float* sums, int count, int classes,
                         const float* biases, const std::uint8_t* labels, float* bias_gradients,
                         tally* score) {
  return launch(softmax_loss_kernel, static_cast<std::size_t>(count), stream, sums, count, classes,
                biases, labels, bias_gradients, score);
}

cudaError_t adam(cudaStream_t stream, float* parameters, const float* gradients, float* means,
                 float* squares, std::size_t count, double rate, std::int64_t step) {
  const auto steps = static_cast<double>(step);
  const adam_scales scales{static_cast<float>(rate / (1 - std::pow(mean_decay, steps))),
                           static_cast<float>(1 / std::sqrt(1 - std::pow(square_decay, steps)))};
  return launch(adam_kernel, count / 4, stream, in_fours(parameters), in_fours(gradients),
                in_fours(means), in_fours(squares), static_cast<int>(count / 4), scales);
}

}  // namespace cuda_cnn
