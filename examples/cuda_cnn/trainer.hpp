// An epoch of training, and the test.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "common/shuffle.hpp"
#include "cuda_cnn/data.hpp"
#include "cuda_cnn/feeder.hpp"
#include "cuda_cnn/network.hpp"
#include "cuda_cnn/options.hpp"

namespace cuda_cnn {

class trainer {
 public:
  trainer(const options& args, const dataset& data, device& gpu, network& net, feeder& batches)
      : args_{args}, data_{data}, gpu_{gpu}, net_{net}, batches_{batches} {}

  /// Drops the images that do not fill the last batch. They differ in each epoch.
  [[nodiscard]] std::size_t images_per_epoch() const {
    return data_.training / batch_size_ * batch_size_;
  }

  tally train_epoch(int epoch) {
    std::mt19937 random = examples::epoch_random(args_.seed, epoch);
    const std::vector<std::size_t> order = examples::random_order(data_.training, random);
    for (std::size_t first = 0; first < images_per_epoch(); first += batch_size_) {
      differentiate(
          batches_.next([&](std::size_t i) { return augmented(order[first + i], random()); }));
      images_seen_ += batch_size_;
      net_.update(learning_rate());
    }
    return net_.take_score();
  }

  tally test() {
    for (std::size_t first = data_.training; first < data_.labels.size(); first += batch_size_) {
      net_.evaluate(batches_.next([&](std::size_t i) {
        return first + i < data_.labels.size() ? plain(first + i) : pick{};
      }));
    }
    return net_.take_score();
  }

 private:
  [[nodiscard]] pick plain(std::size_t image) const {
    return {static_cast<std::uint32_t>(image), data_.labels[image]};
  }

  [[nodiscard]] pick augmented(std::size_t image, std::uint_fast32_t random_bits) const {
    const auto bits = static_cast<int>(random_bits >> 1U);
    const int span = 2 * args_.shift + 1;
    pick chosen = plain(image);
    chosen.mirrored = args_.mirror && random_bits % 2 == 1;
    chosen.down = static_cast<std::int8_t>(bits % span - args_.shift);
    chosen.right = static_cast<std::int8_t>(bits / span % span - args_.shift);
    return chosen;
  }

  /// The learning rate rises for the first tenth of the run, and then falls to nearly zero.
  [[nodiscard]] double learning_rate() const {
    const double done = (static_cast<double>(images_seen_) - args_.batch / 2.0) /
                        static_cast<double>(images_per_epoch()) / args_.epochs;
    return args_.learning_rate * std::min(done / 0.1, (1 - done) / 0.9);
  }

  /// The first step is not captured, because the libraries load their code in it.
  void differentiate(batch& input) {
    if (!args_.graphs || images_seen_ == 0) return net_.differentiate(input);
    std::optional<graph>& step = graphs_[batches_.position()];
    if (!step) step.emplace(gpu_.compute(), [&] { net_.differentiate(input); });
    step->launch(gpu_.compute());
  }

  const options& args_;
  const dataset& data_;
  device& gpu_;
  network& net_;
  feeder& batches_;
  std::array<std::optional<graph>, feeder::depth> graphs_;
  std::size_t batch_size_ = static_cast<std::size_t>(args_.batch);
  std::size_t images_seen_ = 0;
};

}  // namespace cuda_cnn
