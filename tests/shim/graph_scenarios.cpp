// What a graph, or a launch that was validated earlier, could get wrong.
#include <dlfcn.h>

#include <array>
#include <thread>

#include "driver_calls.hpp"

namespace sluice::test {
namespace {

constexpr const char* texture_ptx = R"(.version 7.0
.target sm_75
.address_size 64
.global .texref tally;
.visible .entry step(.param .u64 state, .param .u32 value) {
    .reg .b32 texel, unused<3>, word;
    .reg .b64 address;
    ld.param.u64 address, [state];
    mov.b32 word, 0;
    tex.1d.v4.u32.s32 {texel, unused0, unused1, unused2}, [tally, {word}];
    st.u32 [address], texel;
    ret;
})";

Code step_with(CUfunction function, Busy& busy, Shape shape) {
    Word* state = busy.tally.word();
    Word value = 7;
    std::array<void*, 2> values{&state, &value};
    const Code result = launch(busy.stream, function, values.data(), shape);
    if (result == CUDA_SUCCESS) busy.tally.note_step(value);
    return result;
}

}  // namespace

void a_kernels_attributes_govern_its_function() {
    constexpr Shape large{.shared_bytes = 60 * 1024};
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    CUfunction function = nullptr;
    SLUICE_MUST(cuLibraryLoadData(&library, module_image("test_kernels").data(), nullptr, nullptr, 0, nullptr,
                                  nullptr, 0));
    SLUICE_MUST(cuLibraryGetKernel(&kernel, library, "step"));
    SLUICE_MUST(cuKernelGetFunction(&function, kernel));
    Busy busy;
    for (int round = 0; round != 2; ++round) {
        SLUICE_MUST(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, large.shared_bytes,
                                         kernel, 0));
        for (int made = 0; made != usual_run; ++made) SLUICE_MUST(step_with(function, busy, large));
        SLUICE_MUST(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024, kernel, 0));
        busy.tally.advance(busy.stream);
        expect(step_with(function, busy, large) != CUDA_SUCCESS,
               "a launch over the lowered limit is refused");
    }
    busy.tally.check(busy.stream);
    SLUICE_MUST(cuLibraryUnload(library));
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// The host device has the reference, but nothing to bind it to.
void a_texture_reference_is_read_as_last_bound() {
    const bool has_textures = !is_host_device();
    CUmodule module = nullptr;
    CUtexref reference = nullptr;
    SLUICE_MUST(cuModuleLoadData(&module, has_textures ? texture_ptx : module_image("test_kernels").data()));
    SLUICE_MUST(cuModuleGetTexRef(&reference, module, "tally"));
    CUfunction function = function_in(module, "step");
    const std::array texels{DeviceWords(allocate_device(1)), DeviceWords(allocate_device(1))};
    const DeviceWords word(allocate_device(1));
    write_word(word.get(), 0);
    for (Word round = 0; round != 4; ++round) {
        Word* const texel = texels.at(round % 2).get();
        write_word(texel, 100 + round);
        if (has_textures) {
            SLUICE_MUST(cuTexRefSetFormat(reference, CU_AD_FORMAT_UNSIGNED_INT32, 1));
            SLUICE_MUST(cuTexRefSetFlags(reference, CU_TRSF_READ_AS_INTEGER));
            SLUICE_MUST(cuTexRefSetAddress(nullptr, reference, address_of(texel), sizeof(Word)));
        }
        Word* state = word.get();
        std::array<void*, 2> values{&state, &round};
        for (int made = 0; made != usual_run; ++made)
            SLUICE_MUST(launch(legacy_stream(), function, values.data()));
        show("the word", read_word(word.get()));
        if (has_textures) expect_equal(read_word(word.get()), 100 + round, "the texel that was bound last");
    }
}

#pragma GCC diagnostic pop

// The host driver has this call of CUDA 13.3, and takes it for an ordinary beginning.
void other_streams_go_on_beside_a_capture() {
    const OwnedStream origin(make_stream(Blocking::no));
    const OwnedEvent forked(make_event());
    const OwnedEvent joined(make_event());
    Tally beside;
    // It has work queued when it joins the capture.
    const OwnedStream joiner(make_stream(Blocking::no));
    const OwnedStream other(make_stream(Blocking::no));
    Tally before;
    SLUICE_MUST(cuStreamBeginCapture(origin.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    std::thread([&] {
        use_device_on_this_thread();
        beside.advance(other.get(), 5000);
    }).join();
    before.advance(joiner.get(), 400);
    record(origin.get(), forked.get());
    wait_for(joiner.get(), forked.get());
    for (Word value = 0; value != usual_run; ++value)
        SLUICE_MUST(launch_step(joiner.get(), before.word(), value));
    record(joiner.get(), joined.get());
    wait_for(origin.get(), joined.get());
    CUgraph graph = nullptr;
    SLUICE_MUST(cuStreamEndCapture(origin.get(), &graph));
    std::size_t nodes = 0;
    SLUICE_MUST(cuGraphGetNodes(graph, nullptr, &nodes));
    expect(nodes == usual_run, "the graph has the launches that followed the join, and no others");
    SLUICE_MUST(cuGraphDestroy(graph));
    beside.check(other.get());
    before.check(joiner.get());
}

void a_recapture_takes_its_launches() {
    Busy busy;
    void* const driver = dlopen("libcuda.so", RTLD_NOW);
    const auto recapture =
        reinterpret_cast<CUresult (*)(CUstream, CUstreamCaptureMode, CUgraph, void*, void*)>(
            driver != nullptr && is_host_device() ? dlsym(driver, "cuStreamBeginRecaptureToGraph") : nullptr);
    expect(recapture != nullptr || !is_host_device(), "the host driver can recapture");
    CUgraph graph = nullptr;
    if (recapture != nullptr) {
        SLUICE_MUST(recapture(busy.stream, CU_STREAM_CAPTURE_MODE_GLOBAL, nullptr, nullptr, nullptr));
    } else {
        SLUICE_MUST(cuGraphCreate(&graph, 0));
        SLUICE_MUST(cuStreamBeginCaptureToGraph(busy.stream, graph, nullptr, nullptr, 0,
                                                CU_STREAM_CAPTURE_MODE_GLOBAL));
    }
    for (Word value = 0; value != usual_run; ++value)
        SLUICE_MUST(launch_step(busy.stream, busy.tally.word(), value));
    SLUICE_MUST(cuStreamEndCapture(busy.stream, &graph));
    std::size_t nodes = 0;
    SLUICE_MUST(cuGraphGetNodes(graph, nullptr, &nodes));
    expect(nodes == usual_run, "the graph has a node for each captured launch");
    SLUICE_MUST(cuGraphDestroy(graph));
    busy.tally.check(busy.stream);
}

}  // namespace sluice::test
