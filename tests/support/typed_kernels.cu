#include <sluice/kernel/sluice_kernel.h>

#include <cstdio>

extern "C" __global__ void say(int number) { printf("kernel %d\n", number); }
SLUICE_EXPORT_KERNEL(say);

// The host device knows a kernel by the name that it is exported under, so this spells out the mangled one.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" __global__ void _Z5scalePffi(float* reals, float factor, int count) {
    for (int index = 0; index < count; ++index) reals[index] *= factor;
}
SLUICE_EXPORT_KERNEL(_Z5scalePffi);
