// Writes the image pipeline's batches to standard output as floats, for test_images.py. Standard
// error gets a line for each bad image, and last the peak of resident memory in KiB.
#include <hwy/targets.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "common/files.hpp"
#include "common/images/batches.hpp"

namespace images = examples::images;

namespace {

void write(std::span<const float> values) {
  std::fwrite(values.data(), sizeof(float), values.size(), stdout);
}

/// Those that are good, in the list's order.
void write_each(images::loader& loader) {
  std::vector<float> image(loader.wanted().values());
  for (std::size_t index = 0; index < loader.size(); ++index) {
    if (loader.load(index, image.data())) write(image);
  }
}

/// Leaves Highway the instruction set that is `rank` places below the best, or else its last.
void choose_instructions(std::size_t rank) {
  const auto targets = hwy::SupportedAndGeneratedTargets();
  hwy::SetSupportedTargetsForTest(targets[std::min(rank, targets.size() - 1)]);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, images::loading> ways{{"serial", images::loading::serial},
                                                    {"on-demand", images::loading::on_demand},
                                                    {"ahead", images::loading::ahead}};
  std::string data;
  images::request asked;
  images::batch_plan plan;
  std::string way = "serial";
  std::uint64_t cache_bytes = 0;
  CLI::App app;
  app.add_option("data", data);
  app.add_option("--channels", asked.wanted.channels);
  app.add_option("--height", asked.wanted.height);
  app.add_option("--width", asked.wanted.width);
  app.add_option("--cache", cache_bytes);
  app.add_option("--seed", plan.seed);
  app.add_option("--batch", plan.batch);
  app.add_option("--first", plan.first_step);
  app.add_option("--end", plan.end_step);
  app.add_option("--loading", way);
  app.add_option("--threads", plan.threads);
  app.add_option_function<std::size_t>("--instructions", choose_instructions);
  app.parse(argc, argv);

  images::loader loader{images::is_lmdb(data) ? images::open_lmdb(data) : images::open_folder(data),
                        asked, cache_bytes};
  if (plan.end_step == 0) {
    write_each(loader);
  } else {
    images::batches feed{loader, plan, ways.at(way)};
    for (auto batch = feed.next(); !batch.empty(); batch = feed.next()) write(batch);
  }
  for (const std::string& fault : loader.take_faults()) std::cerr << fault << '\n';
  const std::string status = examples::file_reader{"/proc/self/status"}.read(65536);
  std::cerr << std::stoul(status.substr(status.find("VmHWM:") + 6)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
