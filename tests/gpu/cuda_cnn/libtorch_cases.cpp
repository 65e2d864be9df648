// The kernels and one whole step against LibTorch on the CPU. They run on the host GPU and on a
// GPU.
#include <ATen/Functions.h>
#include <ATen/TensorOperators.h>

#include <cstdint>
#include <reins/memory/arena.hpp>
#include <reins/memory/cuda_memory.hpp>
#include <vector>

#include "cuda_cnn/network.hpp"
#include "gpu/contract/case.hpp"
#include "reference.hpp"

using namespace cuda_cnn;
using at::Tensor;

namespace {

device& gpu() {
  static auto* const only = new device;  // It may not end after the CUDA runtime has.
  return *only;
}

Tensor download(const void* data, const Tensor& like) {
  Tensor copy = at::empty(like.sizes(), like.options());
  gpu().copy(copy.data_ptr(), data, copy.nbytes());
  return copy;
}

/// A tensor's copy in an allocation of just its size, so that a sanitizer sees any overrun.
template <class T>
class on_gpu {
 public:
  explicit on_gpu(const Tensor& values) : like_{values.detach().contiguous()} {
    void* block = nullptr;
    check(cudaMalloc(&block, like_.nbytes()), "cudaMalloc");
    block_.reset(block);
    gpu().copy(block, like_.data_ptr(), like_.nbytes());
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(block_.get()); }
  [[nodiscard]] Tensor read() const { return download(block_.get(), like_); }

 private:
  Tensor like_;
  owned<void*, cudaFree> block_;
};

Tensor unwritten(at::IntArrayRef sizes) { return at::full(sizes, NAN, at::kFloat); }

/// The largest error, over the largest number wanted. A NaN fails.
void expect_close(const Tensor& actual, const Tensor& wanted, double tolerance,
                  const std::string& what) {
  REINS_EXPECT(actual.sizes() == wanted.sizes());
  const double error =
      (actual - wanted).abs().max().item<double>() / (wanted.abs().max().item<double>() + 1e-6);
  if (error <= tolerance) return;
  contract::fail(
      what + " of " + contract::show(wanted.sizes()) + " is off by " + contract::show(error),
      __FILE__, __LINE__);
}

Tensor augmented(const Tensor& image, pick chosen, volume batch) {
  const Tensor turned = chosen.mirrored ? image.flip({1}) : image;
  constexpr int margin = 16;
  return at::constant_pad_nd(turned, {margin, margin, margin, margin})
      .narrow(0, margin - chosen.down, batch.height)
      .narrow(1, margin - chosen.right, batch.width);
}

void try_gather(extent image, int count) {
  const volume batch = model{count, image, 4, 2}.input();
  const Tensor pixels = at::randint(256, {5, image.height, image.width}, at::kByte);
  std::vector<pick> picks;
  std::vector<Tensor> wanted;
  for (int i = 0; i < count; ++i) {
    picks.push_back({static_cast<std::uint32_t>(i * 4 % 5), static_cast<std::uint8_t>(i),
                     i % 2 == 1, static_cast<std::int8_t>(i % 7 - 3),
                     static_cast<std::int8_t>(i % 11 - 5)});
    wanted.push_back(augmented(pixels[picks.back().image], picks.back(), batch));
  }
  const on_gpu<std::uint8_t> source{pixels};
  const on_gpu<pick> chosen{at::from_blob(picks.data(), {count}, at::kLong)};
  const on_gpu<float> images{unwritten({count, batch.height, batch.width})};
  const on_gpu<std::uint8_t> labels{at::full({count}, 77, at::kByte)};
  check(gather(gpu().compute(), source.data(), image, chosen.data(), batch, images.data(),
               labels.data()),
        "gather");
  expect_close(images.read(), (at::stack(wanted) / 255.0 - pixel_mean) / pixel_deviation, 1e-6,
               "the images");
  REINS_EXPECT(labels.read().equal(at::arange(count).to(at::kByte)));
}

void try_activate(volume shape, int window) {
  // In quarters, so that there are ties, and sums of exactly 0.
  const auto coarse = [](at::IntArrayRef sizes) { return (at::randn(sizes) * 4).round() / 4; };
  const Tensor sums =
      coarse({shape.count, shape.height, shape.width, shape.channels}).requires_grad_();
  const Tensor biases = coarse({shape.channels}).requires_grad_();
  const Tensor wanted =
      at::max_pool2d((sums + biases).relu().permute({0, 3, 1, 2}), window).permute({0, 2, 3, 1});
  const Tensor incoming = at::randn(wanted.sizes());
  wanted.backward(incoming);

  const on_gpu<float> input{sums};
  const on_gpu<float> bias{biases};
  const on_gpu<float> outputs{unwritten(wanted.sizes())};
  const on_gpu<std::uint8_t> winners{at::zeros(wanted.sizes(), at::kByte)};
  check(activate(gpu().compute(), input.data(), shape, window, bias.data(), outputs.data(),
                 winners.data()),
        "activate");
  expect_close(outputs.read(), wanted, 0, "the outputs");

  const on_gpu<float> output_gradients{incoming};
  const on_gpu<float> sum_gradients{unwritten(sums.sizes())};
  const on_gpu<float> bias_gradients{at::ones({shape.channels})};
  check(activate_backward(gpu().compute(), output_gradients.data(), winners.data(), shape, window,
                          sum_gradients.data(), bias_gradients.data()),
        "activate_backward");
  expect_close(sum_gradients.read(), sums.grad(), 0, "the sums' gradient");
  expect_close(bias_gradients.read(), biases.grad() + 1, 1e-4, "the biases' gradient");
}

void try_softmax(int count, int classes, double scale) {
  const Tensor sums = (at::randn({count, classes}) * scale).requires_grad_();
  const Tensor biases = at::randn({classes}).requires_grad_();
  const Tensor labels = at::randint(classes, {count}, at::kLong);
  labels.slice(0, 2, count, 5).fill_(no_label);
  const Tensor loss =
      at::cross_entropy_loss(sums + biases, labels, {}, at::Reduction::Sum, no_label);
  (loss / count).backward();

  const on_gpu<float> values{sums};
  const on_gpu<float> bias{biases};
  const on_gpu<std::uint8_t> answers{labels.to(at::kByte)};
  const on_gpu<float> bias_gradients{at::zeros({classes})};
  const on_gpu<tally> score{at::zeros({1}, at::kLong)};
  check(softmax_loss(gpu().compute(), values.data(), count, classes, bias.data(), answers.data(),
                     bias_gradients.data(), score.data()),
        "softmax_loss");
  expect_close(values.read(), sums.grad(), 1e-4, "the sums' gradient");
  expect_close(bias_gradients.read(), biases.grad(), 1e-4, "the biases' gradient");
  tally total;
  gpu().copy(&total, score.data(), sizeof total);
  expect_close(at::scalar_tensor(total.loss), loss, 1e-5, "the loss");
  REINS_EXPECT_EQUAL(std::int64_t{total.correct},
                     (sums + biases).argmax(1).eq(labels).sum().item<std::int64_t>());
}

void try_adam(std::int64_t count) {
  const Tensor start = at::randn({count}) / 100;
  const Tensor wanted = start.clone();
  const Tensor wanted_means = at::zeros({count});
  const Tensor wanted_squares = at::zeros({count});
  const on_gpu<float> parameters{start};
  const on_gpu<float> means{wanted_means};
  const on_gpu<float> squares{wanted_squares};
  for (const int step : {1, 2, 3, 1000}) {
    // Among them zero, and gradients as small as the constant in the divisor.
    const Tensor gradient = at::randn({count}) * at::pow(1e-4, at::arange(count) % 4);
    gradient[1] = 0;
    const on_gpu<float> gradients{gradient};
    check(adam(gpu().compute(), parameters.data(), gradients.data(), means.data(), squares.data(),
               static_cast<std::size_t>(count), 0.01, step),
          "adam");
    at::_fused_adam_({wanted}, {gradient}, {wanted_means}, {wanted_squares}, {},
                     {at::scalar_tensor(step)}, 0.01, 0.9, 0.999, 0, 1e-8, false, false);
    expect_close(parameters.read(), wanted, 1e-5, "the parameters");
  }
  expect_close(means.read(), wanted_means, 1e-5, "the means");
  expect_close(squares.read(), wanted_squares, 1e-5, "the squares");
}

void try_step(const model& plan) {
  const volume shape = plan.input();
  std::vector<float> initial = plan.initial_parameters(3);
  for (const layer& each : plan.layers) {
    at::from_blob(&initial[each.biases], {each.sums.channels}).normal_(0, 0.1);
  }
  const std::vector<Tensor> parts = reference::split(plan, initial);
  for (const Tensor& part : parts) part.requires_grad_();
  const Tensor images = at::randn({shape.count, 1, shape.height, shape.width});
  const Tensor labels = at::randint(plan.layers.back().sums.channels, {shape.count}, at::kLong);
  const Tensor loss = at::cross_entropy_loss(reference::logits(parts, images), labels);
  loss.backward();

  cudaStream_t stream = gpu().compute();
  reins::arena<reins::cuda_memory> arena{reins::cuda_memory{0}};
  batch input{{arena, shape.size(), stream}, {arena, shape.count, stream}};
  network net{gpu(), arena, plan, initial};
  contract::note(net.tune(input));
  gpu().copy(input.images.data(), images.data_ptr(), input.images.size_bytes());
  gpu().copy(input.labels.data(), labels.to(at::kByte).data_ptr(), input.labels.size_bytes());

  const auto compare = [&](const std::string& how) {
    expect_close(at::scalar_tensor(net.take_score().loss) / shape.count, loss, 1e-4, "the loss");
    std::vector<float> found(plan.parameters);
    gpu().copy(found.data(), net.gradients().data(), net.gradients().size_bytes());
    const std::vector<Tensor> gradients = reference::split(plan, found);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      expect_close(gradients[i], parts[i].grad(), 1e-3, "gradient " + std::to_string(i) + how);
    }
  };
  net.differentiate(input);
  compare("");
  const graph step{stream, [&] { net.differentiate(input); }};
  step.launch(stream);
  compare(", from a graph,");
}

}  // namespace

REINS_CASE("gather agrees with LibTorch") {
  at::manual_seed(1);
  for (const extent image : {extent{28, 28}, extent{1, 1}, extent{5, 7}, extent{30, 3}}) {
    for (const int count : {1, 3, 4, 157}) try_gather(image, count);
  }
}

REINS_CASE("activate and its gradients agree with LibTorch") {
  at::manual_seed(1);
  for (const volume shape : {volume{1, 2, 2, 4}, volume{3, 6, 10, 12}, volume{87, 14, 14, 36}}) {
    try_activate(shape, 2);
  }
  for (const volume shape : {volume{1, 1, 1, 4}, volume{257, 1, 1, 132}, volume{4099, 1, 1, 44}}) {
    try_activate(shape, 1);
  }
}

REINS_CASE("softmax_loss agrees with LibTorch") {
  at::manual_seed(1);
  try_softmax(1, 1, 1);
  try_softmax(1, 10, 1);
  try_softmax(257, 3, 1);
  try_softmax(1000, 255, 1);
  try_softmax(33, 10, 200);  // Past what exp can hold.
}

REINS_CASE("adam agrees with LibTorch") {
  at::manual_seed(1);
  for (const int count : {4, 1020, 1024, 1028, 100'004}) try_adam(count);
}

REINS_CASE("a whole step's gradients agree with autograd's") {
  at::manual_seed(1);
  try_step(model{1, {3, 3}, 4, 2});
  try_step(model{7, {10, 19}, 12, 3});
  try_step(model{2, {28, 28}, 32, 10});
}
