#include "workers/driver/context.hpp"

namespace sluice {

Expected<Context> PrimaryHold::retain(const Driver& driver, int ordinal, CUcontext other) {
    driver_ = driver;
    const std::string what = text("starting CUDA device ", ordinal);
    SLUICE_TRY(driver.check(driver.device_get(&device_, ordinal), what));
    life_.handle = other;
    if (other == nullptr) SLUICE_TRY(driver.check(driver.primary_retain(&life_.handle, device_), what));
    is_held_ = other == nullptr;
    SLUICE_TRY(driver.check(driver.context_id(life_.handle, &life_.id), what));
    life_.ordinal = ordinal;
    driver_.life = &life_;
    return Context{&driver_, ordinal, life_.handle};
}

void PrimaryHold::release() {
    if (std::exchange(is_held_, false)) driver_.primary_release(device_);
}

ContextScope::ContextScope(const Context& context, int attempts)
    : driver_(*context.driver),
      handle_(context.handle),
      is_stale_(driver_.is_stale()),
      was_current_(is_current()),
      relaxed_(driver_.exchange_capture_mode(&capture_mode_) == CUDA_SUCCESS) {
    if (is_stale_) pushed_ = CUDA_ERROR_CONTEXT_IS_DESTROYED;
    if (is_stale_ || was_current_) return;
    do {
        pushed_ = driver_.context_push(handle_);
    } while (pushed_ != CUDA_SUCCESS && --attempts > 0);
}

ContextScope::~ContextScope() {
    if (relaxed_) driver_.exchange_capture_mode(&capture_mode_);
    if (pushed_ != CUDA_SUCCESS) return;
    if (CUcontext popped = nullptr; !was_current_) {
        driver_.context_pop(&popped);
    } else if (!is_current()) {
        // A borrower has chosen another device.
        driver_.context_set_current(handle_);
    }
}

bool ContextScope::is_current() const {
    CUcontext current = nullptr;
    return driver_.context_get_current(&current) == CUDA_SUCCESS && current == handle_;
}

Status pin(const Driver& driver, void* memory, std::size_t size, Pinning& pinning, CUdeviceptr& address) {
    const std::string what =
        text("pinning ", size, " bytes at ", Hex{reinterpret_cast<std::uintptr_t>(memory)});
    const CUresult result =
        driver.host_register(memory, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
        return failure(Code::overlap, what, ": some of them are already registered");
    }
    SLUICE_TRY(driver.check(result, what));
    // A failure unpins here, while the context is still current.
    Pinning made(driver, memory);
    SLUICE_TRY(driver.check(driver.host_device_pointer(&address, memory, 0), what));
    pinning = std::move(made);
    return {};
}

}  // namespace sluice
