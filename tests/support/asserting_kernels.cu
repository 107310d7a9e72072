// Apart from the other test kernels, because an assertion links the device's run-time support into a module.
#include <sluice/kernel/sluice_kernel.h>

extern "C" __global__ void insist_on(const unsigned* word, unsigned value) { assert(*word == value); }
SLUICE_EXPORT_KERNEL(insist_on);
