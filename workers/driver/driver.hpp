#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "workers/base/platform/library.hpp"
#include "workers/driver/entry_points.hpp"

namespace sluice {

/// One life of a primary context. A reset keeps the context's handle, but the next life has another id.
struct ContextLife {
    int ordinal = 0;
    CUcontext handle = nullptr;
    unsigned long long id = 0;
    /// Set once a reset has been noticed, or announced.
    mutable std::atomic<bool> is_over = false;

    /// What users of the context are told from then on.
    [[nodiscard]] Status ending() const;
};

/// What the driver knows of an address. All is zero for pageable memory.
struct PointerFacts {
    [[nodiscard]] bool holds(CUdeviceptr address, std::size_t bytes) const {
        return address >= start && address - start < size && bytes <= size - (address - start);
    }

    CUresult result = CUDA_SUCCESS;
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = 0;
    CUcontext context = nullptr;
    /// Of the allocation.
    CUdeviceptr start = 0;
    std::size_t size = 0;
};

/// The table of driver functions, filled from the real driver or from a stand-in. Any thread may use it.
struct Driver {
#define SLUICE_MEMBER(member, name, version) PFN_##name##_v##version member = nullptr;
    SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_MEMBER)
#undef SLUICE_MEMBER

    std::string library;
    int version = 0;
    int devices = 0;
    bool is_host = false;
    /// Set in a copy of the table that serves one life of one context.
    const ContextLife* life = nullptr;

    /// Whether that life is over, so that none of its handles and addresses may reach the driver: they may
    /// be dangling, or another owner's by now. Asking takes 16 ns on an H100.
    [[nodiscard]] bool is_stale() const;
    /// Whether it has really ended, rather than been given up.
    [[nodiscard]] bool has_been_reset() const;

    /// Loads and initialises "cuda", "host" or the library at a path. There is at least one device.
    static Expected<Driver> load(const std::string& choice);

    static std::string library_of(const std::string& choice);
    /// Checks the version and finds every function, without initialising anything.
    Status fill_from(const std::function<void*(const char*)>& symbol);

    /// The result as a status whose message starts with `what`.
    Status check(CUresult result, std::string_view what) const {
        return result == CUDA_SUCCESS ? Status{} : explain(result, what);
    }

    [[nodiscard]] PointerFacts facts_of(CUdeviceptr address) const;
    [[nodiscard]] std::string name_of(int ordinal) const;
    Expected<std::size_t> memory_of(int ordinal) const;
    /// Zero if the driver does not know the attribute.
    [[nodiscard]] int attribute(int ordinal, CUdevice_attribute which) const;

    /// 90 for sm_90.
    [[nodiscard]] int architecture_of(int ordinal) const;

    /// False before CUDA 12.8, whether of the driver or of the headers.
    [[nodiscard]] bool can_batch_copies() const;
    /// Issues copies that run in any order among themselves, and read their sources in stream order. None may
    /// be empty, and the stream may be neither the legacy one nor capturing. Allocates nothing. Returns
    /// CUDA_ERROR_NOT_SUPPORTED unless can_batch_copies().
    CUresult copy_batch(std::span<CUdeviceptr> destinations, std::span<CUdeviceptr> sources,
                        std::span<std::size_t> sizes, CUstream stream) const;

private:
    Status explain(CUresult result, std::string_view what) const;
};

/// Whether the error leaves the context unusable.
bool is_fatal(CUresult result);

}  // namespace sluice
