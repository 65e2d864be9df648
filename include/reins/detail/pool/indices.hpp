// A loop's bounds, checked against the index type of its body and split into blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../core/count.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <class Result, class Class, class First, class... Rest>
First first_parameter(Result (Class::*)(First, Rest...) const);
template <class Result, class Class, class First, class... Rest>
First first_parameter(Result (Class::*)(First, Rest...));
template <class Result, class First, class... Rest>
First first_parameter(Result (*)(First, Rest...));

template <class Body>
auto declared_index(int) -> decltype(first_parameter(&Body::operator()));
template <class Body>
auto declared_index(long) -> decltype(first_parameter(std::declval<Body>()));
template <class Body>
std::size_t declared_index(...);

/// The integer type of `Body`'s first parameter, or std::size_t if there is none, as in a generic
/// lambda.
template <class Body,
          class Declared = std::decay_t<decltype(declared_index<std::decay_t<Body>>(0))>>
using index_of = std::conditional_t<is_integer<Declared>, Declared, std::size_t>;

/// Whether `Body` takes a first and a last index instead of one index.
template <class Body, class Index = index_of<Body>>
inline constexpr bool takes_range = !std::is_invocable_v<Body&, Index>;

/// The indices in [begin, end), in blocks of equal size. The last block may be shorter.
template <class Index>
class index_blocks {
 public:
  template <class Begin, class End>
  index_blocks(Begin begin, End end)
      : begin_(checked_cast<Index>(begin, "for this body's index type, a loop's start")),
        end_(checked_cast<Index>(end, "for this body's index type, a loop's end")),
        count_(items()) {}

  [[nodiscard]] std::uint64_t items() const {
    return begin_ < end_ ? as_unsigned(end_) - as_unsigned(begin_) : 0;
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }

  void set_size(std::uint64_t size) {
    size_ = size;
    count_ = items() == 0 ? 0 : (items() - 1) / size + 1;
  }

  /// The first index of `block`. start(count()) is the end of the range.
  [[nodiscard]] Index start(std::uint64_t block) const {
    return block == count_ ? end_ : static_cast<Index>(as_unsigned(begin_) + block * size_);
  }

 private:
  static std::uint64_t as_unsigned(Index index) { return static_cast<std::uint64_t>(index); }

  Index begin_;
  Index end_;
  std::uint64_t count_;
  std::uint64_t size_ = 1;
};

}  // namespace detail
REINS_NAMESPACE_END
