#include "driver_calls.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>

namespace sluice::test {
namespace {

struct Loaded {
    CUcontext context;
    CUmodule module;
    CUfunction step;
    CUfunction gate;
    CUfunction set_flag;
    CUfunction stray_write;
};

std::array<Loaded, most_devices> devices;
Loaded& loaded = devices[0];
thread_local std::size_t current_device = 0;

}  // namespace

bool is_host_device() {
    std::array<char, 256> name{};
    SLUICE_MUST(cuDeviceGetName(name.data(), name.size(), 0));
    return std::string_view(name.data()).find("host device") != std::string_view::npos;
}

std::string module_image(const std::string& name) {
    const auto directory = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../lib/kernels";
    std::ifstream file(directory / (name + (is_host_device() ? ".host" : ".fatbin")), std::ios::binary);
    std::string image(std::istreambuf_iterator<char>(file), {});
    expect(!image.empty(), "the kernels are in lib/kernels");
    return image;
}

CUmodule load_module(const std::string& name) {
    CUmodule module = nullptr;
    SLUICE_MUST(cuModuleLoadData(&module, module_image(name).data()));
    return module;
}

CUfunction function_in(CUmodule module, const char* name) {
    CUfunction function = nullptr;
    SLUICE_MUST(cuModuleGetFunction(&function, module, name));
    SLUICE_MUST(cuFuncLoad(function));
    return function;
}

CUfunction test_kernel(const char* name) { return function_in(loaded.module, name); }

Code launch(Stream stream, CUfunction function, void** values, Shape shape) {
    return cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes, stream,
                          values, nullptr);
}

bool open_device() {
    if (cuInit(0) != CUDA_SUCCESS) return false;
    SLUICE_MUST(cuDevicePrimaryCtxRetain(&loaded.context, 0));
    use_device_on_this_thread();
    loaded.module = load_module("test_kernels");
    loaded.step = test_kernel("step");
    loaded.gate = test_kernel("gate");
    loaded.set_flag = test_kernel("set_flag");
    loaded.stray_write = test_kernel("stray_write");
    return true;
}

int open_devices(int most) {
    int count = 0;
    SLUICE_MUST(cuDeviceGetCount(&count));
    count = std::min(count, most);
    for (int device = 1; device < count; ++device) {
        Loaded& other = devices.at(static_cast<std::size_t>(device));
        if (other.context != nullptr) continue;
        SLUICE_MUST(cuDevicePrimaryCtxRetain(&other.context, device));
        use_device_on_this_thread(device);
        other.step = function_in(load_module("test_kernels"), "step");
    }
    use_device_on_this_thread();
    return count;
}

void use_device_on_this_thread(int device) {
    current_device = static_cast<std::size_t>(device);
    SLUICE_MUST(cuCtxSetCurrent(devices.at(current_device).context));
}

void reset_device() {
    SLUICE_MUST(cuDevicePrimaryCtxReset(0));
    unsigned flags = 0;
    int active = 0;
    SLUICE_MUST(cuDevicePrimaryCtxGetState(0, &flags, &active));
    show("active after a reset", active);
    show("release after a reset", cuDevicePrimaryCtxRelease(0));
    expect(open_device(), "the device opens again");
}

Stream legacy_stream() { return nullptr; }

Stream make_stream(Blocking blocking) {
    Stream stream = nullptr;
    SLUICE_MUST(
        cuStreamCreate(&stream, blocking == Blocking::yes ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
    return stream;
}

void destroy_stream(Stream stream) { SLUICE_MUST(cuStreamDestroy(stream)); }

Event make_event() {
    Event event = nullptr;
    SLUICE_MUST(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    return event;
}

void destroy_event(Event event) { SLUICE_MUST(cuEventDestroy(event)); }

Word* allocate_device(std::size_t count) {
    CUdeviceptr address = 0;
    SLUICE_MUST(cuMemAlloc(&address, count * sizeof(Word)));
    return reinterpret_cast<Word*>(address);
}

void free_device(Word* words) { SLUICE_MUST(cuMemFree(address_of(words))); }

Word* allocate_pinned(std::size_t count) {
    void* memory = nullptr;
    SLUICE_MUST(cuMemHostAlloc(&memory, count * sizeof(Word), CU_MEMHOSTALLOC_DEVICEMAP));
    return static_cast<Word*>(memory);
}

void free_pinned(Word* words) { SLUICE_MUST(cuMemFreeHost(words)); }

Code launch_step(Stream stream, Word* state, Word value, Shape shape) {
    std::array<void*, 2> values{&state, &value};
    return launch(stream, devices[current_device].step, values.data(), shape);
}

void allow_step_shared_bytes(int bytes) {
    SLUICE_MUST(cuFuncSetAttribute(loaded.step, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes));
}

void launch_gate(Stream stream, const Word* open, Word* state) {
    std::uint64_t patience = gate_patience_ns;
    std::array<void*, 3> values{&open, &state, &patience};
    SLUICE_MUST(launch(stream, loaded.gate, values.data()));
}

void launch_set_flag(Stream stream, Word* flag) {
    void* value = &flag;
    SLUICE_MUST(launch(stream, loaded.set_flag, &value));
}

void launch_fault(Stream stream) { SLUICE_MUST(launch(stream, loaded.stray_write, nullptr)); }

void launch_host_function(Stream stream, void (*function)(void*), void* data) {
    SLUICE_MUST(cuLaunchHostFunc(stream, function, data));
}

void upload(Stream stream, Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyHtoDAsync(address_of(to), from, count * sizeof(Word), stream));
}

void download(Stream stream, Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyDtoHAsync(to, address_of(from), count * sizeof(Word), stream));
}

void copy_on_device(Stream stream, Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyDtoDAsync(address_of(to), address_of(from), count * sizeof(Word), stream));
}

void fill_bytes(Stream stream, Word* to, unsigned char value, std::size_t count) {
    SLUICE_MUST(cuMemsetD8Async(address_of(to), value, count, stream));
}

void read_words(Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyDtoH(to, address_of(from), count * sizeof(Word)));
}

void write_words(Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyHtoD(address_of(to), from, count * sizeof(Word)));
}

CUDA_MEMCPY2D rows_between(Pitched to, Pitched from, std::size_t width, std::size_t height) {
    CUDA_MEMCPY2D rows{};
    rows.dstMemoryType = to.type;
    rows.dstHost = const_cast<void*>(to.start);
    rows.dstDevice = address_of(to.start);
    rows.dstPitch = to.pitch;
    rows.srcMemoryType = from.type;
    rows.srcHost = from.start;
    rows.srcDevice = address_of(from.start);
    rows.srcPitch = from.pitch;
    rows.WidthInBytes = width;
    rows.Height = height;
    return rows;
}

void scatter_words(Word* to, const Word* from, std::size_t count) {
    const auto rows = rows_between({CU_MEMORYTYPE_DEVICE, to, 2 * sizeof(Word)},
                                   {CU_MEMORYTYPE_HOST, from, sizeof(Word)}, sizeof(Word), count);
    SLUICE_MUST(cuMemcpy2DUnaligned(&rows));
}

void gather_words(Word* to, const Word* from, std::size_t count) {
    const auto rows = rows_between({CU_MEMORYTYPE_HOST, to, sizeof(Word)},
                                   {CU_MEMORYTYPE_DEVICE, from, 2 * sizeof(Word)}, sizeof(Word), count);
    SLUICE_MUST(cuMemcpy2DUnaligned(&rows));
}

void copy_blocking(Word* to, const Word* from, std::size_t count) {
    SLUICE_MUST(cuMemcpyDtoD(address_of(to), address_of(from), count * sizeof(Word)));
}

void fill_bytes_blocking(Word* to, unsigned char value, std::size_t count) {
    SLUICE_MUST(cuMemsetD8(address_of(to), value, count));
}

void record(Stream stream, Event event) { SLUICE_MUST(cuEventRecord(event, stream)); }
void wait_for(Stream stream, Event event) { SLUICE_MUST(cuStreamWaitEvent(stream, event, 0)); }
Code query(Stream stream) { return cuStreamQuery(stream); }
Code query(Event event) { return cuEventQuery(event); }
Code synchronize(Stream stream) { return cuStreamSynchronize(stream); }
Code synchronize(Event event) { return cuEventSynchronize(event); }
Code synchronize_device() { return cuCtxSynchronize(); }

}  // namespace sluice::test
