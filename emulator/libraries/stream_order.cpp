#include "stream_order.hpp"

#include <cudaTypedefs.h>

#include <atomic>
#include <memory>
#include <tuple>

namespace sluice::stand_in {
namespace {

using Job = std::function<void()>;

std::atomic<PFN_cuLaunchHostFunc_v10000> launch_host_function = nullptr;

void CUDA_CB run_job(void* job) { (*std::unique_ptr<Job>(static_cast<Job*>(job)))(); }

}  // namespace

bool enqueue(CUstream stream, Job job) {
    auto owned = std::make_unique<Job>(std::move(job));
    const PFN_cuLaunchHostFunc_v10000 launch = launch_host_function;
    if (launch == nullptr || launch(stream, run_job, owned.get()) != CUDA_SUCCESS) return false;
    std::ignore = owned.release();
    return true;
}

SLUICE_STAND_IN void sluice_attach_driver(void* get_address) {
    void* found = nullptr;
    reinterpret_cast<PFN_cuGetProcAddress_v12000>(get_address)("cuLaunchHostFunc", &found, 10000,
                                                               CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    launch_host_function = reinterpret_cast<PFN_cuLaunchHostFunc_v10000>(found);
}

}  // namespace sluice::stand_in
