// Starts the shim, on the first call that comes through a front.
#include <sluice/sluice.h>

#include <dlfcn.h>

#include "real_driver.hpp"
#include "treatments.hpp"
#include "workers/base/platform/output_file.hpp"
#include "workers/base/platform/process.hpp"

namespace sluice::shim {
namespace {

thread_local sluice_front* arriving_front = nullptr;
std::atomic<bool> has_tried = false;
std::atomic<sluice_dispatch_type> started = nullptr;

void start(sluice_front& front) noexcept try {
    if (has_tried.exchange(true)) return;
    if (!front.had_standard_error) platform::has_standard_error = false;
    const Status opened = open_real_driver(front);
    if (!opened.ok()) return say_inactive(opened.message());
    started = start_dispatching(front);
} catch (const std::exception&) {
    // With no memory, the program runs as it would without the shim.
}

}  // namespace
}  // namespace sluice::shim

using namespace sluice::shim;

// dlsym runs the resolver of an indirect function under the loader's lock, and that is the only way to hold
// it. No thread can then get at the driver between its loading and its covering. A lock of Sluice's own would
// also deadlock with a library's constructor that calls CUDA.
extern "C" {
// Clang would mangle the name of a static function.
static void (*start_arriving_front())() asm("start_arriving_front");
[[gnu::used]] static void (*start_arriving_front())() {
    if (arriving_front != nullptr) start(*arriving_front);
    return sluice_private_shim_arrive_v1;
}
[[gnu::visibility("default"), gnu::ifunc("start_arriving_front")]] void sluice_private_shim_start();
}

sluice_dispatch_type sluice_private_shim_v2(sluice_front* front) {
    Dl_info unused;
    void* self = nullptr;
    dladdr1(&has_tried, &unused, &self, RTLD_DL_LINKMAP);
    arriving_front = front;
    std::ignore = dlsym(self, "sluice_private_shim_start");
    arriving_front = nullptr;
    return started;
}

void sluice_private_shim_arrive_v1() {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (driver != nullptr && dlsym(driver, "sluice_stand_in") != nullptr) return;
    sluice::platform::start_shim(false);
    if (!has_tried) say_inactive("the real driver was loaded first; start the program with sluice run");
}

int32_t sluice_shim_is_active() {
    // An auditor shows itself only once there is a driver to cover.
    sluice::platform::start_shim(sluice::platform::variable("LD_AUDIT").find("sluice") != std::string::npos);
    return started != nullptr && check_routes().ok() ? 1 : 0;
}
