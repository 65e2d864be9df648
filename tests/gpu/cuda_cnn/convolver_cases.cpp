// adapters/cudnn.hpp. Cases that start with "host: " rely on the double's invented algorithms.
#include <reins/adapters/cudnn.hpp>
// It comes first, to show that it compiles alone.
#include <algorithm>
#include <reins/memory/arena.hpp>
#include <reins/memory/cuda_memory.hpp>
#include <vector>

#include "cuda_cnn/device.hpp"
#include "gpu/contract/case.hpp"

using reins::cudnn::algorithm;
using reins::cudnn::convolver;
using reins::cudnn::pass;

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;
constexpr cuda_cnn::volume maps{64, 32, 32, 8};  // 2 MiB, for x and for y
constexpr std::size_t filter_size = std::size_t{8} * 3 * 3 * 8;

/// x, w and y take a little over 4 MiB of the limit.
template <class Growth = reins::on_demand>
struct bench {
  explicit bench(std::size_t mebibytes)
      : arena{reins::cuda_memory{0}, reins::memory_limit::bytes(mebibytes * mebibyte)} {}

  algorithm choose(convolver& with, pass which) { return with.choose(which, shape.get(), data); }

  void fill(reins::buffer<float>& array, float value) {
    gpu.copy(array.data(), std::vector<float>(array.size(), value).data(), array.size_bytes());
  }

  /// The largest number in the output, from inputs that are all 1 and an output that was all 2.
  float result(convolver& with, const algorithm& way, double alpha = 1, double beta = 0) {
    auto& output = way.pass == pass::forward ? y : way.pass == pass::backward_data ? x : w;
    for (auto* each : {&x, &w, &y}) fill(*each, each == &output ? 2 : 1);
    with.run(way, data, alpha, beta);
    std::vector<float> values(output.size());
    gpu.copy(values.data(), output.data(), output.size_bytes());
    return std::round(*std::max_element(values.begin(), values.end()));
  }

  cuda_cnn::device gpu;
  reins::arena<reins::cuda_memory, Growth> arena;
  cuda_cnn::convolution_shape shape{maps, maps};
  reins::buffer<float> x{arena, maps.size(), gpu.compute()};
  reins::buffer<float> y{arena, maps.size(), gpu.compute()};
  reins::buffer<float> w{arena, filter_size, gpu.compute()};
  reins::cudnn::operands data{x.data(), w.data(), y.data()};
};

template <class Growth>
void try_every_pass(std::size_t mebibytes) {
  bench<Growth> on{mebibytes};
  convolver all{on.gpu.cudnn(), on.arena};
  const std::size_t tensors = on.arena.stats().live;
  std::vector<algorithm> ways;
  std::size_t most = 0;
  for (const pass which : {pass::forward, pass::backward_data, pass::backward_filter}) {
    const std::size_t least = reins::cudnn::least_workspace(on.gpu.cudnn(), which, on.shape.get());
    contract::need(tensors + least + mebibyte <= mebibytes * mebibyte, "a leaner algorithm");
    ways.push_back(on.choose(all, which));
    most = std::max(most, ways.back().workspace);
    contract::note(std::to_string(mebibytes) + " MiB, " + ways.back().text());
  }
  REINS_EXPECT_EQUAL(all.workspace(), most);
  REINS_EXPECT_EQUAL(on.arena.stats().live, tensors + most);

  const auto allocations = on.arena.stats().allocations;
  REINS_EXPECT_EQUAL(on.result(all, ways[0]), 72.0F);
  REINS_EXPECT_EQUAL(on.result(all, ways[0], 0.5, 3), 42.0F);
  REINS_EXPECT_EQUAL(on.result(all, ways[1]), 72.0F);
  REINS_EXPECT_EQUAL(on.result(all, ways[2], 1.0 / 1024), 64.0F);
  REINS_EXPECT_EQUAL(on.arena.stats().allocations, allocations);
  REINS_EXPECT(on.arena.stats().peak_reserved <= mebibytes * mebibyte);

  cudnnMathType_t math{};
  cuda_cnn::check(cudnnGetConvolutionMathType(on.shape.get().operation, &math), "the math type");
  REINS_EXPECT_EQUAL(math, CUDNN_DEFAULT_MATH);
}

}  // namespace

REINS_CASE("with room, each pass runs in the largest workspace that was chosen") {
  try_every_pass<reins::on_demand>(1024);
  try_every_pass<reins::preallocate>(256);
}

REINS_CASE("under a tight limit, each pass gives the same result") {
  try_every_pass<reins::on_demand>(6);
  try_every_pass<reins::preallocate>(6);
}

REINS_CASE("a descriptor that forbids TF32 is never run with it") {
  bench<> on{256};
  cuda_cnn::check(cudnnSetConvolutionMathType(on.shape.get().operation, CUDNN_FMA_MATH), "FMA");
  convolver exact{on.gpu.cudnn(), on.arena};
  const algorithm way = on.choose(exact, pass::forward);
  REINS_EXPECT_EQUAL(way.math, CUDNN_FMA_MATH);
  REINS_EXPECT_EQUAL(on.result(exact, way), 72.0F);
}

REINS_CASE("the versions are the header's and the library's") {
  const reins::cudnn::versions found = reins::cudnn::find_versions();
  const auto number = [](const reins::cudnn::versions::release& of) {
    return static_cast<std::size_t>(of[0]) * (of[0] >= 9 ? 10000 : 1000) +
           static_cast<std::size_t>(of[1] * 100 + of[2]);
  };
  REINS_EXPECT_EQUAL(number(found.compiled), std::size_t{CUDNN_VERSION});
  REINS_EXPECT_EQUAL(number(found.loaded), cudnnGetVersion());
  contract::note(found.text());

  using reins::cudnn::versions;
  REINS_EXPECT(versions{{9, 1, 5}, {9, 2, 0}}.compatible());
  REINS_EXPECT(!versions{{8, 1, 0}, {9, 1, 0}}.compatible());
  REINS_EXPECT_EQUAL(versions({{9, 19, 0}, {9, 1, 0}}).text(),
                     "compiled against 9.19.0, loaded 9.1.0, which does not fit");
}

REINS_CASE("a refusal by the real cuDNN names the call and the status") {
  try {
    const cuda_cnn::convolution_shape empty{{0, 4, 4, 1}, {0, 4, 4, 4}};
  } catch (const reins::cudnn::error& error) {
    REINS_EXPECT(error.status() != CUDNN_STATUS_SUCCESS);
    const std::string start = "reins: cudnnSetTensor4dDescriptor failed: CUDNN_STATUS_BAD_PARAM";
    REINS_EXPECT_EQUAL(std::string{error.what()}.substr(0, start.size()), start);
    return;
  }
  contract::fail("it took a batch of no images", __FILE__, __LINE__);
}

REINS_CASE("host: the fastest algorithm that fits is chosen, not the largest") {
  struct row {
    std::size_t limit;
    int id;
    std::size_t wanted;
  };
  for (const auto [limit, id, wanted] : {row{32, 1, 0}, row{10, 1, 16}, row{8, 0, 16}}) {
    bench on{limit};
    convolver one{on.gpu.cudnn(), on.arena};
    const algorithm way = on.choose(one, pass::forward);
    REINS_EXPECT_EQUAL(way.id, id);
    REINS_EXPECT_EQUAL(way.wanted_workspace, wanted * mebibyte);
    REINS_EXPECT_EQUAL(one.workspace(), id == 1 ? 4 * mebibyte : 0);
    REINS_EXPECT(on.arena.stats().failures == 0);
  }
}

REINS_CASE("host: memory that the limit allows but the device lacks is done without") {
  bench on{32};
  using whole = reins::arena<reins::cuda_memory, reins::preallocate>;
  const std::size_t context = 256 * mebibyte;
  const whole others{reins::cuda_memory{0},
                     reins::memory_limit::bytes(on.gpu.total_memory() - context - 12 * mebibyte)};
  convolver one{on.gpu.cudnn(), on.arena};
  const algorithm way = on.choose(one, pass::forward);
  REINS_EXPECT_EQUAL(way.id, 1);
  REINS_EXPECT_EQUAL(way.wanted_workspace, 16 * mebibyte);
}

REINS_CASE("host: tuning caps the workspace, and can ask for the same bits") {
  bench on{32};
  convolver capped{on.gpu.cudnn(), on.arena, {mebibyte}};
  REINS_EXPECT_EQUAL(on.choose(capped, pass::backward_data).id, 0);

  convolver exact{on.gpu.cudnn(), on.arena, {4 * mebibyte, true}};
  REINS_EXPECT(on.choose(exact, pass::backward_data).deterministic);

  convolver both{on.gpu.cudnn(), on.arena, {mebibyte, true}};
  REINS_EXPECT(
      contract::throws<reins::invalid_request>([&] { on.choose(both, pass::backward_data); }));
  convolver none{on.gpu.cudnn(), on.arena, {0}};
  REINS_EXPECT(
      contract::throws<reins::invalid_request>([&] { on.choose(none, pass::backward_filter); }));
}

REINS_CASE("host: where nothing fits it throws, and earlier choices still run") {
  bench on{6};
  convolver one{on.gpu.cudnn(), on.arena};
  one.reserve(1024);
  const algorithm way = on.choose(one, pass::forward);
  const reins::buffer<char> rest{on.arena, 6 * mebibyte - on.arena.stats().live - 4096,
                                 on.gpu.compute()};
  REINS_EXPECT(
      contract::throws<reins::out_of_memory>([&] { on.choose(one, pass::backward_filter); }));
  REINS_EXPECT(contract::throws<reins::out_of_memory>([&] { one.reserve(mebibyte); }));
  REINS_EXPECT_EQUAL(one.workspace(), std::size_t{1024});
  REINS_EXPECT_EQUAL(on.result(one, way), 72.0F);
}

REINS_CASE("host: an algorithm is refused by a convolver that holds too little") {
  bench on{32};
  convolver chooser{on.gpu.cudnn(), on.arena};
  convolver other{on.gpu.cudnn(), on.arena};
  const algorithm way = on.choose(chooser, pass::forward);
  REINS_EXPECT(contract::throws<reins::invalid_request>([&] { other.run(way, on.data); }));
  other.reserve(way.workspace);
  REINS_EXPECT_EQUAL(on.result(other, way), 72.0F);
}
