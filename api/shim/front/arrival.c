// Part of whatever links the stand-in: once the real driver is in the process, the loader takes that for
// libcuda.so.1, and does not load the stand-in at all.
#include "protocol.h"

__attribute__((constructor)) static void arrive(void) { sluice_private_shim_arrive_v1(); }
