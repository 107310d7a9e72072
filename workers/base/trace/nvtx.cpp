#include "workers/base/trace/nvtx.hpp"

#include <nvtx3/nvToolsExt.h>

#include "ir/text.hpp"
#include "workers/base/platform/heap.hpp"
#include "workers/base/trace/event.hpp"

namespace sluice::trace::nvtx {
namespace {

nvtxDomainHandle_t domain() {
    static const nvtxDomainHandle_t handle = nvtxDomainCreateA("Sluice");
    return handle;
}

/// Points into the message. A profiler gives each category a row of its own.
nvtxEventAttributes_t attributes_of(const std::string& message, std::uint64_t category) {
    nvtxEventAttributes_t attributes{};
    attributes.version = NVTX_VERSION;
    attributes.size = sizeof attributes;
    attributes.category = static_cast<std::uint32_t>(category);
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = message.c_str();
    return attributes;
}

}  // namespace

void prepare() { domain(); }

void push(std::string_view names) noexcept {
    const platform::WaitForMemory patient;
    const std::string message = readable(names);
    const nvtxEventAttributes_t attributes = attributes_of(message, 0);
    nvtxDomainRangePushEx(domain(), &attributes);
}

void pop() noexcept { nvtxDomainRangePop(domain()); }

std::uint64_t start(std::uint64_t stream, std::string_view state, std::string_view names) noexcept {
    const platform::WaitForMemory patient;
    const std::string message = text("stream ", stream, " ", state, ": ", readable(names));
    const nvtxEventAttributes_t attributes = attributes_of(message, stream);
    return nvtxDomainRangeStartEx(domain(), &attributes);
}

void end(std::uint64_t range) noexcept { nvtxDomainRangeEnd(domain(), range); }

}  // namespace sluice::trace::nvtx
