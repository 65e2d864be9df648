// The frameworks, their names as people spell them, and their releases.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "../core/error.hpp"
#include "../detail/core/text.hpp"
#include "../detail/core/version.hpp"
#include "../detail/tables/frameworks.hpp"
#include "../detail/tables/pytorch.hpp"
#include "../detail/tables/table.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

enum class framework_id { pytorch, libtorch, tensorflow, paddle, jax, onnxruntime };

struct framework {
  framework_id id;
  const char* name;
  const char* title;
  const char* spellings;  ///< In lower case, with only letters.
  const char* releases;

  [[nodiscard]] bool is_torch() const {
    return id == framework_id::pytorch || id == framework_id::libtorch;
  }
};

inline constexpr framework frameworks[] = {
    {framework_id::pytorch, "pytorch", "PyTorch", "pytorch torch pytorchgpu pytorchcuda",
     tables::pytorch},
    {framework_id::libtorch, "libtorch", "LibTorch", "libtorch", tables::pytorch},
    {framework_id::tensorflow, "tensorflow", "TensorFlow",
     "tensorflow tf tensorflowgpu tensorflowcpu tfgpu", tables::tensorflow},
    {framework_id::paddle, "paddle", "Paddle", "paddle paddlepaddle paddlepaddlegpu paddlegpu",
     tables::paddle},
    {framework_id::jax, "jax", "JAX", "jax jaxlib", tables::jax},
    {framework_id::onnxruntime, "onnxruntime", "ONNX Runtime",
     "onnxruntime onnxruntimegpu ort onnx", tables::onnxruntime}};

/// One build of one release. The oldest release is first, and within one the oldest CUDA.
struct release_row {
  template <class Row>
  explicit release_row(const Row& row)
      : name(row.text(0)),
        number(row[0]),
        cuda(row[1]),
        cudnn(row[2]),
        architectures(row.text(3)),
        oldest(row[4]),
        least_python(row[5]),
        last_python(row.text(5).substr(row.text(5).find(':') + 1)),
        channel(row.text(6)),
        trust(row.text(7)) {}

  std::string_view name;  ///< "3.0.0b2"
  version number;
  version cuda;
  version cudnn;
  std::string_view architectures;  ///< "75,80,ptx80"
  version oldest;                  ///< The least compute capability that its makers name.
  version least_python;
  version last_python;
  std::string_view channel;  ///< Where it is installed from. Each table names its own.
  /// "weak" rests on third parties' reports, and "derived" has a neighbour's architectures.
  std::string_view trust;
};

/// Without an extra such as "[and-cuda]".
inline std::string letters_of(std::string_view name) {
  std::string letters;
  for (const char c : lower(name.substr(0, name.find('[')))) {
    if (c >= 'a' && c <= 'z') letters += c;
  }
  return letters;
}

/// Null for any other program.
inline const framework* find_framework(std::string_view name) {
  const std::string letters = letters_of(name);
  for (const framework& each : frameworks) {
    for (const std::string_view spelling : split(each.spellings, " ")) {
      if (spelling == letters) return &each;
    }
  }
  return nullptr;
}

/// How many letters must be added, dropped or changed.
inline std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> costs(other.size() + 1);
  for (std::size_t j = 0; j < costs.size(); ++j) costs[j] = j;
  for (const char letter : one) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j < costs.size(); ++j) {
      const std::size_t changed = diagonal + (letter == other[j - 1] ? 0 : 1);
      const std::size_t shifted = (costs[j] < costs[j - 1] ? costs[j] : costs[j - 1]) + 1;
      diagonal = costs[j];
      costs[j] = changed < shifted ? changed : shifted;
    }
  }
  return costs.back();
}

/// Throws invalid_request, with the nearest name, if there is none.
inline const framework& require_framework(std::string_view name) {
  if (const framework* const found = find_framework(name)) return *found;
  const std::string letters = letters_of(name);
  const framework* nearest = frameworks;
  std::size_t least = ~std::size_t{0};
  std::string all;
  for (const framework& each : frameworks) {
    all.append(all.empty() ? "" : ", ").append(each.name);
    for (const std::string_view spelling : split(each.spellings, " ")) {
      // In thousandths of the longer, or every unknown name would be nearest to "tf".
      const std::size_t longer =
          letters.size() > spelling.size() ? letters.size() : spelling.size();
      const std::size_t distance = edit_distance(letters, spelling) * 1000 / longer;
      if (distance >= least) continue;
      nearest = &each;
      least = distance;
    }
  }
  throw invalid_request(quote(name) + " is not a framework that reins knows. The nearest is " +
                        nearest->name + ", of " + all);
}

}  // namespace detail

/// "pytorch" for "Torch", "paddle" for "paddlepaddle-gpu". Throws invalid_request, with the nearest
/// name, for one that is unknown.
[[nodiscard]] inline std::string framework_name(std::string_view spelling) {
  return detail::require_framework(spelling).name;
}

REINS_NAMESPACE_END
