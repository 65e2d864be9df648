#include "common/images/batches.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <optional>
#include <reins/cpu.hpp>
#include <vector>

#include "common/shuffle.hpp"

namespace examples::images {
namespace {

// Each batch already uses the whole pool, so prefetching only has to cover slow images.
constexpr std::size_t batches_ahead = 3;

using pool = reins::thread_pool<>;

/// Null for serial loading.
std::unique_ptr<pool> pool_for(loading how, int threads) {
  if (how == loading::serial) return nullptr;
  return threads > 0 ? std::make_unique<pool>(threads) : std::make_unique<pool>();
}

template <class Body>
void for_each_index(pool* workers, std::size_t count, const Body& body) {
  if (workers != nullptr) return workers->parallel_for(std::size_t{0}, count, body);
  for (std::size_t i = 0; i < count; ++i) body(i);
}

}  // namespace

class batches::state {
 public:
  state(loader& images, const batch_plan& plan, loading how)
      : images_{images},
        plan_{plan},
        count_{
            static_cast<std::size_t>(std::max<std::int64_t>(plan.end_step - plan.first_step, 0))},
        workers_{pool_for(how, plan.threads)} {
    if (how != loading::ahead) return;
    ahead_.emplace(*workers_, count_, batches_ahead,
                   [this](std::size_t index) { return fill(index); });
  }

  std::span<float> next() {
    if (taken_ == count_) return {};
    if (!current_.empty()) {
      const std::scoped_lock lock{mutex_};
      spare_.push_back(std::move(current_));
    }
    const std::size_t index = taken_++;
    current_ = ahead_ ? *ahead_->next() : fill(index);
    return floats_of(current_);
  }

 private:
  /// Batches are aligned like LibTorch's tensors, because BLAS may round differently at another
  /// alignment.
  struct alignas(64) cache_line {
    float values[16];
  };
  using storage = std::vector<cache_line>;
  using order = std::vector<std::size_t>;

  [[nodiscard]] std::size_t batch_values() const { return plan_.batch * images_.wanted().values(); }

  [[nodiscard]] std::span<float> floats_of(storage& batch) const {
    return {reinterpret_cast<float*>(batch.data()), batch_values()};
  }

  storage take_storage() {
    const std::scoped_lock lock{mutex_};
    if (spare_.empty()) return storage(batch_values() * sizeof(float) / sizeof(cache_line) + 1);
    storage reused = std::move(spare_.back());
    spare_.pop_back();
    return reused;
  }

  /// Caches one epoch's order. A batch of an earlier epoch keeps its own reference, or recomputes
  /// it.
  std::shared_ptr<const order> order_of(std::int64_t epoch) {
    const std::scoped_lock lock{mutex_};
    if (!order_ || epoch != order_epoch_) {
      order_.reset();
      auto random = epoch_random(plan_.seed, epoch);
      order_ = std::make_shared<const order>(random_order(images_.size(), random));
      order_epoch_ = epoch;
    }
    return order_;
  }

  storage fill(std::size_t index) {
    const std::size_t step = static_cast<std::size_t>(plan_.first_step) + index;
    const std::size_t steps_per_epoch = images_.size() / plan_.batch;
    const auto epoch = static_cast<std::int64_t>(step / steps_per_epoch);
    const std::shared_ptr<const order> shuffled = order_of(epoch);
    storage batch = take_storage();
    float* const floats = floats_of(batch).data();
    for_each_index(workers_.get(), plan_.batch, [&](std::size_t i) {
      const std::size_t place = step % steps_per_epoch * plan_.batch + i;
      float* const out = floats + i * images_.wanted().values();
      if (!images_.load((*shuffled)[place], out)) load_substitute(*shuffled, epoch, place, out);
    });
    return batch;
  }

  void load_substitute(const order& shuffled, std::int64_t epoch, std::size_t place, float* out) {
    std::seed_seq words{plan_.seed, static_cast<std::uint32_t>(epoch),
                        static_cast<std::uint32_t>(place)};
    const std::size_t start = std::mt19937{words}();
    for (std::size_t tried = 0; tried < shuffled.size(); ++tried) {
      if (images_.load(shuffled[(start + tried) % shuffled.size()], out)) return;
    }
    images_.require_a_good_image();
  }

  loader& images_;
  batch_plan plan_;
  std::size_t count_;
  std::size_t taken_ = 0;
  storage current_;

  std::mutex mutex_;
  std::vector<storage> spare_;
  std::shared_ptr<const order> order_;
  std::int64_t order_epoch_ = 0;

  // Declared last, so that running tasks finish before the members that they use are destroyed.
  std::unique_ptr<pool> workers_;
  std::optional<reins::prefetcher<pool, std::function<storage(std::size_t)>>> ahead_;
};

batches::batches(loader& images, const batch_plan& plan, loading how)
    : state_{std::make_unique<state>(images, plan, how)} {}

batches::~batches() = default;

std::span<float> batches::next() { return state_->next(); }

void check_images(loader& images, loading how) {
  for_each_index(pool_for(how, 0).get(), images.size(), [&](std::size_t index) {
    thread_local std::vector<float> unused;
    unused.resize(images.wanted().values());
    static_cast<void>(images.load(index, unused.data()));
  });
}

}  // namespace examples::images
