// A test double for the two calls that tell whether MPI or CUDA has started.

namespace {

bool mpi_started = false;
bool cuda_started = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void start_mpi() { mpi_started = true; }
void start_cuda() { cuda_started = true; }

int MPI_Initialized(int* flag) {
  *flag = mpi_started ? 1 : 0;
  return 0;
}

int cuDeviceGetCount(int* count) {
  constexpr int not_initialised = 3;
  if (!cuda_started) return not_initialised;
  *count = 1;
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
