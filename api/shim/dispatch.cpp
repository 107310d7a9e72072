// Finds the site of each thunk, and runs its hook.
#include <sluice/sluice.h>

#include <map>
#include <mutex>

#include "real_driver.hpp"
#include "report.hpp"
#include "runtime/lifecycle.hpp"
#include "runtime/settings.hpp"
#include "treatments.hpp"
#include "workers/log.hpp"
#include "workers/platform/heap.hpp"

namespace sluice::shim {
namespace {

struct Sites {
    explicit Sites(const Thunks& given)
        : thunks(given), all(given.name_count + Thunks::spare_count), used(given.name_count) {}

    const Thunks thunks;
    std::vector<Site> all;
    std::mutex mutex;
    std::size_t used;
    std::map<std::pair<void*, std::string>, std::size_t> spare_of;
};

Sites* sites = nullptr;
/// The context last made current anywhere in the process.
std::atomic<CUcontext> chosen_context = nullptr;

Answer unavailable(Call& /*call*/) {
    return real_driver().is_open ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NO_DEVICE;
}

Hook bind_export(Site& site, std::string_view name) {
    const std::lock_guard lock(sites->mutex);
    if (site.hook != nullptr) return site.hook;
    const RealDriver& real = real_driver();
    site.real = real.is_open ? real.library.symbol(std::string(name).c_str()) : nullptr;
    site.is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
    if (site.is_per_thread) name = name.substr(0, name.rfind('_'));
    site.name = name.substr(0, name.find('_'));
    const Treatment treatment = treatment_of(site.name);
    if (site.real == nullptr) return site.hook = unavailable;
    if (!real.why_inactive.empty()) return site.hook = pass_through;
    site.role = role_of(site.name);
    return site.hook = treatment.version == 0 || treatment.exported == name ? treatment.hook : go_direct;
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
    const std::lock_guard lock(sites->mutex);
    std::size_t& index = sites->spare_of[{real, name}];
    if (index == 0) {
        if (sites->used == sites->all.size()) return nullptr;
        index = sites->used++;
        Site& site = sites->all[index];
        const Treatment treatment = treatment_of(name);
        site.real = real;
        site.name = name;
        site.role = role_of(name);
        // The address tells which version and which default stream the application has asked for.
        const int version = treatment.version != 0 ? treatment.version : asked_version;
        const bool is_legacy = real == address_of(name, version, false);
        site.is_per_thread = !is_legacy && real == address_of(name, version, true);
        site.hook = treatment.version == 0 || is_legacy || site.is_per_thread ? treatment.hook : go_direct;
    }
    return const_cast<std::byte*>(sites->thunks.code + index * Thunks::bytes_each);
}

void* dispatch(std::uint32_t thunk, Frame* frame) noexcept {
    Site& site = sites->all[thunk];
    Hook hook = site.hook;
    // A forked child has no workers, and may take no lock.
    if (runtime::is_forked) [[unlikely]] {
        if (hook != nullptr && site.real != nullptr) return site.real;
        frame->result = CUDA_ERROR_NOT_SUPPORTED;
        return hook == nullptr ? real_driver().library.symbol(sites->thunks.names[thunk]) : nullptr;
    }
    // Once the real call has been made, its result stands.
    const platform::WaitForMemory patient;
    try {
        if (hook == nullptr) [[unlikely]]
            hook = bind_export(site, sites->thunks.names[thunk]);
        if (runtime::any_thread) [[unlikely]] {
            CUcontext chosen = chosen_context;
            if (chosen != nullptr && chosen != real_driver().current()) real_driver().set_current(chosen);
        }
        Call call(site, *frame);
        Answer answer = hook(call);
        // Of the calls that are timed, only launches have more arguments than fit the registers.
        if (!answer && site.role > Role::launch && is_observed()) answer = call.forward();
        if (!answer) return site.real;
        frame->result = *answer;
    } catch (const std::exception& error) {
        log::write(log::Level::error, site.name, ": ", error.what());
        frame->result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    return nullptr;
}

}  // namespace

Answer get_address(Call& call) {
    const CUresult result = call.forward();
    auto* const address = call.argument<void**>(1);
    if (result != CUDA_SUCCESS || *address == nullptr) return result;
    *address = thunk_for(call.argument<const char*>(0), call.argument<int>(2), *address);
    return *address != nullptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

Answer choose_context(Call& call) {
    // Making a context can wait for the GPU.
    if (call.site.name == "cuCtxCreate") go_direct(call);
    const CUresult result = call.forward();
    CUcontext current = result == CUDA_SUCCESS ? real_driver().current() : nullptr;
    if (current != nullptr && current != chosen_context) chosen_context = current;
    return result;
}

void forget_chosen_context(CUcontext context) { chosen_context.compare_exchange_strong(context, nullptr); }

}  // namespace sluice::shim

sluice::shim::Dispatch sluice_private_shim_v1(const sluice::shim::Thunks* thunks) {
    using namespace sluice::shim;
    sites = new Sites(*thunks);
    if (real_driver().why_inactive.empty()) report_at_exit(sites->all);
    return dispatch;
}

void sluice_private_shim_arrive_v1() {
    // Opening the real driver is what says why the shim is not active.
    if (!sluice::platform::is_driver_a_stand_in()) sluice::shim::real_driver();
}

int32_t sluice_shim_is_active() {
    return sluice::platform::is_driver_a_stand_in() && sluice::shim::real_driver().why_inactive.empty() ? 1
                                                                                                        : 0;
}
