// Kernels that read %gridid in the ways that compilers encode differently, and some that do not.
namespace {

__device__ __forceinline__ unsigned long long grid_id() {
    unsigned long long id = 0;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(id));
    return id;
}

}  // namespace

extern "C" __global__ void whole(unsigned long long* out) { *out = grid_id(); }

extern "C" __global__ void innocent(unsigned* out, unsigned value) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = gridDim.x * gridDim.y + gridDim.z + value + 0x30 + 0x140;
}

extern "C" __global__ void low_half(unsigned* out) { *out = static_cast<unsigned>(grid_id()); }

extern "C" __global__ void high_half(unsigned* out) {
    if (out[1] > grid_id() >> 32U) out[0] = 1;
}

#ifdef BY_CALL
__device__ __noinline__ unsigned long long grid_id_by_call() { return grid_id(); }
extern "C" __global__ void by_call(unsigned long long* out) { *out = grid_id_by_call(); }
#endif
