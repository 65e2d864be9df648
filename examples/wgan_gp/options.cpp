#include "wgan_gp/options.hpp"

#include "common/command_line.hpp"

namespace wgan_gp {

options parse_options(int argc, char** argv) {
  options chosen;
  chosen.epochs = 30;
  chosen.batch = 64;
  chosen.learning_rate = 0.0002;

  CLI::App app{
      "Trains a Wasserstein GAN with gradient penalty on Fashion-MNIST, or on your own IDX file\n"
      "of grey images, and writes grids of samples as PNG.",
      "wgan_gp"};
  app.option_defaults()->group("Model");
  app.add_option("--width", chosen.width, "The generator's first layer; the others scale with it")
      ->check(examples::positive())
      ->capture_default_str();
  app.add_option("--critic-steps", chosen.critic_steps, "Critic steps a generator step")
      ->check(examples::positive())
      ->capture_default_str();

  app.option_defaults()->group("Simulated waits");
  auto* pause =
      app.add_option("--pause-ms", chosen.pause_ms, "Sleep after each step, in place of a GPU wait")
          ->check(examples::positive());
  app.add_flag("--idle", chosen.idle, "Sleep inside reins::idle; works with --stock too")
      ->needs(pause);

  examples::parse_command_line(app, chosen, argc, argv);
  return chosen;
}

}  // namespace wgan_gp
