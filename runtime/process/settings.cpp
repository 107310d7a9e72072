#include "runtime/process/settings.hpp"

#include <map>

#include "runtime/process/setting_values.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/process.hpp"
#include "workers/base/trace/nvtx.hpp"
#include "workers/base/trace/recorder.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

using Text = std::string_view;

template <class Target>
Status parse_size(Text value, Target& target, std::uint64_t least, std::uint64_t most) {
    SLUICE_LET(size, read_size(value, least, most));
    target = static_cast<decltype(+target)>(size);
    return {};
}

Status parse_devices(Text value, Settings& settings) {
    SLUICE_LET(ordinals, read_devices(value));
    settings.devices = ordinals;
    return {};
}

Status parse_driver(Text value, Settings& settings) {
    const bool is_path = value.find_first_of("./\\") != Text::npos;
    if (!is_path && lower_case(value) != "cuda" && lower_case(value) != "host") {
        return failure(Code::invalid_setting, "expected cuda, host or the path of a library");
    }
    settings.driver = value == "libcuda.so.1" ? "cuda" : is_path ? std::string(value) : lower_case(value);
    return {};
}

template <std::atomic<bool>& Target>
Status parse_switch(Text value, Settings& /*settings*/) {
    return choose<bool>(value, Target, {{"0", false}, {"1", true}});
}

template <std::string Settings::*Path>
Status parse_library(Text value, Settings& settings) {
    SLUICE_LET(path, read_path(value, {"search", "a search"}));
    settings.*Path = path;
    return {};
}

struct Setting {
    Text name;
    Status (*parse)(Text value, Settings& settings);
};

constexpr std::array<Setting, setting_names.size()> known_settings{{
    {"driver", parse_driver},
    {"devices", parse_devices},
    {"nvrtc", parse_library<&Settings::nvrtc>},
    {"cufft", parse_library<&Settings::cufft>},
    {"cublas", parse_library<&Settings::cublas>},
    {"staging",
     [](Text value, Settings& settings) {
         return parse_size(value, settings.worker.staging_bytes, Staging::least_bytes,
                           std::uint64_t{16} << 30U);
     }},
    {"completion",
     [](Text value, Settings& settings) {
         return choose<bool>(value, settings.worker.use_events, {{"word", false}, {"events", true}});
     }},
    {"batching",
     [](Text value, Settings& settings) {
         using enum BatchingMode;
         return choose<BatchingMode>(value, settings.timeline.batching,
                                     {{"on", on}, {"off", off}, {"force", force}});
     }},
    {"capacity",
     [](Text value, Settings& settings) {
         return parse_size(value, settings.timeline.capacity, 1, most_capacity);
     }},
    {"wake",
     [](Text value, Settings& /*settings*/) {
         using enum WakeMode;
         return choose<WakeMode>(value, wake_mode,
                                 {{"balanced", balanced}, {"latency", latency}, {"throughput", throughput}});
     }},
    {"sync", parse_switch<is_synchronous>},
    {"any_thread", parse_switch<any_thread>},
    {"report", parse_switch<wants_report>},
    {"shim",
     [](Text value, Settings& /*settings*/) {
         using enum ShimMode;
         ShimMode mode = on;
         SLUICE_TRY(choose<ShimMode>(value, mode, {{"on", on}, {"off", off}, {"force", force}}));
         if (mode != off && has_shim_stood_aside)
             return failure(Code::too_late, "the shim was off when CUDA was first called");
         shim_mode = mode;
         return Status{};
     }},
    {"delay",
     [](Text value, Settings& /*settings*/) { return parse_size(value, delay_microseconds, 0, 1'000'000); }},
    {"log",
     [](Text value, Settings& /*settings*/) {
         using enum log::Level;
         return choose<log::Level>(lower_case(value) == "warn" ? "warning" : value, log::threshold,
                                   {{"off", off},
                                    {"error", error},
                                    {"warning", warning},
                                    {"info", info},
                                    {"debug", debug},
                                    {"trace", trace}});
     }},
    {"log_file",
     [](Text value, Settings& /*settings*/) {
         SLUICE_LET(path, read_path(value, {"stderr", "standard error"}));
         return log::write_to(path);
     }},
    {"trace",
     [](Text value, Settings& /*settings*/) {
         SLUICE_LET(path, read_path(value));
         return trace::write_to(path);
     }},
    {"trace_limit",
     [](Text value, Settings& /*settings*/) {
         std::uint64_t bytes = 0;
         SLUICE_TRY(parse_size(value, bytes, trace::least_limit, std::uint64_t{16} << 30U));
         trace::limit = bytes;
         return Status{};
     }},
    {"nvtx",
     [](Text value, Settings& /*settings*/) {
         bool is_wanted = false;
         SLUICE_TRY(choose<bool>(value, is_wanted, {{"0", false}, {"1", true}}));
         if (is_wanted) trace::nvtx::prepare();
         trace::set_output(trace::Output::nvtx, is_wanted);
         return Status{};
     }},
}};

static_assert(std::ranges::equal(known_settings, setting_names, {}, &Setting::name));

/// `name` is in lower case. Null if there is no such setting.
const Setting* find_setting(Text name) {
    const auto* const found = std::ranges::find(known_settings, name, &Setting::name);
    return found != known_settings.end() ? found : nullptr;
}

/// `shown` is the name as the user gave it.
Status apply(const Setting& setting, Text shown, Text value, Settings& settings) {
    const Status parsed = setting.parse(bare_value(value), settings);
    if (parsed.ok()) return {};
    return failure(parsed.code() == Code::too_late ? Code::too_late : Code::invalid_setting, shown,
                   " cannot be \"", value, "\": ", parsed.message());
}

struct Store {
    Store() {
        // That is how NVIDIA's profilers attach.
        trace::set_output(trace::Output::nvtx, !platform::variable("NVTX_INJECTION64_PATH").empty());
        auto variables = platform::variables_with_prefix("");
        // Of two that differ only in case, the one in capitals comes last, and counts.
        std::ranges::sort(variables, std::greater());
        for (const auto& [variable, value] : variables) {
            const std::string name = lower_case(variable);
            if (!name.starts_with(lower_case(variable_prefix)) || bare_value(value).empty()) continue;
            // Any other is not Sluice's business, and the sluice command points out likely misspellings.
            const Setting* const setting = find_setting(Text(name).substr(variable_prefix.size()));
            if (setting == nullptr) continue;
            mistakes.erase(setting->name);
            if (Status status = apply(*setting, variable, value, settings); !status.ok())
                mistakes[setting->name] = std::move(status);
        }
    }

    std::mutex mutex;
    Settings settings;
    std::map<Text, Status> mistakes;
};

Store& store() {
    static auto* const instance = new Store;
    return *instance;
}

}  // namespace

Expected<Settings> settings() {
    const std::lock_guard lock(store().mutex);
    if (!store().mistakes.empty()) return store().mistakes.begin()->second;
    return store().settings;
}

std::string chosen_driver() {
    const std::lock_guard lock(store().mutex);
    return store().settings.driver;
}

Status change_setting(std::string_view name, std::string_view value, bool driver_is_loaded,
                      bool device_is_started) {
    const std::string lower = lower_case(trimmed(name));
    const Setting* const setting = find_setting(lower);
    if (setting == nullptr) {
        return failure(Code::invalid_setting, "there is no setting ", name, ": the nearest is ",
                       nearest_setting(lower));
    }
    const std::lock_guard lock(store().mutex);
    Settings changed = store().settings;
    SLUICE_TRY(apply(*setting, name, value, changed));
    if (driver_is_loaded &&
        (changed.driver != store().settings.driver || changed.devices != store().settings.devices)) {
        return failure(Code::too_late, name,
                       " cannot change once a driver is loaded: set it before any other call");
    }
    if (device_is_started && changed.worker != store().settings.worker) {
        return failure(Code::too_late, name,
                       " cannot change once a device has started: set it before the first stream or buffer, "
                       "or after sluice_gpu_release");
    }
    store().settings = std::move(changed);
    store().mistakes.erase(setting->name);
    return {};
}

}  // namespace sluice::runtime
