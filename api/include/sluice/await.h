/* For kernels that are launched with SLUICE_LAUNCH_AWAITS_PREVIOUS. It needs no other header. */
#ifndef SLUICE_AWAIT_H
#define SLUICE_AWAIT_H

#ifdef __CUDACC__
/* Returns when the stream's previous kernel has ended, and its writes can be seen. In an ordinary launch it
 * returns at once. Do not read those writes through a const __restrict__ pointer or __ldg: the compiler may
 * move such a load above this call. */
__device__ __forceinline__ void sluice_await_previous() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}
#else
/* The host device runs one kernel of a stream at a time. */
static inline void sluice_await_previous(void) {} /* NOLINT(modernize-redundant-void-arg) */
#endif

#endif
