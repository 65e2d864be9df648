#include "run/program.hpp"

namespace cli {

bool starts_ranks(const std::vector<std::string>& command) {
  if (command.empty()) return false;
  const bool is_module = command.size() > 2 && command[1] == "-m";
  const std::string name = is_module ? command[2] : program_name(command[0]);
  for (const char* launcher : {"torchrun", "torch.distributed.run", "torch.distributed.launch",
                               "accelerate", "deepspeed", "mpirun", "mpiexec"}) {
    if (name == launcher) return true;
  }
  return false;
}

}  // namespace cli
