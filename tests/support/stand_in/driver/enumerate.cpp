// CUDA_DEVICE_ORDER, CUDA_VISIBLE_DEVICES and MIG.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "stand_in/driver/driver.hpp"

namespace stand_in {
namespace {

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

std::vector<unit> in_order(const machine& host, const std::optional<std::string>& device_order) {
  std::vector<unit> gpus;
  for (std::size_t i = 0; i < host.count; ++i) {
    if (host.gpus.at(i).state == gpu_state::ok) gpus.push_back({i, 0});
  }
  if (!device_order || device_order == "FASTEST_FIRST") {
    std::sort(gpus.begin(), gpus.end(), [&](unit a, unit b) {
      return std::pair(-host.gpus.at(a.gpu).speed, a.gpu) <
             std::pair(-host.gpus.at(b.gpu).speed, b.gpu);
    });
  } else {
    require(device_order == "PCI_BUS_ID", CUDA_ERROR_INVALID_DEVICE);
  }
  return gpus;
}

std::optional<unit> by_index(const std::vector<unit>& gpus, std::string_view entry) {
  const std::string text(entry);
  char* end = nullptr;
  const auto index = static_cast<std::uint32_t>(std::strtoul(text.c_str(), &end, 10));
  if (end == text.c_str() || index >= gpus.size()) return {};
  return gpus[index];
}

/// Dashes and the digits' case do not count, nor does what follows the last digit.
bool starts_uuid(std::string_view entry, std::string uuid) {
  uuid.erase(std::remove(uuid.begin(), uuid.end(), '-'), uuid.end());
  std::size_t next = 3;
  for (const char each : entry.substr(4)) {
    if (each == '-' || next == uuid.size()) continue;
    if (std::tolower(static_cast<unsigned char>(each)) != uuid[next++]) return false;
  }
  return next > 3;
}

std::optional<unit> by_uuid(const machine& host, const std::vector<unit>& gpus,
                            std::string_view entry) {
  const bool mig = starts_with(entry, "MIG-");
  if (!mig && !starts_with(entry, "GPU-")) return {};
  std::vector<unit> matches;
  for (const unit whole : gpus) {
    if (starts_uuid(entry, host.uuid(whole))) matches.push_back(whole);
    for (std::size_t i = 1; i <= host.gpus.at(whole.gpu).instances; ++i) {
      const unit part{whole.gpu, i};
      if (entry == "MIG-" + host.uuid(whole) + '/' + std::to_string(i) + "/0" ||
          (mig && host.driver_at_least(470, 42) && starts_uuid(entry, host.uuid(part)))) {
        matches.push_back(part);
      }
    }
  }
  if (matches.size() != 1) return {};
  return matches.front();
}

std::vector<unit> masked(const machine& host, const std::vector<unit>& gpus,
                         std::string_view mask) {
  const bool uuids = starts_with(mask, "GPU-") || starts_with(mask, "MIG-");
  std::vector<unit> chosen;
  for (const std::string_view entry : split(mask, ',')) {
    const auto next = uuids ? by_uuid(host, gpus, entry) : by_index(gpus, entry);
    if (!next) break;
    require(std::count(chosen.begin(), chosen.end(), *next) == 0, CUDA_ERROR_INVALID_DEVICE);
    chosen.push_back(*next);
  }
  return chosen;
}

/// A GPU in MIG mode stands for its instances.
std::vector<unit> with_instances(const machine& host, const std::vector<unit>& chosen) {
  constexpr std::size_t most_visible_instances = 64;
  std::vector<unit> devices;
  std::size_t instances = 0;
  for (const unit each : chosen) {
    const std::size_t parts = host.gpus.at(each.gpu).instances;
    if (parts == 0) devices.push_back(each);
    for (std::size_t i = 1; i <= parts; ++i) {
      const unit part{each.gpu, i};
      if (each.instance != 0 && each.instance != i) continue;
      if (!host.driver_at_least(570)) return {part};
      if (std::find(devices.begin(), devices.end(), part) != devices.end()) continue;
      if (++instances <= most_visible_instances) devices.push_back(part);
    }
  }
  return devices;
}

}  // namespace

std::vector<unit> enumerate(const machine& host, const std::optional<std::string>& visible_devices,
                            const std::optional<std::string>& device_order) {
  const std::vector<unit> gpus = in_order(host, device_order);
  return with_instances(host, visible_devices ? masked(host, gpus, *visible_devices) : gpus);
}

}  // namespace stand_in
