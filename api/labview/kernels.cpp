// Modules, launches, FFT and GEMM.
#include <cstring>

#include "calls.hpp"
#include "nodes.hpp"

using namespace sluice;
using namespace sluice::labview;

int32_t sluice_lv_load(uint64_t session, int32_t device, const char* path, uint64_t* module) {
    return node_call(session, [&] {
        return call(sluice_module_load_file, session, device, path_text(path).c_str(), module);
    });
}

int32_t sluice_lv_compile(uint64_t session, int32_t device, const char* source, const char* options,
                          char* log, int32_t capacity, uint64_t* module) {
    return node_call(session, [&] {
        SLUICE_TRY(api::require(source, "source"));
        SLUICE_LET(room, array_of(log, capacity, "log"));
        return call(sluice_module_compile, session, device, source, std::strlen(source), options, room.data(),
                    room.size(), module);
    });
}

int32_t sluice_lv_compile_file(uint64_t session, int32_t device, const char* path, const char* options,
                               char* log, int32_t capacity, uint64_t* module) {
    return node_call(session, [&] {
        SLUICE_LET(room, array_of(log, capacity, "log"));
        return call(sluice_module_compile_file, session, device, path_text(path).c_str(), options,
                    room.data(), room.size(), module);
    });
}

int32_t sluice_lv_kernel(uint64_t module, const char* name, uint64_t* kernel) {
    return node_call(module, [&] { return call(sluice_module_kernel, module, name, kernel); });
}

int32_t sluice_lv_variable(uint64_t module, const char* name, uint64_t* buffer) {
    return node_call(module, [&] { return call(sluice_module_variable, module, name, buffer); });
}

int32_t sluice_lv_launch(uint64_t* instance, uint64_t stream, uint64_t kernel, uint32_t blocks_x,
                         uint32_t blocks_y, uint32_t blocks_z, uint32_t threads_x, uint32_t threads_y,
                         uint32_t threads_z, uint32_t shared_bytes, const uint64_t* arguments, int32_t length,
                         int32_t timeout) {
    const sluice_shape shape{
        {blocks_x, blocks_y, blocks_z}, {threads_x, threads_y, threads_z}, shared_bytes, {}, 0};
    return node_call(stream, [&] {
        SLUICE_LET(list, read_arguments(arguments, length, Parameters::refused));
        return keep_trying(instance, timeout, [&] {
            return call(sluice_launch, stream, kernel, &shape, list.data(),
                        static_cast<std::uint32_t>(list.size()), nullptr);
        });
    });
}

int32_t sluice_lv_fft_open(uint64_t session, int32_t device, int32_t kind, int32_t precision, uint32_t width,
                           uint32_t height, uint32_t batch, uint64_t* fft) {
    const sluice_fft_options options{sizeof options, kind, precision, width, height, batch};
    return node_call(session, [&] { return call(sluice_fft_open, session, device, &options, fft); });
}

int32_t sluice_lv_fft(uint64_t* instance, uint64_t stream, uint64_t fft, uint64_t destination,
                      uint64_t source, int32_t timeout) {
    const std::array places{start_of(destination), start_of(source)};
    return patient_call(instance, timeout, sluice_fft_run, stream, fft, places.data(), &places[1], nullptr);
}

int32_t sluice_lv_gemm(uint64_t* instance, uint64_t stream, int32_t precision, uint32_t rows,
                       uint32_t columns, uint32_t depth, uint32_t transposes, double alpha, double beta,
                       uint64_t c, uint64_t a, uint64_t b, int32_t timeout) {
    const sluice_product product{sizeof product, precision, rows, columns, depth, transposes, alpha, beta};
    const std::array places{start_of(c), start_of(a), start_of(b)};
    return patient_call(instance, timeout, sluice_gemm, stream, &product, places.data(), &places[1],
                        &places[2], nullptr);
}
