// Prints what the probes find of the program that this is linked into.
#include <cstdio>

#include <reins/detail/probes/program.hpp>

int main() {
  reins::snapshot taken;
  reins::detail::describe_program(taken);
  if (const auto& build = taken.build) {
    std::printf("name=%s\nversion=%s\ncuda=%s\ncudnn=%s\narchitectures=%s\n", build->name.c_str(),
                build->version.c_str(), build->cuda.c_str(), build->cudnn.c_str(),
                reins::detail::join(build->architectures, " ").c_str());
  }
  for (const reins::library_facts& each : taken.libraries) {
    std::printf("%s=%s from %s\n", each.name.c_str(), each.version.c_str(), each.origin.c_str());
  }
}
