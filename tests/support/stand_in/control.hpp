// What the stand-in libcuda.so.1 exports beside the driver's API. Find these with dlsym, and take
// their types with decltype. All are thread-safe and work before cuInit.
#pragma once

extern "C" {

/// Applies more settings, written as in STAND_IN_MACHINE. Aborts on a bad one.
void stand_in_set(const char* settings);

/// The calls so far in this process to an exported CUDA or NVML function, failed ones included.
/// Aborts on a name that the stand-in does not define.
long stand_in_calls(const char* symbol);

/// Outstanding allocations, modules, streams, events, graphs, created contexts, retains of primary
/// contexts and NVML initialisations. What a context owns ends with it.
long stand_in_live_objects();

/// Ends the current context's pending work with the sticky error `code`, and wakes its waiters.
/// Aborts if the thread has no active context.
void stand_in_fault(int code);

/// Returns 1. A real driver lacks the symbol.
int stand_in_present();
}
