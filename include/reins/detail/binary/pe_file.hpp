// Finds a section of a Windows program or DLL.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../core/text.hpp"
#include "bytes.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

/// The numeric offsets below are those of the IMAGE_ structs in <winnt.h>.
template <class Bytes>
class pe_file {
 public:
  explicit pe_file(const Bytes& bytes) : size_(bytes.size()) {
    const std::string stub = bytes.read(0, 64);
    const std::uint64_t start = number_at(stub, 60, 4);
    const std::string header = bytes.read(start, 24);
    valid_ = starts_with(stub, "MZ") && starts_with(header, {"PE\0\0", 4});
    if (!valid_) return;
    table_ =
        bytes.read(start + 24 + number_at(header, 20, 2), number_at(header, 6, 2) * entry_size);
  }

  explicit operator bool() const { return valid_; }

  /// The range of a section, or an empty one if it is absent. The linker cuts section names to
  /// eight characters.
  [[nodiscard]] file_range section(std::string_view name) const {
    for (std::size_t at = 0; at + entry_size <= table_.size(); at += entry_size) {
      if (text_at(std::string_view(table_).substr(at, 8), 0) != name.substr(0, 8)) continue;
      const file_range found{number_at(table_, at + 20, 4), number_at(table_, at + 16, 4)};
      return found.offset + found.size <= size_ ? found : file_range{};
    }
    return {};
  }

 private:
  static constexpr std::size_t entry_size = 40;

  std::uint64_t size_;
  bool valid_ = false;
  std::string table_;
};

}  // namespace detail
REINS_NAMESPACE_END
