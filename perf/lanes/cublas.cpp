#include "lanes/cublas.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>

namespace sluice::perf {
namespace {

template <class Function>
Function* cublas_function(const char* name) {
    static const std::string file = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    static void* const library = dlopen(file.c_str(), RTLD_NOW);
    if (library == nullptr) {
        throw std::runtime_error("cannot load " + file +
                                 ": install cuBLAS, or add its directory to LD_LIBRARY_PATH");
    }
    void* const function = dlsym(library, name);
    if (function == nullptr) throw std::runtime_error(file + " has no " + name);
    return reinterpret_cast<Function*>(function);
}

struct Functions {
    decltype(cublasCreate_v2)* create = cublas_function<decltype(cublasCreate_v2)>("cublasCreate_v2");
    decltype(cublasDestroy_v2)* destroy = cublas_function<decltype(cublasDestroy_v2)>("cublasDestroy_v2");
    decltype(cublasSetStream_v2)* set_stream =
        cublas_function<decltype(cublasSetStream_v2)>("cublasSetStream_v2");
    decltype(cublasSgemm_v2)* sgemm = cublas_function<decltype(cublasSgemm_v2)>("cublasSgemm_v2");
    decltype(cublasSscal_v2)* sscal = cublas_function<decltype(cublasSscal_v2)>("cublasSscal_v2");
    decltype(cublasSaxpy_v2)* saxpy = cublas_function<decltype(cublasSaxpy_v2)>("cublasSaxpy_v2");
    decltype(cublasSdot_v2)* sdot = cublas_function<decltype(cublasSdot_v2)>("cublasSdot_v2");
};

const Functions& cublas() {
    static const Functions functions;
    return functions;
}

void require_cublas(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw std::runtime_error(call + (": status " + std::to_string(status)));
}

}  // namespace

Cublas::Cublas() {
    cublasHandle_t handle = nullptr;
    require_cublas(cublas().create(&handle), "cublasCreate");
    handle_.reset(handle, cublas().destroy);
}

void Cublas::multiply(cudaStream_t stream, int order, const float* left, const float* right, float* product) {
    if (stream != stream_) {
        require_cublas(cublas().set_stream(handle_.get(), stream), "cublasSetStream");
        stream_ = stream;
    }
    const float one = 1;
    const float zero = 0;
    require_cublas(cublas().sgemm(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one, left,
                                  order, right, order, &zero, product, order),
                   "cublasSgemm");
}

void Cublas::scale(int length, float factor, float* x) {
    require_cublas(cublas().sscal(handle_.get(), length, &factor, x, 1), "cublasSscal");
}

void Cublas::add_scaled(int length, float factor, const float* x, float* y) {
    require_cublas(cublas().saxpy(handle_.get(), length, &factor, x, 1, y, 1), "cublasSaxpy");
}

float Cublas::dot(int length, const float* x, const float* y) {
    float product = 0;
    require_cublas(cublas().sdot(handle_.get(), length, x, 1, y, 1, &product), "cublasSdot");
    return product;
}

}  // namespace sluice::perf

#else

namespace sluice::perf {

Cublas::Cublas() {
    throw std::runtime_error("this was built without cuBLAS's headers: install them, and rebuild");
}

void Cublas::multiply(cudaStream_t, int, const float*, const float*, float*) {}
void Cublas::scale(int, float, float*) {}
void Cublas::add_scaled(int, float, const float*, float*) {}
float Cublas::dot(int, const float*, const float*) { return 0; }

}  // namespace sluice::perf

#endif
