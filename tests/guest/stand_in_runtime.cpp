// What the plug-in needs of the CUDA runtime, over the host driver. Its modules stay loaded, so a stale
// kernel shows in the results. Unloading one inside dlclose could deadlock with the host driver's own use of
// the loader.
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "tap.hpp"

using sluice::tap::real;

extern "C" void add_edition(std::uint32_t* /*sum*/) {}

namespace {

std::string kernel_image() {
    Dl_info library{};
    dladdr(reinterpret_cast<const void*>(kernel_image), &library);
    const std::string path = library.dli_fname;
    std::ostringstream image;
    image << std::ifstream(path.substr(0, path.rfind('/')) + "/kernels/" SLUICE_TEST_EDITION ".host").rdbuf();
    return image.str();
}

cudaError_t as_error(bool succeeded) { return succeeded ? cudaSuccess : cudaErrorUnknown; }

}  // namespace

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* /*function*/) {
    CUmodule module = nullptr;
    real<PFN_cuModuleLoadData_v2000>("cuModuleLoadData")(&module, kernel_image().c_str());
    return as_error(real<PFN_cuModuleGetFunction_v2000>("cuModuleGetFunction")(
                        reinterpret_cast<CUfunction*>(kernel), module, "add_edition") == CUDA_SUCCESS);
}

cudaError_t cudaSetDevice(int device) { return as_error(device == 0); }

cudaError_t cudaGetDevice(int* device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceReset() {
    return as_error(real<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset")(0) == CUDA_SUCCESS);
}
