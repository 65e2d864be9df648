#include "wgan_gp/options.hpp"

#include <sstream>
#include <string>

#include "common/command_line.hpp"

namespace wgan_gp {
namespace {

image_size parse_image_size(const std::string& text) {
  constexpr int longest = 4096;
  std::istringstream words{text};
  image_size size{};
  char times = 'x';
  words >> size.height;
  size.width = size.height;
  const bool whole = words.eof() || (words >> times >> size.width && words.eof());
  if (!whole || (times != 'x' && times != 'X') || std::min(size.height, size.width) < 1 ||
      std::max(size.height, size.width) > longest) {
    throw CLI::ValidationError{"--image-size", "'" + text +
                                                   "' is not a side such as 64, or a height and a "
                                                   "width such as 48x64, from 1 to " +
                                                   std::to_string(longest)};
  }
  return size;
}

void add_image_flags(CLI::App& app, image_options& images) {
  app.option_defaults()->group("Images");
  app.add_option_function<std::string>(
         "--image-size", [&](const std::string& text) { images.size = parse_image_size(text); },
         "Resize and crop to SIDE or HEIGHTxWIDTH (default: 64, or an IDX file's own)")
      ->type_name("SIZE");
  app.add_option("--channels", images.channels,
                 "1 for grey, 3 for colour (default: 3, or an IDX file's own)")
      ->check(CLI::IsMember({1, 3}));
  app.add_option_function<std::string>(
         "--cache",
         [&](const std::string& text) {
           images.no_cache = text == "0" || CLI::ignore_case(text) == "none";
           if (!images.no_cache) images.cache = examples::parse_memory_limit("--cache", text);
         },
         "The memory limit for resized images, such as 25%, 8GiB or none (default: 1GiB)")
      ->type_name("LIMIT");
  examples::add_positive(app, "--max-pixels", images.max_pixels,
                         "Skip a larger image without decoding it");
}

}  // namespace

options parse_options(int argc, char** argv) {
  options chosen;
  chosen.epochs = 30;
  chosen.batch = 64;
  chosen.learning_rate = 0.0002;

  CLI::App app{
      "Trains a Wasserstein GAN with gradient penalty on Fashion-MNIST, or on your own images:\n"
      "a folder of JPEG, PNG and WebP files, an LMDB database of them, or an IDX file.\n"
      "It writes grids of samples as PNG.",
      "wgan_gp"};
  app.option_defaults()->group("Model");
  examples::add_positive(app, "--width", chosen.width,
                         "The generator's first layer; the others scale with it");
  examples::add_positive(app, "--critic-steps", chosen.critic_steps,
                         "Critic steps per generator step");

  add_image_flags(app, chosen.images);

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
