#include "text_cnn/corpus.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "common/files.hpp"
#include "common/shuffle.hpp"

namespace text_cnn {
namespace {

using class_sizes = std::map<std::string, std::size_t>;

std::string checksum(const std::vector<document>& documents) {
  std::string text;
  for (const document& each : documents) {
    text += each.label + '\t';
    for (const std::string& word : each.words) text += word + ' ';
    text += '\n';
  }
  return examples::sha256(text);
}

void require_enough(std::size_t documents, const class_sizes& sizes) {
  const std::string count = std::to_string(documents);
  if (documents < 10) {
    throw std::runtime_error{"the data has " + count +
                             " examples. It takes 10 to set a tenth aside for the test."};
  }
  if (sizes.size() == 1) {
    throw std::runtime_error{"every example has the label " + sizes.begin()->first +
                             ". It takes two classes; check --label-column."};
  }
  if (2 * sizes.size() > documents) {
    throw std::runtime_error{"the data has " + std::to_string(sizes.size()) + " labels for " +
                             count + " examples, too many to be classes. Check --label-column."};
  }
}

std::string summarise(const corpus& made, const class_sizes& sizes, std::size_t shortened) {
  std::ostringstream text;
  text << sizes.size() << " classes:";
  const char* gap = " ";
  for (const auto& [name, size] : sizes) {
    text << std::exchange(gap, ", ") << name << " (" << size << ')';
  }
  text << '\n'
       << made.training.size() << " examples for training, " << made.validation.size()
       << " for validation, " << made.test.size() << " for the test; " << made.known.words().size()
       << " words";
  if (shortened > 0) text << "; " << shortened << " texts cut to --max-words";
  return text.str();
}

}  // namespace

void vocabulary::add(const std::string& word) {
  if (numbers_.try_emplace(word, std::ssize(words_) + 1).second) words_.push_back(word);
}

std::vector<std::int64_t> vocabulary::encode(const std::vector<std::string>& text) const {
  std::vector<std::int64_t> encoded(text.size());
  std::ranges::transform(text, encoded.begin(), [&](const std::string& word) {
    const auto found = numbers_.find(word);
    return found == numbers_.end() ? 0 : found->second;
  });
  return encoded;
}

corpus make_corpus(std::vector<document> documents, std::uint32_t seed, std::size_t max_words) {
  corpus made;
  made.checksum = checksum(documents);
  class_sizes sizes;
  std::size_t shortened = 0;
  for (document& each : documents) {
    ++sizes[each.label];
    if (each.words.size() > max_words) {
      each.words.resize(max_words);
      ++shortened;
    }
  }
  require_enough(documents.size(), sizes);
  for (const auto& [name, size] : sizes) made.classes.push_back(name);

  std::mt19937 random{seed};
  const std::vector<std::size_t> shuffled = examples::random_order(documents.size(), random);
  const std::span order{shuffled};
  const std::size_t tenth = order.size() / 10;
  for (const std::size_t i : order.subspan(2 * tenth)) {
    for (const std::string& word : documents[i].words) made.known.add(word);
  }
  const auto encode = [&](std::span<const std::size_t> indices) {
    std::vector<example> part;
    for (const std::size_t i : indices) {
      const auto label = std::ranges::lower_bound(made.classes, documents[i].label);
      part.push_back({made.known.encode(documents[i].words), label - made.classes.begin()});
    }
    return part;
  };
  made.test = encode(order.first(tenth));
  made.validation = encode(order.subspan(tenth, tenth));
  made.training = encode(order.subspan(2 * tenth));
  made.summary = summarise(made, sizes, shortened);
  return made;
}

std::string preview(const corpus& data) {
  std::string text;
  for (const example& each : std::span{data.training}.first(5)) {
    text += "  " + data.classes[static_cast<std::size_t>(each.label)] + ":";
    for (const std::int64_t number : each.words) {
      text += " " + data.known.words()[static_cast<std::size_t>(number - 1)];
    }
    text += '\n';
  }
  return text + "checksum " + data.checksum + '\n';
}

std::vector<batch> make_batches(const std::vector<example>& part, std::size_t size,
                                std::mt19937 random) {
  batch shuffled;
  for (const std::size_t i : examples::random_order(part.size(), random))
    shuffled.push_back(&part[i]);
  const auto slice = [&](std::size_t start, std::size_t count) {
    return std::span{shuffled}.subspan(start, std::min(count, shuffled.size() - start));
  };

  // A batch is padded to its longest text, so sorting a few batches at a time saves much work.
  const std::size_t pool = 20 * size;
  for (std::size_t start = 0; start < shuffled.size(); start += pool) {
    std::multimap<std::size_t, const example*> by_length;  // keeps ties in their random order
    for (const example* each : slice(start, pool)) by_length.emplace(each->words.size(), each);
    std::size_t next = start;
    for (const auto& [length, each] : by_length) shuffled[next++] = each;
  }
  std::vector<batch> batches;
  for (const std::size_t i : examples::random_order((part.size() + size - 1) / size, random)) {
    const auto members = slice(i * size, size);
    batches.emplace_back(members.begin(), members.end());
  }
  return batches;
}

}  // namespace text_cnn
