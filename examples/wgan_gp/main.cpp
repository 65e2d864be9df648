// Trains a GAN without spinning on the CPU while it waits.

#include <chrono>
#include <iostream>
#include <optional>
#include <reins/reins.hpp>
#include <thread>
#include <vector>

#include "common/device.hpp"
#include "common/libtorch.hpp"
#include "common/memory.hpp"
#include "common/session.hpp"
#include "wgan_gp/data.hpp"
#include "wgan_gp/grid.hpp"
#include "wgan_gp/model.hpp"
#include "wgan_gp/options.hpp"

namespace wgan_gp {
namespace {

constexpr double penalty_weight = 10;
constexpr std::int64_t grid_columns = 16;
constexpr std::int64_t grid_rows = 8;

class gan {
 public:
  gan(const options& args, std::int64_t pixels, torch::Device device)
      : generator_{make_generator(pixels, args.width)},
        critic_{make_critic(pixels, args.width)},
        generator_adam_{adam_on(device, generator_, args)},
        critic_adam_{adam_on(device, critic_, args)},
        device_{device} {}

  /// Returns the critic's loss.
  double train_critic(const torch::Tensor& real) {
    const torch::Tensor fake = [&] {
      const torch::NoGradGuard no_grad;
      return generator_->forward(noise(real.size(0)));
    }();
    const torch::Tensor loss = critic_->forward(fake).mean() - critic_->forward(real).mean() +
                               penalty_weight * gradient_penalty(critic_, real, fake);
    critic_adam_.zero_grad();
    loss.backward({}, std::nullopt, false, critic_->parameters());
    critic_adam_.step();
    return loss.item<double>();
  }

  void train_generator(std::int64_t batch) {
    const torch::Tensor loss = -critic_->forward(generator_->forward(noise(batch))).mean();
    generator_adam_.zero_grad();
    loss.backward({}, std::nullopt, false, generator_->parameters());
    generator_adam_.step();
  }

  /// Generates an image of shape `like` from each row of `inputs`.
  images sample(const torch::Tensor& inputs, const examples::images::shape& like) {
    const torch::NoGradGuard no_grad;
    generator_->eval();
    const torch::Tensor planes =
        ((generator_->forward(inputs) + 1) * 127.5).round().to(torch::kCPU, torch::kByte);
    const torch::Tensor bytes =
        planes.view({inputs.size(0), like.channels, -1}).transpose(1, 2).contiguous();
    generator_->train();
    const auto* first = bytes.data_ptr<std::uint8_t>();
    return {inputs.size(0), like.height, like.width, {first, first + bytes.numel()}, like.channels};
  }

  [[nodiscard]] torch::Tensor noise(std::int64_t count) const {
    return torch::randn({count, noise_size}, device_);
  }

  [[nodiscard]] std::vector<torch::Tensor> parameters() const {
    std::vector<torch::Tensor> all = generator_->parameters();
    for (const torch::Tensor& each : critic_->parameters()) all.push_back(each);
    return all;
  }

  [[nodiscard]] nlohmann::json save() const {
    return {{"generator", examples::pack(*generator_, generator_adam_)},
            {"critic", examples::pack(*critic_, critic_adam_)}};
  }

  void restore(const nlohmann::json& state) {
    examples::unpack(state.at("generator"), *generator_, generator_adam_);
    examples::unpack(state.at("critic"), *critic_, critic_adam_);
  }

 private:
  static torch::optim::Adam adam_on(torch::Device device, nn::Sequential& network,
                                    const options& args) {
    network->to(device);
    return torch::optim::Adam{network->parameters(),
                              torch::optim::AdamOptions{args.learning_rate}.betas({0.5, 0.999})};
  }

  nn::Sequential generator_;
  nn::Sequential critic_;
  torch::optim::Adam generator_adam_;
  torch::optim::Adam critic_adam_;
  torch::Device device_;
};

/// Sleeps in place of waiting for a GPU. Without reins, OpenMP's workers spin during the sleep.
void simulate_wait(const options& args) {
  const auto wait = [&] { std::this_thread::sleep_for(std::chrono::milliseconds{args.pause_ms}); };
  if (args.idle) {
    reins::idle(wait);
  } else {
    wait();
  }
}

int train(const options& args, training_data& data, torch::Device device) {
  if (args.batch < 2 || args.batch > data.count()) {
    throw std::runtime_error{"--batch " + std::to_string(args.batch) +
                             " must be from 2, for batch norm, to the number of images, " +
                             std::to_string(data.count())};
  }
  const auto pixels = static_cast<std::int64_t>(data.shape().values());

  torch::manual_seed(args.seed);
  gan model{args, pixels, device};
  examples::print_places(model.parameters());
  const torch::Tensor grid_noise = model.noise(grid_columns * grid_rows);
  const auto write_samples = [&](const std::string& name) {
    write_grid(args.out / name, model.sample(grid_noise, data.shape()), grid_columns);
    return (args.out / name).string();
  };

  nlohmann::json settings = data.settings();
  settings.update({{"--width", args.width}, {"--critic-steps", args.critic_steps}});
  examples::session run{args,
                        {.data = data.checksum(),
                         .settings = settings,
                         .steps_per_epoch = data.count() / args.batch,
                         .threads = torch::get_num_threads(),
                         .save = [&] { return model.save(); },
                         .restore = [&](const nlohmann::json& state) { model.restore(state); }}};
  auto batches = data.batches_from(run.step(), /*waits=*/device.is_cuda() || args.pause_ms > 0);
  while (run.next()) {
    examples::seed_step(args.seed, run.step());
    const torch::Tensor real =
        torch::from_blob(batches.next().data(), {args.batch, pixels}).to(device);
    for (const std::string& line : data.take_skipped()) run.say(line);

    const double loss = model.train_critic(real);
    if ((run.step() + 1) % args.critic_steps == 0) model.train_generator(args.batch);
    if (args.pause_ms > 0) simulate_wait(args);

    run.finish_step(loss);
    if (run.epoch_ended()) {
      run.say("wrote " + write_samples("epoch-" + std::to_string(run.epoch()) + ".png"));
    }
  }
  for (const std::string& line : data.closing_lines()) run.say(line);
  if (run.step() > 0) run.say("the latest samples are in " + write_samples("samples.png"));
  return run.exit_status();
}

}  // namespace
}  // namespace wgan_gp

int main(int argc, char** argv) try {
  const wgan_gp::options args = wgan_gp::parse_options(argc, argv);
  const examples::cpu_options& cpu = args.cpu;
  auto limits =
      cpu.stock ? reins::limits{}
                : reins::limits{reins::relaunch{argv}, args.gpu.visible, examples::gpu_check(args),
                                cpu.threads,           cpu.wait,         cpu.cap};
  const torch::Device device = examples::choose_device(args);
  // CUDA has started but has no context yet, so the wait policy can still apply to the first one.
  if (device.is_cuda()) limits.refresh();
  const reins::limits memory{examples::memory_policy(args, device)};

  wgan_gp::training_data data{args};
  std::cout << data.description() << std::flush;
  if (args.inspect) {
    std::cout << data.check_all();
    return 0;
  }

  std::cout << (cpu.stock ? "stock: no reins policy" : examples::both_reports(limits, memory))
            << "\ndevice: " << device << '\n';
  return wgan_gp::train(args, data, device);
} catch (const std::exception& error) {
  return examples::report_failure("wgan_gp", error);
}
