// Documents as numbers, split for training, validation and test.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "text_cnn/documents.hpp"

namespace text_cnn {

/// Numbers words from 1. Zero stands for padding and for any word not seen in training.
class vocabulary {
 public:
  void add(const std::string& word);
  [[nodiscard]] std::vector<std::int64_t> encode(const std::vector<std::string>& text) const;
  /// Word number 1 comes first.
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }

 private:
  std::vector<std::string> words_;
  std::unordered_map<std::string, std::int64_t> numbers_;
};

struct example {
  std::vector<std::int64_t> words;
  std::int64_t label;
};

struct corpus {
  std::vector<std::string> classes;  ///< Sorted.
  vocabulary known;                  ///< Built from the training examples only.
  std::vector<example> training;
  std::vector<example> validation;
  std::vector<example> test;
  std::string checksum;  ///< Of the labels and words, whatever the file's format.
  std::string summary;   ///< The sizes of the classes and of the parts.
};

/// Sets a tenth aside for the test and a tenth for validation, chosen by `seed`, and keeps the
/// first `max_words` of each text. Throws if there is too little to learn from.
[[nodiscard]] corpus make_corpus(std::vector<document> documents, std::uint32_t seed,
                                 std::size_t max_words);

/// A few training examples as the model will see them, and the checksum.
[[nodiscard]] std::string preview(const corpus& data);

using batch = std::vector<const example*>;

/// The batches of one epoch, in random order. Texts of similar length are batched together.
[[nodiscard]] std::vector<batch> make_batches(const std::vector<example>& part, std::size_t size,
                                              std::mt19937 random);

}  // namespace text_cnn
