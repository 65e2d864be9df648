// reins' list of GPUs, and its view of the mask, against CUDA's.
#include <reins/reins.hpp>

#include <cctype>

#include "listed.hpp"
#include "observe.hpp"

namespace contract {
namespace {

std::string name_of(int index) {
  char name[256] = {};
  must(cu().cuDeviceGetName(name, sizeof name, device(index)));
  return name;
}

std::string pci_address_of(int index) {
  char address[32] = {};
  must(cu().cuDeviceGetPCIBusId(address, sizeof address, device(index)));
  for (char& each : address) each = static_cast<char>(std::tolower(each));
  return address;
}

uuids gpus_of(const reins::gpu_view& view, const reins::gpu_list& list) {
  REINS_EXPECT(view.settled());
  uuids found;
  for (const reins::visible_gpu& gpu : view.gpus) {
    found.push_back(list.gpus.at(gpu.position.value()).uuid.substr(4));
  }
  return found;
}

}  // namespace

REINS_CASE("list_gpus agrees with CUDA on each GPU's UUID, name, PCI address and capability") {
  const reins::gpu_list list = need_list();
  must(cu().cuInit(0));
  for (int i = 0; i < device_count(); ++i) {
    const reins::gpu_info gpu = listed(list, uuid_of(i));
    REINS_EXPECT_EQUAL(gpu.name, name_of(i));
    REINS_EXPECT_EQUAL(gpu.pci_address, pci_address_of(i));
    REINS_EXPECT_EQUAL(gpu.capability.value().major_version,
                       attribute(i, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    REINS_EXPECT_EQUAL(gpu.capability.value().minor_version,
                       attribute(i, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  }
}

REINS_CASE("list_gpus gives the memory that CUDA has, and what the driver reserves") {
  const reins::gpu_list list = need_list();
  must(cu().cuInit(0));
  const std::optional<reins::gpu_memory_use> memory = listed(list, uuid_of(0)).memory;
  need(memory.has_value(), "a GPU with memory of its own");
  std::size_t usable = 0;
  must(cu().cuDeviceTotalMem(&usable, device(0)));
  note("CUDA has " + show(usable) + " bytes. NVML has " + show(memory->total) + ", of which " +
       show(memory->free) + " are free and " + show(memory->used) + " used");
  REINS_EXPECT(usable <= memory->total && usable > memory->total / 4 * 3);
  REINS_EXPECT(memory->free <= memory->total && memory->used <= memory->total);
}

REINS_CASE("probe_gpu_view gives CUDA's order without starting it here") {
  reins::gpu_list list = reins::list_gpus();
  const uuids probed = gpus_of(reins::probe_gpu_view(list), list);
  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);
  REINS_EXPECT_EQUAL(probed, shown_gpus());
}

REINS_CASE("probe_gpu_view finds the GPUs that NVML has not listed") {
  reins::gpu_list list;
  const uuids probed = gpus_of(reins::probe_gpu_view(list), list);
  REINS_EXPECT_EQUAL(count_status(), CUDA_ERROR_NOT_INITIALIZED);
  REINS_EXPECT_EQUAL(probed, shown_gpus());
  REINS_EXPECT_EQUAL(list.gpus.at(0).name, name_of(0));
}

REINS_CASE("once CUDA has started, current_gpu_view is CUDA's whatever the variable says") {
  const uuids shown = shown_gpus();
  ::setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  reins::gpu_list list = reins::list_gpus();
  REINS_EXPECT_EQUAL(gpus_of(reins::current_gpu_view(list), list), shown);
}

}  // namespace contract
