#include "stand_in/driver/timeline.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "stand_in/common/process.hpp"

namespace stand_in {

instant now() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<instant>(time.count());
}

void timeline::enqueue(const std::shared_ptr<stream>& queue, work start, std::vector<mark> after) {
  if (std::find(busy_.begin(), busy_.end(), queue) == busy_.end()) busy_.push_back(queue);
  queue->pending.push_back({std::move(start), now(), std::move(after), {}, {}});
  next_due_ = 0;
}

stream* timeline::soonest() {
  const auto idle = [](const auto& queue) { return queue->pending.empty(); };
  busy_.erase(std::remove_if(busy_.begin(), busy_.end(), idle), busy_.end());
  stream* first = nullptr;
  for (const auto& queue : busy_) {
    operation& head = queue->pending.front();
    if (!head.due) {
      if (!std::all_of(head.after.begin(), head.after.end(), std::mem_fn(&mark::reached))) continue;
      const instant start = std::max(head.enqueued, last_completion_);
      outcome result = head.start({head.enqueued, start});
      head.due = start + result.duration;
      head.effect = std::move(result.effect);
    }
    if (first == nullptr || head.due < first->pending.front().due) first = queue.get();
  }
  return first;
}

void timeline::catch_up() {
  if (busy_.empty()) return;
  const instant present = now();
  if (present < next_due_) return;
  while (stream* const queue = soonest()) {
    next_due_ = *queue->pending.front().due;
    if (present < next_due_) return;
    last_completion_ = next_due_;
    const auto effect = std::move(queue->pending.front().effect);
    queue->pending.pop_front();
    ++queue->completed;
    try {
      if (effect) effect();
    } catch (const refusal& error) {
      queue->owner->fault = static_cast<CUresult>(error.code);
      abandon(*queue->owner);
    }
  }
}

void timeline::abandon(const context& owner) {
  for (const auto& queue : owner.streams) {
    queue->completed += queue->pending.size();
    queue->pending.clear();
  }
  next_due_ = 0;
}

}  // namespace stand_in
