// Process-wide settings, from SLUICE_* variables and from calls, which override them. Any thread may use
// them.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

#include "workers/device/worker.hpp"

namespace sluice::runtime {

/// What is read when something is started or opened. The wake mode and the log apply at once instead.
struct Settings {
    std::string driver = "cuda";
    /// CUDA's index of each device; empty for all.
    std::vector<int> devices;
    /// The paths of libraries; empty to search.
    std::string nvrtc;
    std::string cufft;
    std::string cublas;
    WorkerOptions worker;
    TimelineOptions timeline;
};

/// Whether each submit waits for its command.
inline std::atomic<bool> is_synchronous = false;

enum class ShimMode { off, on, force };

/// The shim's settings.
inline std::atomic<ShimMode> shim_mode = ShimMode::on;
inline std::atomic<bool> has_shim_stood_aside = false;
inline std::atomic<bool> any_thread = false;
inline std::atomic<bool> wants_report = false;

/// A million commands are 128 MB.
inline constexpr std::uint32_t most_capacity = std::uint32_t{1} << 20U;

/// Fails if a variable has a bad value.
Expected<Settings> settings();
/// Whatever the other settings are.
std::string chosen_driver();

/// `driver_is_loaded` makes it too late to change the driver or the devices, and
/// `device_is_started` a worker's options.
Status change_setting(std::string_view name, std::string_view value, bool driver_is_loaded,
                      bool device_is_started);

}  // namespace sluice::runtime
