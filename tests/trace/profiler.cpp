// Prints the NVTX ranges of the process that loads it.
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <cstdio>

namespace {

std::atomic<nvtxRangeId_t> ranges = 0;

nvtxDomainHandle_t create_domain(const char* name) {
    std::fprintf(stderr, "domain %s\n", name);
    return nullptr;
}

int push_range(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
    return std::fprintf(stderr, "push %s\n", attributes->message.ascii);
}

int pop_range(nvtxDomainHandle_t /*domain*/) { return std::fputs("pop\n", stderr); }

nvtxRangeId_t start_range(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* attributes) {
    std::fprintf(stderr, "start %s\n", attributes->message.ascii);
    return ++ranges;
}

void end_range(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t /*range*/) { std::fputs("end\n", stderr); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX's name
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS))
        ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size);
    const auto set = [&](int index, auto* function) {
        *table[index] = reinterpret_cast<NvtxFunctionPointer>(function);
    };
    set(NVTX_CBID_CORE2_DomainCreateA, create_domain);
    set(NVTX_CBID_CORE2_DomainRangePushEx, push_range);
    set(NVTX_CBID_CORE2_DomainRangePop, pop_range);
    set(NVTX_CBID_CORE2_DomainRangeStartEx, start_range);
    set(NVTX_CBID_CORE2_DomainRangeEnd, end_range);
    return 1;
}
