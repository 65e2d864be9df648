#include "common/images/loader.hpp"

#include <stdexcept>
#include <utility>

#include "common/images/transform.hpp"

namespace examples::images {

loader::loader(std::unique_ptr<source> from, const request& asked, std::uint64_t cache_bytes)
    : source_{std::move(from)},
      request_{asked},
      transforms_{source_->own_shape() != asked.wanted || source_->planes(0).empty()},
      cache_{size(), asked.wanted.values(), transforms_ ? cache_bytes : 0},
      bad_(size()) {}

bool loader::load(std::size_t index, float* out) {
  if (const auto ready = transforms_ ? cache_.find(index) : source_->planes(index);
      !ready.empty()) {
    normalise(ready, out);
    return true;
  }
  if (bad_[index]) return false;

  thread_local workspace space;
  bool good = true;
  try {
    const raster image = source_->read(index, request_, space);
    cache_.store(index, [&](std::uint8_t* bytes) { transform(image, wanted(), out, bytes); });
  } catch (const bad_image& fault) {
    skip(index, fault);
    good = false;
  }
  space.encoded.release_if_large();
  space.pixels.release_if_large();
  return good;
}

void loader::require_a_good_image() {
  std::vector<float> unused(wanted().values());
  for (std::size_t index = 0; index < size(); ++index) {
    if (load(index, unused.data())) return;
  }
  const std::scoped_lock lock{mutex_};
  throw std::runtime_error{"no image can be used, of " + std::to_string(size()) +
                           ". The first: " + first_fault_ + '.'};
}

std::vector<std::string> loader::take_faults() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(faults_, {});
}

void loader::skip(std::size_t index, const bad_image& fault) {
  const std::scoped_lock lock{mutex_};
  if (bad_[index].exchange(true)) return;
  faults_.push_back(source_->name(index) + ' ' + fault.what());
  if (skipped_++ == 0) first_fault_ = faults_.back();
}

}  // namespace examples::images
