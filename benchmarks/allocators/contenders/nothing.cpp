// Does no work, to show what the replay loop itself costs.
#include "../contender.hpp"

namespace {

class nothing final : public bench::contender {
 public:
  void* allocate(std::size_t, CUstream_st*) override { return this; }
  void deallocate(void*, std::size_t, CUstream_st*, bool) override {}
};

}  // namespace

std::unique_ptr<bench::contender> bench::make_contender(const terms&) {
  return std::make_unique<nothing>();
}
