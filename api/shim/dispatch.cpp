// Finds the site of each thunk, and runs its hook.

#include <map>
#include <mutex>

#include "allocations.hpp"
#include "pacing.hpp"
#include "real_driver.hpp"
#include "runtime/process/lifecycle.hpp"
#include "runtime/process/settings.hpp"
#include "startup.hpp"
#include "treatments.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/heap.hpp"

namespace sluice::shim {
namespace {

struct Sites {
    explicit Sites(const sluice_front& given) : front(given), used(given.count) {}

    const sluice_front& front;
    std::array<Site, SLUICE_THUNK_COUNT> all;
    std::mutex mutex;
    std::size_t used;
    std::map<std::pair<void*, std::string>, std::size_t> spare_of;
};

std::atomic<Sites*> started_sites = nullptr;
/// The context last made current anywhere in the process.
std::atomic<CUcontext> chosen_context = nullptr;

Answer unavailable(Call& /*call*/) { return CUDA_ERROR_NOT_SUPPORTED; }

Hook bind_export(Sites& sites, Site& site, const sluice_export& function) {
    const std::lock_guard lock(sites.mutex);
    if (site.hook != nullptr) return site.hook;
    std::string_view name = function.name;
    site.real = function.address;
    site.is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
    if (site.is_per_thread) name = name.substr(0, name.rfind('_'));
    site.name = name.substr(0, name.find('_'));
    if (site.real == nullptr) return site.hook = unavailable;
    site.role = role_of(site.name);
    return site.hook =
               choose_hook(site, [&](const Signature& signature) { return signature.exported == name; });
}

void* address_of(const char* name, int version, bool is_per_thread) {
    // Per-thread streams came with this version, and with no change of signature.
    constexpr int first_per_thread_version = 7000;
    void* address = nullptr;
    CUdriverProcAddressQueryResult found{};
    real_driver().get_address(
        name, &address, is_per_thread ? std::max(version, first_per_thread_version) : version,
        is_per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : CU_GET_PROC_ADDRESS_LEGACY_STREAM,
        &found);
    return address;
}

/// A thunk for a function that the real driver has handed out. Null if there is none to spare.
void* thunk_for(const char* name, int asked_version, void* real) {
    Sites& sites = *started_sites;
    const std::lock_guard lock(sites.mutex);
    std::size_t& index = sites.spare_of[{real, name}];
    if (index == 0) {
        if (sites.used == sites.all.size()) return nullptr;
        index = sites.used++;
        Site& site = sites.all[index];
        site.real = real;
        site.name = name;
        site.role = role_of(name);
        // The address tells which version and which default stream the application has asked for.
        const auto is_of = [&](int version) {
            const bool is_legacy = real == address_of(name, version, false);
            site.is_per_thread = !is_legacy && real == address_of(name, version, true);
            return is_legacy || site.is_per_thread;
        };
        const Hook hook =
            choose_hook(site, [&](const Signature& signature) { return is_of(signature.version); });
        if (!site.is_per_thread) is_of(asked_version);
        site.hook = hook;
    }
    return const_cast<char*>(sites.front.thunks + index * SLUICE_THUNK_BYTES);
}

Answer run_beside_kept_blocks(Call& call, Hook hook) {
    if (const Answer refusal = call.site.guard != nullptr ? call.site.guard(call) : std::nullopt)
        return refusal;
    Answer answer = hook(call);
    if (!answer && call.site.may_allocate) answer = call.forward();
    if (!answer || *answer != CUDA_ERROR_OUT_OF_MEMORY || is_hopeless(call)) return answer;
    give_back_kept_blocks();
    return hook(call);
}

[[gnu::hot, gnu::noinline]] void* run_hook(std::uint32_t thunk, sluice_frame* frame) noexcept {
    Sites& sites = *started_sites;
    Site& site = sites.all[thunk];
    Hook hook = site.hook;
    // A forked child has no workers, and may take no lock.
    if (runtime::is_forked) [[unlikely]] {
        void* const real = thunk < sites.front.count ? sites.front.functions[thunk].address : site.real;
        if (real == nullptr) frame->result = CUDA_ERROR_NOT_SUPPORTED;
        return real;
    }
    const platform::NoCancelling uncancelled;
    // Once the real call has been made, its result stands.
    const platform::WaitForMemory patient;
    try {
        if (hook == nullptr) [[unlikely]]
            hook = bind_export(sites, site, sites.front.functions[thunk]);
        if (runtime::any_thread) [[unlikely]] {
            CUcontext chosen = chosen_context;
            if (chosen != nullptr && chosen != real_driver().current())
                real_driver().context_set_current(chosen);
        }
        Call call(site, *frame);
        Answer answer = has_kept_blocks ? run_beside_kept_blocks(call, hook) : hook(call);
        if (!answer && site.role != Role::none && is_observed()) answer = call.forward();
        if (!answer) return site.real;
        frame->result = *answer;
    } catch (const std::exception& error) {
        log::write(log::Level::error, site.name, ": ", error.what());
        frame->result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    return nullptr;
}

/// The driver leaves the processor's caches cold, so each line of code on a direct call's way shows.
[[gnu::hot]] void* dispatch(std::uint32_t thunk, sluice_frame* frame) noexcept {
    Site& site = started_sites.load()->all[thunk];
    const bool is_spared = site.hook != nullptr && !runtime::any_thread &&
                           (site.shortcut == Shortcut::always || Run::takes_shortcut(Call(site, *frame)));
    return is_spared ? site.real : run_hook(thunk, frame);
}

Answer get_address(Call& call, const char* name, void** address, int version) {
    const CUresult result = call.forward();
    if (result != CUDA_SUCCESS || *address == nullptr) return result;
    *address = thunk_for(name, version, *address);
    return *address != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

template <bool Creates>
Answer choose_context(Call& call) {
    // Making a context can wait for the GPU.
    if (Creates) go_direct(call);
    const CUresult result = call.forward();
    CUcontext current = result == CUDA_SUCCESS ? real_driver().current() : nullptr;
    if (current == nullptr || (current == chosen_context && !Creates)) return result;
    chosen_context = current;
    Gpu& gpu = *hold_stream(current, CU_STREAM_LEGACY)->gpu;
    if (Creates) gpu.was_created = true;
    start_worker(gpu);
    return result;
}

constexpr Row dispatch_table[] = {
    {"cuGetProcAddress", typed<get_address>},   {"cuCtxCreate", choose_context<true>},
    {"cuCtxSetCurrent", choose_context<false>}, {"cuCtxPushCurrent", choose_context<false>},
    {"cuCtxPopCurrent", choose_context<false>},
};

}  // namespace

constinit const std::span<const Row> dispatch_rows = dispatch_table;

void forget_chosen_context(CUcontext context) { chosen_context.compare_exchange_strong(context, nullptr); }

sluice_dispatch_type start_dispatching(const sluice_front& front) {
    started_sites = new Sites(front);
    report_at_exit(started_sites.load()->all);
    return dispatch;
}

}  // namespace sluice::shim
