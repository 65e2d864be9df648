// Work on OpenCV's parallel_for_, through its own headers.

#include <opencv2/core/utility.hpp>

#include "busy.hpp"

#pragma GCC visibility push(default)
extern "C" {

void pool_work() {
  cv::parallel_for_(cv::Range(0, 64), [](const cv::Range& range) {
    for (int item = range.start; item < range.end; ++item) support::stay_busy();
  });
}

int pool_threads() { return cv::getNumThreads(); }
}
#pragma GCC visibility pop
