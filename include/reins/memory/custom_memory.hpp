// The contract for a back end of your own. It is a movable value with these members, which the
// arena calls under its lock:
//
//   std::string name() const;                  Completes "out of memory on ...".
//   std::uint64_t total() const;               The bytes that a fraction is of.
//   void* take(std::size_t bytes);             A chunk that the host may use, aligned to 64 bytes,
//                                              or null if there is no more.
//   void give_back(void* chunk, std::size_t bytes);
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "../detail/arena/backend.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

template <class Backend>
class custom_source final : public memory_source {
 public:
  explicit custom_source(Backend backend) : backend_(std::move(backend)) {}

  [[nodiscard]] std::string name() const override { return backend_.name(); }

  [[nodiscard]] memory_space space() const override {
    // So that no size under the limit overflows when it is rounded.
    constexpr std::uint64_t most = std::uint64_t{1} << 62U;
    const std::uint64_t told = backend_.total();
    const std::uint64_t total = told < most ? told : most;
    return {total, total > taken_ ? total - taken_ : 0};
  }

  [[nodiscard]] const char* why_no_range() const override { return "the back end maps nothing"; }

  [[nodiscard]] std::unique_ptr<address_range> reserve(std::size_t, std::size_t, bool) override {
    return nullptr;
  }

  [[nodiscard]] void* take(std::size_t bytes) override {
    void* const chunk = backend_.take(bytes);
    if (chunk != nullptr) taken_ += bytes;
    return chunk;
  }

  void give_back(void* chunk, std::size_t bytes) override {
    backend_.give_back(chunk, bytes);
    taken_ -= bytes;
  }

 private:
  Backend backend_;
  std::uint64_t taken_ = 0;
};

template <class Backend>
struct backend_traits<
    Backend, std::void_t<decltype(std::string(std::declval<const Backend&>().name())),
                         decltype(std::declval<const Backend&>().total()),
                         decltype(std::declval<Backend&>().give_back(
                             std::declval<Backend&>().take(std::size_t{}), std::size_t{}))>> {
  static constexpr first_user user = first_user::host;
  static constexpr bool stream_ordered = false;
  static constexpr std::size_t quantum = 64;

  static std::unique_ptr<memory_source> open(Backend backend) {
    return std::make_unique<custom_source<Backend>>(std::move(backend));
  }
};

template <class Backend, class = void>
inline constexpr bool is_backend = false;

template <class Backend>
inline constexpr bool is_backend<Backend, std::void_t<decltype(backend_traits<Backend>::quantum)>> =
    true;

}  // namespace detail
REINS_NAMESPACE_END
