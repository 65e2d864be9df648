// Random orders that depend on the seed alone, so that a resumed run can make them again.
#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace examples {

/// 0 to count - 1, shuffled. std::shuffle differs between standard libraries, which would change
/// the data split of a resumed checkpoint.
[[nodiscard]] inline std::vector<std::size_t> random_order(std::size_t count,
                                                           std::mt19937& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  for (std::size_t left = count; left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
  return order;
}

[[nodiscard]] inline std::mt19937 epoch_random(std::uint32_t seed, std::int64_t epoch) {
  std::seed_seq words{seed, static_cast<std::uint32_t>(epoch)};
  return std::mt19937{words};
}

}  // namespace examples
