// Trains a text classifier within a CPU budget.

#include <iostream>
#include <reins/reins.hpp>

#include "common/device.hpp"
#include "common/libtorch.hpp"
#include "common/memory.hpp"
#include "common/session.hpp"
#include "common/shuffle.hpp"
#include "text_cnn/corpus.hpp"
#include "text_cnn/model.hpp"
#include "text_cnn/options.hpp"
#include "text_cnn/unicode.hpp"

namespace text_cnn {
namespace {

/// The epoch with the best validation accuracy so far.
struct best_epoch {
  std::int64_t number = 0;
  double accuracy = -1;
  nlohmann::json weights;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(best_epoch, number, accuracy, weights)

std::string percent(double share) { return examples::fixed(100 * share, 1) + "%"; }

/// Accumulates the gradients for a batch, and for an adversarial copy whose embeddings are moved by
/// `distance` in the direction that most raises the loss (Miyato et al., 2017). Returns the loss of
/// the original batch.
double add_gradients(classifier& model, const batch_tensors& input, double distance) {
  const torch::Tensor embedded = model.embed(input.words);
  embedded.retain_grad();
  const torch::Tensor loss = torch::cross_entropy_loss(model.score(embedded), input.labels);
  loss.backward();
  if (distance > 0) {
    const torch::Tensor slope = embedded.grad() * input.words.ne(0).unsqueeze(2);
    const torch::Tensor shift = distance * slope / slope.norm(2, {1, 2}, true).clamp_min(1e-12);
    torch::cross_entropy_loss(model.score(model.embed(input.words) + shift), input.labels)
        .backward();
  }
  return loss.item<double>();
}

/// Updates a moving average of the model's weights, over roughly the last few hundred steps.
void update_average(classifier& average, const classifier& model, std::int64_t step) {
  const torch::NoGradGuard no_grad;
  const double rate = std::max(0.003, 2 / static_cast<double>(step + 2));
  const auto latest = model.named_parameters();
  for (const auto& item : average.named_parameters()) item.value().lerp_(latest[item.key()], rate);
}

torch::Tensor probabilities(classifier& model, const torch::Tensor& words) {
  const torch::NoGradGuard no_grad;
  model.eval();
  return model.forward(words).softmax(1);
}

double accuracy(classifier& model, const std::vector<example>& part, std::size_t batch_size,
                torch::Device device) {
  double right = 0;
  for (const batch& texts : make_batches(part, batch_size, examples::epoch_random(0, 0))) {
    const auto [words, labels] = to_tensors(texts, device);
    right += probabilities(model, words).argmax(1).eq(labels).sum().item<double>();
  }
  return right / static_cast<double>(part.size());
}

void classify(classifier& model, const options& args, const corpus& data, torch::Device device) {
  for (const std::string& text : args.classify) {
    example input{data.known.encode(split_words(text)), 0};
    input.words.resize(std::min(input.words.size(), args.max_words));
    const auto [share, label] = probabilities(model, to_tensors({&input}, device).words).max(1);
    std::cout << data.classes[static_cast<std::size_t>(label.item<std::int64_t>())] << '\t'
              << percent(share.item<double>()) << '\t' << text << '\n';
  }
}

int train(const options& args, const corpus& data, torch::Device device) {
  torch::manual_seed(args.seed);
  const std::int64_t words = std::ssize(data.known.words());
  classifier model{words, std::ssize(data.classes), args.embedding, args.maps};
  classifier average{words, std::ssize(data.classes), args.embedding, args.maps};
  model.to(device);
  average.to(device);
  examples::print_places(model.parameters());
  torch::optim::Adam adam{model.parameters(), args.learning_rate};
  best_epoch best;

  const auto save = [&]() -> nlohmann::json {
    return {{"model", examples::pack(model, adam)},
            {"average", examples::pack(average)},
            {"best", best},
            {"classes", data.classes},
            {"words", data.known.words()}};
  };
  const auto restore = [&](const nlohmann::json& state) {
    examples::unpack(state.at("model"), model, adam);
    examples::unpack(state.at("average"), average);
    state.at("best").get_to(best);
  };
  examples::session run{args,
                        {.data = data.checksum,
                         .settings = {{"--embedding", args.embedding},
                                      {"--maps", args.maps},
                                      {"--adversarial", args.adversarial},
                                      {"--max-words", args.max_words}},
                         .steps_per_epoch = (std::ssize(data.training) - 1) / args.batch + 1,
                         .threads = torch::get_num_threads(),
                         .save = save,
                         .restore = restore}};

  const auto batch_size = static_cast<std::size_t>(std::min(args.batch, std::ssize(data.training)));
  std::vector<batch> batches;
  while (run.next()) {
    if (batches.empty() || run.step_in_epoch() == 0) {
      batches =
          make_batches(data.training, batch_size, examples::epoch_random(args.seed, run.epoch()));
    }
    examples::seed_step(args.seed, run.step());
    const batch& texts = batches[static_cast<std::size_t>(run.step_in_epoch())];

    adam.zero_grad();
    const double loss = add_gradients(model, to_tensors(texts, device), args.adversarial);
    adam.step();
    update_average(average, model, run.step());

    run.finish_step(loss);
    if (run.epoch_ended()) {
      const double score = accuracy(average, data.validation, batch_size, device);
      if (score > best.accuracy) best = {run.epoch(), score, examples::pack(average)};
      run.say("after epoch " + std::to_string(run.epoch()) + ": validation " + percent(score));
    }
  }
  if (!run.complete()) return run.exit_status();

  examples::unpack(best.weights, model);
  std::cout << "epoch " << best.number << " is chosen, with " << percent(best.accuracy)
            << " on validation\ntest accuracy: "
            << percent(accuracy(model, data.test, batch_size, device)) << " of " << data.test.size()
            << " examples\n";
  classify(model, args, data, device);
  return 0;
}

}  // namespace
}  // namespace text_cnn

int main(int argc, char** argv) try {
  const text_cnn::options args = text_cnn::parse_options(argc, argv);
  const examples::cpu_options& cpu = args.cpu;
  auto limits =
      cpu.stock ? reins::limits{}
                : reins::limits{reins::relaunch{argv}, args.gpu.visible, examples::gpu_check(args),
                                cpu.threads,           cpu.wait,         cpu.cap};
  const torch::Device device = examples::choose_device(args);
  // CUDA has started but has no context yet, so the wait policy can still apply to the first one.
  if (device.is_cuda()) limits.refresh();
  const reins::limits memory{examples::memory_policy(args, device)};

  text_cnn::collection loaded = text_cnn::load_documents(args.data, args.format, args.mirror);
  for (const std::string& note : loaded.notes) std::cerr << note << '\n';
  const text_cnn::corpus data =
      text_cnn::make_corpus(std::move(loaded.documents), args.seed, args.max_words);
  std::cout << data.summary << '\n';
  if (args.inspect) {
    std::cout << text_cnn::preview(data);
    return 0;
  }

  std::cout << (cpu.stock ? "stock: no reins policy" : examples::both_reports(limits, memory))
            << "\ndevice: " << device << '\n';
  return text_cnn::train(args, data, device);
} catch (const std::exception& error) {
  return examples::report_failure("text_cnn", error);
}
