// What the plug-in needs of the CUDA runtime, over the host driver. Like the real one, it unloads its kernels
// with the plug-in.
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <unistd.h>

#include <fstream>
#include <sstream>
#include <vector>

#include "tap.hpp"

using sluice::tap::real;

extern "C" void add_edition(std::uint32_t* /*sum*/) {}

namespace {

struct Modules {
    ~Modules() {
        // In a forked child, the host driver may be locked for good.
        if (getpid() != process || loaded.empty() ||
            real<PFN_cuCtxPushCurrent_v4000>("cuCtxPushCurrent")(context) != CUDA_SUCCESS)
            return;
        for (CUmodule module : loaded) real<PFN_cuModuleUnload_v2000>("cuModuleUnload")(module);
        real<PFN_cuCtxPopCurrent_v4000>("cuCtxPopCurrent")(&context);
    }

    const pid_t process = getpid();
    CUcontext context = nullptr;
    std::vector<CUmodule> loaded;
};

// As nvcc's registration does, it comes before the static objects of the user's.
[[gnu::init_priority(101)]] Modules modules;

std::string kernel_image() {
    Dl_info library{};
    dladdr(&modules, &library);
    const std::string path = library.dli_fname;
    std::ostringstream image;
    image << std::ifstream(path.substr(0, path.rfind('/')) + "/kernels/" SLUICE_TEST_EDITION ".host").rdbuf();
    return image.str();
}

cudaError_t as_error(bool succeeded) { return succeeded ? cudaSuccess : cudaErrorUnknown; }

}  // namespace

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* /*function*/) {
    real<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent")(&modules.context);
    CUmodule& module = modules.loaded.emplace_back();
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
    modules.loaded.clear();
    return as_error(real<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset")(0) == CUDA_SUCCESS);
}
