// Parses CUDA_VISIBLE_DEVICES by the rules of the driver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "../../gpu/info.hpp"
#include "../core/count.hpp"
#include "../core/text.hpp"
#include "../core/version.hpp"
#include "numbering.hpp"

REINS_NAMESPACE_BEGIN
namespace detail {

inline constexpr const char* mask_variable = "CUDA_VISIBLE_DEVICES";

/// What the driver compares of a name such as "GPU-b3": the first 32 characters after the prefix,
/// ignoring dashes and case.
inline std::string uuid_digits(std::string_view name) {
  std::string digits;
  for (const char each : lower(name.substr(name.size() < 4 ? name.size() : 4))) {
    if (each != '-' && digits.size() < 32) digits += each;
  }
  return digits;
}

inline bool has_digits_of(const gpu_info& gpu, std::string_view name) {
  const std::string digits = uuid_digits(name);
  return !digits.empty() && starts_with(uuid_digits(gpu.uuid), digits);
}

/// Whether `name` is the start of the UUID of `gpu`, or its whole name in MIG's older form.
inline bool is_named(const gpu_info& gpu, std::string_view name) {
  if (starts_with(gpu.uuid, name.substr(0, 4)) && has_digits_of(gpu, name)) return true;
  return gpu.mig && name == "MIG-" + gpu.mig->gpu_uuid + '/' +
                                std::to_string(gpu.mig->gpu_instance) + '/' +
                                std::to_string(gpu.mig->compute_instance);
}

/// Whether CUDA shows both of two MIG instances. Before driver 570 it shows only one.
inline bool can_show_both(const gpu_info& one, const gpu_info& other, const gpu_list& list) {
  return version(list.driver_version)[0] >= 570 &&
         (one.mig->gpu_uuid != other.mig->gpu_uuid ||
          one.mig->gpu_instance != other.mig->gpu_instance);
}

/// The list ends at its first invalid entry, and a repeat before that hides every GPU. Where
/// NVIDIA's documents are silent, the rules are those observed on driver 580. Where those are not
/// known either, the view is not exact, and holds no GPU that is in doubt.
class mask_reader {
 public:
  explicit mask_reader(const gpu_list& list) : list_(list) {}

  gpu_view read_unset() {
    view_.exact = is_countable(list_);
    for (int i = 0; list_.complete && i < reachable_count(list_); ++i) add(numbered(i));
    return std::move(view_);
  }

  gpu_view read(std::string_view mask) {
    // Slurm writes NoDevFiles for a job with no GPU.
    if (trim(mask).empty() || mask == "NoDevFiles") return {};
    kind_ = starts_with(mask, "GPU-") ? "GPU-" : starts_with(mask, "MIG-") ? "MIG-" : "";
    for (bool more = true; more && !trim(mask).empty();) {
      const std::string_view entry = mask.substr(0, mask.find(','));
      mask.remove_prefix(entry.size() < mask.size() ? entry.size() + 1 : entry.size());
      rest_ = mask;
      more = kind_.empty() ? read_index(entry) : read_name(entry);
    }
    return std::move(view_);
  }

 private:
  [[nodiscard]] visible_gpu numbered(int index) const {
    visible_gpu gpu{std::to_string(index)};
    for (std::size_t i = 0; i < list_.gpus.size(); ++i) {
      if (list_.gpus[i].mask_index == index) gpu.position = i;
    }
    return gpu;
  }

  // The functions below return whether CUDA goes on to the next entry.

  bool read_index(std::string_view entry) {
    const std::string_view text = trim(entry);
    const std::size_t sign = starts_with(text, "+") || starts_with(text, "-") ? 1 : 0;
    const std::string_view number = text.substr(0, text.find_first_not_of("0123456789", sign));
    const std::optional<std::int64_t> index = parse_integer(number);
    if (!index) return read_word(entry);
    // On Linux the driver keeps the low 32 bits, so 4294967296 is GPU 0.
    if (*index / (std::int64_t{1} << 32U) != 0) return stop_uncertain(entry, "overflows 32 bits");
    if (*index < 0) return trim(rest_, ", ").empty() ? false : stop(entry, "is negative");
    if (*index > largest_count || (list_.complete && *index >= reachable_count(list_))) {
      view_.exact = !list_.complete || is_countable(list_);
      return stop(entry, !list_.complete ? "is too large"
                                         : "is out of range: the GPU count is " +
                                               std::to_string(reachable_count(list_)));
    }
    if (number.size() < text.size()) warn_of_rest(entry, std::to_string(*index));
    view_.exact = is_countable(list_);
    return add(numbered(static_cast<int>(*index)));
  }

  /// An entry with no number, in a list of indices.
  bool read_word(std::string_view entry) {
    const std::string_view text = trim(entry);
    if (text.empty()) return stop(entry, "is empty");
    if (text != trim_value(text)) return stop(entry, "has a quote in it");
    if (text == "all") return stop(entry, "means nothing to CUDA (unset the variable instead)");
    if (!is_name(text)) return stop(entry, "is not an index or a UUID");
    if (!view_.gpus.empty()) return stop(entry, "is a UUID in a list of indices");
    if (!starts_with(entry, text)) return stop(entry, "starts with a blank");
    return stop(entry, "must start with GPU- or MIG- in capitals");
  }

  bool read_name(std::string_view entry) {
    const std::string_view text = trim(entry);
    if (!is_name(text)) return stop(entry, "is not a UUID, in a list of UUIDs");
    if (!starts_with(entry, text)) return stop(entry, "starts with a blank");
    if (!starts_with(entry, kind_))
      return stop_uncertain(entry, "is not of the first entry's kind");
    if (uuid_digits(entry).empty()) return stop(entry, "has no digits");

    bool unlisted = !list_.complete || (kind_ == "MIG-" && list_.driver_version.empty());
    bool other_prefix = false;
    visible_gpu found{std::string(entry)};
    for (std::size_t i = 0; i < list_.gpus.size(); ++i) {
      const gpu_info& gpu = list_.gpus[i];
      unlisted = unlisted || (gpu.uuid.empty() && gpu.access != gpu_access::forbidden);
      other_prefix = other_prefix || has_digits_of(gpu, entry);
      if (!is_named(gpu, entry)) continue;
      if (found.position) return stop(entry, "is the start of several UUIDs");
      found = {gpu.uuid, i};
    }
    if (found.position && starts_with(text, found.entry) && text != found.entry) {
      warn_of_rest(entry, found.entry);
    }
    if (found.position) return add_named(std::move(found));
    // Driver 580 takes MIG- before a whole GPU's UUID. The reverse has not been tried.
    if (other_prefix) return stop_uncertain(entry, "has the wrong one of GPU- and MIG-");
    if (!unlisted) return stop(entry, "names no GPU here");
    view_.exact = false;
    return add(std::move(found));
  }

  bool add_named(visible_gpu found) {
    const gpu_info& gpu = list_.gpus[*found.position];
    if (gpu.partitioned || !gpu.reachable()) view_.exact = false;
    for (const visible_gpu& earlier : view_.gpus) {
      if (!gpu.mig || !earlier.position || earlier.position == found.position) continue;
      if (can_show_both(list_.gpus[*earlier.position], gpu, list_)) continue;
      view_.warnings.push_back(quote(found.entry) + " is passed over: this driver does not show " +
                               "it beside " + earlier.entry);
      return true;
    }
    return add(std::move(found));
  }

  bool add(visible_gpu gpu) {
    if (is_shown(gpu.entry)) {
      view_.gpus.clear();
      view_.warnings.push_back(quote(gpu.entry) + " is there twice, which hides every GPU");
      return false;
    }
    view_.gpus.push_back(std::move(gpu));
    return true;
  }

  bool stop(std::string_view entry, const std::string& fault) {
    view_.warnings.push_back(quote(entry) + ' ' + fault +
                             (view_.gpus.empty() ? ", so CUDA sees no GPU"
                                                 : ", so CUDA ignores it and all that follows"));
    return false;
  }

  bool stop_uncertain(std::string_view entry, const char* fault) {
    view_.exact = false;
    view_.warnings.push_back(quote(entry) + ' ' + fault + ", and CUDA may ignore it and all that " +
                             "follows");
    return false;
  }

  void warn_of_rest(std::string_view entry, const std::string& reading) {
    view_.warnings.push_back(quote(entry) + " is read as " + reading +
                             ": the rest is dropped, and only commas separate GPUs");
  }

  [[nodiscard]] bool is_shown(std::string_view entry) const {
    for (const visible_gpu& gpu : view_.gpus) {
      if (gpu.entry == entry) return true;
    }
    return false;
  }

  static bool is_name(std::string_view text) {
    return starts_with(lower(text), "gpu-") || starts_with(lower(text), "mig-");
  }

  const gpu_list& list_;
  gpu_view view_;
  std::string_view kind_;  ///< The first entry's prefix, or empty for a list of indices.
  std::string_view rest_;  ///< What follows the entry that is being read.
};

}  // namespace detail
REINS_NAMESPACE_END
