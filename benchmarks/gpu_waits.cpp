// Measures ways to wait for a GPU, on whichever driver the loader finds, and prints one JSON
// object.
//
//   bench_gpu_waits default|blocking WORK_MICROSECONDS REPEATS LONG_WAITS_BEFORE_EACH
//   bench_gpu_waits list|index|least-busy
#include <reins/reins.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "support/real_api.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using support::cu;
using support::must;
using figures = std::map<std::string, double>;

template <class Query, class Handle>
void spin_on(Query query, Handle handle) {
  CUresult code = CUDA_ERROR_NOT_READY;
  while (code == CUDA_ERROR_NOT_READY) code = query(handle);
  must(code);
}

void require_in_time(bool done) {
  if (!done) throw std::runtime_error("the work outlasted a minute");
}

struct way {
  std::string name;
  void (*stream)(CUstream);
  void (*event)(CUevent);
};

template <class Wait>
way without_deadline(const std::string& name) {
  return {name, [](CUstream stream) { reins::wait_for_stream(stream, Wait{}); },
          [](CUevent event) { reins::wait_for_event(event, Wait{}); }};
}

template <class Wait>
way with_deadline(const std::string& name) {
  return {name + "+deadline",
          [](CUstream stream) { require_in_time(reins::wait_for_stream(stream, 60s, Wait{})); },
          [](CUevent event) { require_in_time(reins::wait_for_event(event, 60s, Wait{})); }};
}

std::vector<way> ways_to_wait(bool blocking) {
  std::vector<way> ways{
      {"query", [](CUstream stream) { spin_on(cu().cuStreamQuery, stream); },
       [](CUevent event) { spin_on(cu().cuEventQuery, event); }},
      {"synchronize", [](CUstream stream) { must(cu().cuStreamSynchronize(stream)); },
       [](CUevent event) { must(cu().cuEventSynchronize(event)); }},
      without_deadline<reins::adaptive_wait>("adaptive")};
  if (blocking) return ways;
  ways.push_back(with_deadline<reins::adaptive_wait>("adaptive"));
  ways.push_back(without_deadline<reins::sleep_wait>("sleep"));
  ways.push_back(with_deadline<reins::sleep_wait>("sleep"));
  ways.push_back(without_deadline<reins::spin_wait>("spin"));
  ways.push_back(with_deadline<reins::spin_wait>("spin"));
  return ways;
}

/// One way to wait, for one kind of handle, and its samples.
struct trial {
  way how;
  bool on_event;
  std::vector<double> microseconds{};
  double cpu_microseconds = 0;
};

/// A stream and an event in the current context, which last as long as that.
class workplace {
 public:
  explicit workplace(bool blocking) {
    must(cu().cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    const unsigned flags = blocking ? CU_EVENT_BLOCKING_SYNC : CU_EVENT_DEFAULT;
    must(cu().cuEventCreate(&event_, flags | CU_EVENT_DISABLE_TIMING));
  }

  void enqueue(const trial& each, std::chrono::microseconds work) const {
    kernel_.enqueue(stream_, work);
    if (each.on_event) must(cu().cuEventRecord(event_, stream_));
  }

  void wait(const trial& each) const {
    each.on_event ? each.how.event(event_) : each.how.stream(stream_);
  }

  /// The wall clock starts after the launch, whose cost would bring every ratio nearer to 1. The
  /// CPU clock is read before it, since that is a system call. It counts the driver's threads too.
  void sample(trial& each, std::chrono::microseconds work) const {
    const std::clock_t cpu_start = std::clock();
    enqueue(each, work);
    const steady_clock::time_point start = steady_clock::now();
    wait(each);
    const std::chrono::duration<double, std::micro> took = steady_clock::now() - start;
    each.cpu_microseconds += 1e6 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
    each.microseconds.push_back(took.count());
  }

 private:
  support::work_kernel kernel_;
  CUstream stream_ = nullptr;
  CUevent event_ = nullptr;
};

/// The ways take turns, in a new order each time.
figures measure_waits(bool blocking, std::chrono::microseconds work, int repeats, int long_waits) {
  if (repeats < 1) throw std::invalid_argument("REPEATS must be at least 1");
  CUdevice device = 0;
  must(cu().cuInit(0));
  must(cu().cuDeviceGet(&device, 0));
  if (blocking) must(cu().cuDevicePrimaryCtxSetFlags(device, CU_CTX_SCHED_BLOCKING_SYNC));
  const reins::gpu_context context{reins::cuda_index{0}};
  const workplace place(blocking);

  std::vector<trial> trials;
  for (const way& how : ways_to_wait(blocking)) {
    for (const bool on_event : {false, true}) trials.push_back({how, on_event});
  }
  const auto unmeasured = [&](const trial& each, int count) {
    for (int i = 0; i < count; ++i) {
      place.enqueue(each, 1ms);
      place.wait(each);
    }
  };
  for (const trial& each : trials) unmeasured(each, 1);

  std::mt19937 order(std::random_device{}());
  for (int i = 0; i < repeats; ++i) {
    std::shuffle(trials.begin(), trials.end(), order);
    for (trial& each : trials) {
      unmeasured(each, long_waits);
      place.sample(each, work);
    }
  }

  figures result;
  for (trial& each : trials) {
    std::vector<double>& times = each.microseconds;
    std::sort(times.begin(), times.end());
    const std::string key = each.how.name + (each.on_event ? " event " : " stream ");
    result[key + "microseconds"] = times[times.size() / 2];
    result[key + "cores"] =
        each.cpu_microseconds / std::accumulate(times.begin(), times.end(), 0.0);
  }
  return result;
}

/// The first call in a process, which loads and starts NVML.
figures measure_setup(const std::string& what) {
  const steady_clock::time_point start = steady_clock::now();
  if (what == "list") {
    const reins::gpu_list list = reins::list_gpus();
    if (!list.complete) throw std::runtime_error(list.problem);
  } else if (what == "index") {
    const reins::limits limits{reins::visible_gpus{0}};
  } else if (what == "least-busy") {
    const reins::limits limits{reins::visible_gpus::least_busy()};
  } else {
    throw std::invalid_argument("there is no measure " + what);
  }
  const std::chrono::duration<double, std::milli> took = steady_clock::now() - start;
  return {{"milliseconds", took.count()}};
}

figures measure(const std::vector<std::string>& words) {
  if (words.size() == 1) return measure_setup(words[0]);
  if (words.size() != 4 || (words[0] != "default" && words[0] != "blocking")) {
    throw std::invalid_argument("this is run by ./dev bench gpu_waits, and by ./dev gpu");
  }
  return measure_waits(words[0] == "blocking", std::chrono::microseconds(std::stol(words[1])),
                       std::stoi(words[2]), std::stoi(words[3]));
}

}  // namespace

int main(int argc, char** argv) {
  ::unsetenv("CUDA_LAUNCH_BLOCKING");  // It would leave nothing to wait for.
  try {
    const char* separator = "{";
    for (const auto& [key, value] : measure({argv + 1, argv + argc})) {
      std::printf("%s\"%s\":%.6g", std::exchange(separator, ","), key.c_str(), value);
    }
    std::puts("}");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_gpu_waits: %s\n", error.what());
    return 1;
  }
}
