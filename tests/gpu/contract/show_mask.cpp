// Prints, as JSON, how reins reads this process's mask and then what the driver shows under it.
#include <reins/gpu.hpp>

#include <cstdlib>

#include "observe.hpp"

namespace {

/// For indices and UUIDs, which need no escapes.
std::string json_list(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "\"" : ",\"") + word + '"';
  return '[' + text + ']';
}

}  // namespace

int main() {
  const char* const mask = std::getenv("CUDA_VISIBLE_DEVICES");
  const reins::gpu_list list = reins::list_gpus();
  const reins::gpu_view view =
      reins::read_gpu_mask(mask != nullptr ? std::optional<std::string>(mask) : std::nullopt, list);

  std::vector<std::string> machine;
  for (const reins::gpu_info& gpu : list.gpus) {
    if (gpu.reachable()) machine.push_back(gpu.uuid);
  }
  std::vector<std::string> entries;
  std::vector<std::string> read;
  for (const reins::visible_gpu& gpu : view.gpus) {
    entries.push_back(gpu.entry);
    read.push_back(gpu.position ? list.gpus[*gpu.position].uuid : gpu.entry);
  }
  const CUresult code = support::cu().cuInit(0);
  const contract::uuids shown = code == CUDA_SUCCESS ? contract::shown_gpus() : contract::uuids{};
  std::printf(R"({"machine":%s,"entries":%s,"read":%s,"exact":%s,"code":%d,"shown":%s})"
              "\n",
              json_list(machine).c_str(), json_list(entries).c_str(), json_list(read).c_str(),
              view.exact ? "true" : "false", static_cast<int>(code), json_list(shown).c_str());
}
