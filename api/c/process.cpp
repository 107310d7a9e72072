// Settings, the driver, devices and clients.
#include "guard.hpp"
#include "runtime/memory/memory.hpp"
#include "shim_hooks.hpp"

using namespace sluice;
using namespace sluice::api;

const char* sluice_version() { return SLUICE_VERSION_TEXT; }

sluice_status sluice_configure(const char* name, const char* value, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_TRY(require(name, "name"));
        SLUICE_TRY(require(value, "value"));
        return runtime::configure(name, value);
    });
}

sluice_status sluice_driver_describe(sluice_driver_info* info, sluice_error* error) {
    return guard_info(info, error, [](sluice_driver_info& filled) {
        SLUICE_LET(process, runtime::process());
        filled.version = process->driver.version;
        filled.is_host = process->driver.is_host ? 1 : 0;
        filled.device_count = process->workers.size();
        copy_text(filled.library, process->driver.library);
        return Status{};
    });
}

sluice_status sluice_device_describe(int32_t device, sluice_device_info* info, sluice_error* error) {
    return guard_info(info, error, [&](sluice_device_info& filled) {
        SLUICE_LET(process, runtime::process());
        SLUICE_LET(ordinal, process->workers.ordinal_of(device));
        const Driver& driver = process->driver;
        filled.ordinal = ordinal;
        filled.is_host = driver.is_host ? 1 : 0;
        filled.multiprocessors = driver.attribute(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        filled.compute_major = driver.attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        filled.compute_minor = driver.attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        SLUICE_LET(memory, driver.memory_of(ordinal));
        filled.memory = memory;
        copy_text(filled.name, driver.name_of(ordinal));
        return Status{};
    });
}

sluice_status sluice_client_open(const sluice_client_options* options, sluice_client* client,
                                 sluice_error* error) {
    return guard_handle(client, error, [&]() -> Expected<runtime::Handle> {
        SLUICE_LET(given, read_options(options));
        auto opened = runtime::open_client(
            {given.device_memory_cap, given.pinned_memory_cap, given.name != nullptr ? given.name : ""});
        const platform::WaitForMemory patient;
        shim::await_reads();
        return opened;
    });
}

sluice_status sluice_client_cancel(sluice_client client, int32_t what, sluice_error* error) {
    return guard(error, [&] {
        if (what != SLUICE_CANCEL_ALL && what != SLUICE_CANCEL_DOWNLOADS)
            return failure(Code::invalid_argument, "what is ", what, ": use a SLUICE_CANCEL_ constant");
        SLUICE_LET(held, runtime::hold<runtime::Client>(client));
        what == SLUICE_CANCEL_ALL ? held->abort() : held->drop_downloads();
        return Status{};
    });
}

sluice_status sluice_client_close(sluice_client client, int64_t timeout, sluice_error* error) {
    return guard_timed(timeout, error,
                       [&](Time deadline) { return runtime::close_client(client, deadline); });
}

sluice_status sluice_device_check_health(sluice_client client, int32_t device, sluice_error* error) {
    return guard(error, [&] {
        SLUICE_LET(owner, runtime::hold_device(client, device));
        return owner.device->worker->health();
    });
}

sluice_status sluice_device_trim(sluice_client client, int32_t device, int64_t timeout, sluice_error* error) {
    return guard_timed(timeout, error,
                       [&](Time deadline) { return runtime::trim(client, device, deadline); });
}
