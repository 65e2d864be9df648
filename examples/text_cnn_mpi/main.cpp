// Trains the text classifier on several MPI ranks. Each rank computes gradients for its part of
// every batch. The gradients are summed, so the result is that of a single process.

#include <mpi.h>
#include <torch/cuda.h>

#include <cmath>
#include <iostream>
#include <reins/reins.hpp>
#include <utility>

#include "common/libtorch.hpp"
#include "common/progress.hpp"
#include "common/shuffle.hpp"
#include "text_cnn/corpus.hpp"
#include "text_cnn/model.hpp"
#include "text_cnn_mpi/options.hpp"

namespace text_cnn_mpi {
namespace {

using text_cnn::batch;
using text_cnn::classifier;

struct world {
  int rank = 0;
  int size = 1;

  /// The start and end of this rank's share of `count` items. The share may be empty.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> part_of(std::int64_t count) const {
    return {count * rank / size, count * (rank + 1) / size};
  }

  void say(const std::string& line) const {
    if (rank == 0) std::cout << line << '\n' << std::flush;
  }
};

/// Replaces a contiguous float tensor with its sum over the ranks. Not every MPI reads GPU memory.
void all_reduce(const torch::Tensor& values) {
  const torch::Tensor host = values.cpu();
  MPI_Allreduce(MPI_IN_PLACE, host.data_ptr(), static_cast<int>(host.numel()), MPI_FLOAT, MPI_SUM,
                MPI_COMM_WORLD);
  if (!values.is_cpu()) values.copy_(host);
}

/// Makes each gradient a view into the returned tensor, so that a step needs one MPI message. The
/// tensor's last element carries the loss.
torch::Tensor gather_gradients(const classifier& model, torch::Device device) {
  std::int64_t size = 0;
  for (const torch::Tensor& weights : model.parameters()) size += weights.numel();
  torch::Tensor all = torch::zeros(size + 1, device);
  std::int64_t start = 0;
  for (const torch::Tensor& weights : model.parameters()) {
    weights.mutable_grad() = all.narrow(0, start, weights.numel()).view_as(weights);
    start += weights.numel();
  }
  return all;
}

/// Accumulates this rank's share of the gradient of the batch's mean loss, and returns its share of
/// that loss.
double add_gradients(classifier& model, const batch& texts, const world& ranks,
                     torch::Device device) {
  const auto [first, last] = ranks.part_of(std::ssize(texts));
  if (first == last) return 0;
  const auto [words, labels] =
      text_cnn::to_tensors({texts.begin() + first, texts.begin() + last}, device);
  const torch::Tensor features = model.features(model.embed(words));
  // Drawn for the whole batch, so that a text's dropout does not depend on the number of ranks.
  const torch::Tensor kept = model.drop(torch::ones({std::ssize(texts), features.size(1)}));
  const torch::Tensor scores = model.decide(features * kept.slice(0, first, last).to(device));
  const torch::Tensor loss =
      torch::cross_entropy_loss(scores, labels, {}, torch::Reduction::Sum) / std::ssize(texts);
  loss.backward();
  return loss.item<double>();
}

std::string accuracy(classifier& model, const std::vector<text_cnn::example>& part,
                     std::size_t batch_size, const world& ranks, torch::Device device) {
  const torch::NoGradGuard no_grad;
  model.eval();
  const std::vector<batch> batches = make_batches(part, batch_size, examples::epoch_random(0, 0));
  const torch::Tensor right = torch::zeros(1, device);
  for (auto [i, last] = ranks.part_of(std::ssize(batches)); i < last; ++i) {
    const auto [words, labels] = to_tensors(batches[static_cast<std::size_t>(i)], device);
    right.add_(model.forward(words).argmax(1).eq(labels).sum());
  }
  model.train();
  all_reduce(right);
  return examples::fixed(100 * right.item<double>() / static_cast<double>(part.size()), 1) + "%";
}

void train(const options& args, const text_cnn::corpus& data, const world& ranks,
           torch::Device device) {
  torch::manual_seed(args.seed);  // So every rank starts from the same weights.
  classifier model{std::ssize(data.known.words()), std::ssize(data.classes), args.embedding,
                   args.maps};
  model.to(device);
  torch::optim::Adam adam{model.parameters(), args.learning_rate};
  const torch::Tensor gradients = gather_gradients(model, device);
  const std::size_t batch_size = std::min(args.batch, data.training.size());

  const double start = MPI_Wtime();
  std::int64_t step = 0;
  double losses = 0;
  for (std::int64_t epoch = 0; epoch < args.epochs && step != args.stop_after; ++epoch) {
    for (const batch& texts :
         make_batches(data.training, batch_size, examples::epoch_random(args.seed, epoch))) {
      examples::seed_step(args.seed, step);
      gradients.zero_();
      gradients[-1].fill_(add_gradients(model, texts, ranks, device));
      all_reduce(gradients);
      adam.step();

      losses += gradients[-1].item<double>();
      if (!std::isfinite(losses))
        throw std::runtime_error{"training diverged: lower --learning-rate"};
      if (++step % args.print_every == 0) {
        const double mean = std::exchange(losses, 0) / static_cast<double>(args.print_every);
        ranks.say("step " + std::to_string(step) + ": loss " + examples::fixed(mean, 6));
      }
      if (step == args.stop_after) break;
    }
    ranks.say("after step " + std::to_string(step) + ": validation " +
              accuracy(model, data.validation, batch_size, ranks, device));
  }
  ranks.say(std::to_string(step) + " steps in " + examples::fixed(MPI_Wtime() - start, 1) + " s");
  ranks.say("test accuracy: " + accuracy(model, data.test, batch_size, ranks, device));
}

/// One line on this rank's threads and device, and its full report if `whole` is set or a limit
/// fell short.
std::string describe(const reins::limits& limits, const world& ranks, torch::Device device,
                     bool whole) {
  std::string text = "rank " + std::to_string(ranks.rank) + " of " + std::to_string(ranks.size) +
                     ": threads " + std::to_string(limits.threads()) + "; device " + device.str();
  for (const reins::report_line& line : limits.report().lines()) {
    if (line.subject == "rank" && !line.setting.empty()) {
      text += "; " + line.setting + ' ' + line.actual;
    }
  }
  return text + '\n' + (whole || !limits.report().all_held() ? limits.report().text() + '\n' : "");
}

}  // namespace
}  // namespace text_cnn_mpi

int main(int argc, char** argv) try {
  const text_cnn_mpi::options args = text_cnn_mpi::parse_options(argc, argv);
  // Before MPI_Init, which starts threads and may start CUDA.
  reins::limits limits{reins::relaunch{argv}, args.rank_policy, args.gpus, args.threads,
                       reins::adaptive_wait{}};
  torch::Device device = torch::kCPU;
  if (torch::cuda::is_available()) {
    device = {torch::kCUDA, static_cast<torch::DeviceIndex>(limits.gpu().value())};
    limits.refresh();  // Applies the wait policy to CUDA, which has now started.
  }

  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  text_cnn_mpi::world ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.size);
  std::cout << describe(limits, ranks, device, args.report) << std::flush;

  // Rank 0 loads first, so that the data is downloaded once and an error is printed once.
  if (ranks.rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  text_cnn::collection loaded = text_cnn::load_documents(args.data, args.format, args.mirror);
  constexpr std::size_t max_words = 400;
  const text_cnn::corpus data =
      text_cnn::make_corpus(std::move(loaded.documents), args.seed, max_words);
  if (ranks.rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  for (const std::string& note : loaded.notes) ranks.say(note);
  ranks.say(data.summary);

  train(args, data, ranks, device);
  MPI_Finalize();
} catch (const std::exception& error) {
  // The launcher ends the other ranks.
  return examples::report_failure("text_cnn_mpi", error);
}
