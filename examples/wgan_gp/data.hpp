// The training images, from a folder, an LMDB database or an IDX file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "common/images/batches.hpp"
#include "wgan_gp/options.hpp"

namespace wgan_gp {

class training_data {
 public:
  /// `args` must outlive this object. Throws if no image can be used.
  explicit training_data(const options& args);

  /// Includes bad images, because others replace them in the batches.
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(loader_->size()); }
  [[nodiscard]] const examples::images::shape& shape() const { return loader_->wanted(); }

  /// For a checkpoint: a fingerprint of the data, and the flags that set the images' shape.
  [[nodiscard]] std::string checksum() const;
  [[nodiscard]] nlohmann::json settings() const;

  /// Set `waits` if the training thread waits for a device, which leaves its cores free for
  /// loading.
  [[nodiscard]] examples::images::batches batches_from(std::int64_t step, bool waits);

  /// A few lines that describe the data.
  [[nodiscard]] std::string description() const;
  /// Decodes every image, and returns a line for each bad one.
  [[nodiscard]] std::string check_all();
  /// A line for each bad image met since the last call.
  [[nodiscard]] std::vector<std::string> take_skipped();
  /// The result of take_skipped(), and then the total if any image was skipped.
  [[nodiscard]] std::vector<std::string> closing_lines();

 private:
  [[nodiscard]] bool is_reshaped() const { return loader_->images().own_shape() != shape(); }
  [[nodiscard]] examples::images::loading how_to_load(bool waits) const;

  const options& args_;
  std::filesystem::path path_;
  std::unique_ptr<examples::images::loader> loader_;
};

}  // namespace wgan_gp
