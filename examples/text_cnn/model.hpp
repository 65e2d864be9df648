// CNN-rand (Kim, 2014): random embeddings, filters of three widths, and the maximum over time.
#pragma once

#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/embedding.h>
#include <torch/nn/modules/linear.h>
#include <torch/utils.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "text_cnn/corpus.hpp"

namespace text_cnn {

namespace nn = torch::nn;

class classifier : public nn::Module {
 public:
  static constexpr std::int64_t widest_filter = 5;

  classifier(std::int64_t words, std::int64_t classes, std::int64_t embedding, std::int64_t maps)
      : embed_{register_module(
            "embed", nn::Embedding{nn::EmbeddingOptions{words + 1, embedding}.padding_idx(0)})},
        output_{register_module("output", nn::Linear{3 * maps, classes})} {
    for (const std::int64_t width : {3, 4, 5}) {
      filters_.emplace_back(
          register_module("filter" + std::to_string(width), nn::Conv1d{embedding, maps, width}));
    }
    const torch::NoGradGuard no_grad;
    embed_->weight.uniform_(-initial_range, initial_range);
    embed_->weight[0].zero_();
  }

  /// Maps word numbers of shape [texts, positions] to logits of shape [texts, classes].
  torch::Tensor forward(const torch::Tensor& words) { return score(embed(words)); }

  torch::Tensor embed(const torch::Tensor& words) { return embed_(words); }

  torch::Tensor score(const torch::Tensor& embedded) { return decide(drop(features(embedded))); }

  torch::Tensor features(const torch::Tensor& embedded) {
    const torch::Tensor channels = embedded.transpose(1, 2).contiguous();
    std::vector<torch::Tensor> peaks;
    peaks.reserve(filters_.size());
    for (nn::Conv1d& filter : filters_) peaks.push_back(std::get<0>(filter(channels).max(2)));
    return torch::cat(peaks, 1).relu();
  }

  [[nodiscard]] torch::Tensor drop(const torch::Tensor& values) const {
    return torch::dropout(values, dropout, is_training());
  }

  torch::Tensor decide(const torch::Tensor& values) { return output_(values); }

 private:
  static constexpr double initial_range = 0.05;
  static constexpr double dropout = 0.5;

  nn::Embedding embed_;
  nn::Linear output_;
  std::vector<nn::Conv1d> filters_;
};

struct batch_tensors {
  torch::Tensor words;
  torch::Tensor labels;
};

/// Pads every text by at least the widest filter. Further padding then adds no new window, so a
/// text's score does not depend on the rest of its batch.
inline batch_tensors to_tensors(const batch& texts, torch::Device device) {
  constexpr std::int64_t lead = classifier::widest_filter / 2;
  std::int64_t longest = 0;
  for (const example* text : texts) longest = std::max(longest, std::ssize(text->words));
  const torch::Tensor words =
      torch::zeros({std::ssize(texts), lead + longest + classifier::widest_filter}, torch::kLong);
  std::vector<std::int64_t> labels;
  auto* row = words.data_ptr<std::int64_t>();
  for (const example* text : texts) {
    std::ranges::copy(text->words, row + lead);
    row += words.size(1);
    labels.push_back(text->label);
  }
  return {words.to(device), torch::tensor(labels).to(device)};
}

}  // namespace text_cnn
