#include "text_cnn/model.hpp"
#include "wgan_gp/model.hpp"

// LibTorch has a CHECK of its own.
#undef CHECK
#include "support/catch.hpp"

TEST_CASE("the gradient penalty and its gradient have the known values for a linear critic") {
  // The gradient is the weight w = (3, 4) everywhere. So the penalty is (|w| - 1)^2 = 16, and its
  // derivative is 2 (|w| - 1) w / |w| = (4.8, 6.4).
  const torch::nn::Linear layer{2, 1};
  layer->weight.detach().copy_(torch::tensor({{3.0, 4.0}}));
  torch::nn::Sequential critic{layer};

  const torch::Tensor penalty =
      wgan_gp::gradient_penalty(critic, torch::randn({5, 2}), torch::randn({5, 2}));
  penalty.backward();
  CHECK(torch::allclose(penalty, torch::tensor(16.0)));
  CHECK(torch::allclose(layer->weight.grad(), torch::tensor({{4.8, 6.4}})));
}

TEST_CASE("the gradient penalty is taken evenly along the line from real to fake") {
  // From -1 to 3, a leaky unit has slope 0.2 for a quarter of the way and 1 for the rest. So the
  // mean penalty is 0.8^2 / 4 = 0.16, with a standard error here of 0.001.
  torch::manual_seed(1);
  torch::nn::Sequential critic{wgan_gp::leaky()};
  const torch::Tensor ones = torch::ones({80000, 1});
  CHECK(std::abs(wgan_gp::gradient_penalty(critic, -ones, 3 * ones).item<double>() - 0.16) < 0.005);
}

TEST_CASE("a text's score does not depend on the others in its batch") {
  text_cnn::classifier model{9, 3, 8, 16};
  model.eval();
  const text_cnn::example brief{{1}, 0};
  const text_cnn::example lengthy{std::vector<std::int64_t>(40, 2), 0};
  const auto scores = [&](const text_cnn::batch& texts) {
    return model.forward(to_tensors(texts, torch::kCPU).words);
  };
  const torch::Tensor together = scores({&brief, &lengthy});
  CHECK(torch::allclose(together[0], scores({&brief})[0], 1e-4, 1e-6));
  CHECK_FALSE(torch::allclose(together[0], together[1], 1e-4, 1e-6));
}
