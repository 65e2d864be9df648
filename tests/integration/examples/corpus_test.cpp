#include "text_cnn/corpus.hpp"

#include <set>

#include "common/shuffle.hpp"
#include "scratch.hpp"
#include "support/catch.hpp"

namespace {

using text_cnn::make_corpus;

/// Each document has a word of its own, repeated to a length of its own.
std::vector<text_cnn::document> documents(std::size_t count, std::size_t classes = 2) {
  std::vector<text_cnn::document> made;
  made.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    made.push_back({std::to_string(i % classes), std::vector(i + 1, std::to_string(i))});
  }
  return made;
}

std::set<std::size_t> lengths(const std::vector<text_cnn::example>& part) {
  std::set<std::size_t> found;
  for (const auto& each : part) found.insert(each.words.size());
  return found;
}

}  // namespace

TEST_CASE("training, validation and test share no example and no vocabulary") {
  const auto made = make_corpus(documents(100), 1, 1000);
  CHECK(made.test.size() == 10);
  CHECK(made.validation.size() == 10);
  CHECK(made.known.words().size() == 80);
  auto all = lengths(made.training);
  for (const auto& part : {made.validation, made.test}) {
    all.merge(lengths(part));
    for (const auto& each : part) CHECK(each.words.front() == 0);
  }
  CHECK(all.size() == 100);
  for (const auto& each : made.training) {
    CHECK(made.classes.at(static_cast<std::size_t>(each.label)) ==
          std::to_string((each.words.size() - 1) % 2));
  }
}

TEST_CASE("the seed chooses the split") {
  const auto test_part = [](std::uint32_t seed) {
    return lengths(make_corpus(documents(100), seed, 1000).test);
  };
  CHECK(test_part(1) == test_part(1));
  CHECK(test_part(1) != test_part(2));
}

TEST_CASE("an epoch's batches hold every example once") {
  const auto made = make_corpus(documents(100), 1, 1000);
  const auto batches = make_batches(made.training, 3, examples::epoch_random(1, 0));
  std::multiset<const text_cnn::example*> seen;
  for (const auto& batch : batches) seen.insert(batch.begin(), batch.end());
  CHECK(batches.size() == 27);
  for (const auto& each : made.training) CHECK(seen.count(&each) == 1);
}

TEST_CASE("data that cannot be learnt from is refused") {
  const auto fault = [](std::size_t count, std::size_t classes) {
    return error_of([&] { return make_corpus(documents(count, classes), 1, 1000); });
  };
  CHECK(mentions(fault(9, 2), "has 9 examples"));
  CHECK(mentions(fault(20, 1), "every example has the label 0"));
  CHECK(mentions(fault(20, 20), "20 labels for 20 examples"));
}
