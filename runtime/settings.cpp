#include "runtime/settings.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>

#include "workers/log.hpp"
#include "workers/platform/process.hpp"
#include "workers/trace/nvtx.hpp"
#include "workers/trace/recorder.hpp"

namespace sluice::runtime {
namespace {

using Text = std::string_view;

constexpr Text variable_prefix = "SLUICE_";

/// The message of a parser's failure says what it expected.
template <class T, class Target>
Status choose(Text value, Target& target, std::initializer_list<std::pair<Text, T>> choices) {
    std::string names;
    for (const auto& [name, choice] : choices) {
        if (name == value) {
            target = choice;
            return {};
        }
        names += text(names.empty() ? "" : ", ", name);
    }
    return failure(Code::invalid_setting, "expected one of ", names);
}

/// A number with an optional K, M or G, which count in 1,024s.
template <class T>
Status parse_size(Text value, T& target, std::uint64_t least, std::uint64_t most) {
    const std::size_t unit = value.empty() ? Text::npos : Text("KMG").find(value.back());
    const std::size_t shift = unit == Text::npos ? 0 : 10 * (unit + 1);
    if (unit != Text::npos) value.remove_suffix(1);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (error != std::errc() || end != value.data() + value.size() || number > most >> shift ||
        number << shift < least) {
        return failure(Code::invalid_setting, "expected a number from ", least, " to ", most,
                       ", which may end in K, M or G");
    }
    target = static_cast<T>(number << shift);
    return {};
}

Status parse_devices(Text value, Settings& settings) {
    constexpr Text prefix = "cuda:";
    std::vector<int> ordinals;
    for (std::size_t start = 0; start <= value.size();) {
        Text item = value.substr(start, value.find(',', start) - start);
        start += item.size() + 1;
        if (item.starts_with(prefix)) item.remove_prefix(prefix.size());
        if (!parse_size(item, ordinals.emplace_back(), 0, 1023).ok()) {
            return failure(Code::invalid_setting, "expected a list such as cuda:0,cuda:1");
        }
    }
    settings.devices = std::move(ordinals);
    return {};
}

Status parse_driver(Text value, Settings& settings) {
    if (value != "cuda" && value != "host" && value.find_first_of("./\\") == Text::npos) {
        return failure(Code::invalid_setting, "expected cuda, host or the path of a library");
    }
    settings.driver = value;
    return {};
}

template <std::atomic<bool>& Target>
Status parse_switch(Text value, Settings& /*settings*/) {
    return choose<bool>(value, Target, {{"0", false}, {"1", true}});
}

template <std::string Settings::*Path>
Status parse_library(Text value, Settings& settings) {
    settings.*Path = value;
    return {};
}

struct Setting {
    Text name;
    Status (*parse)(Text value, Settings& settings);
};

constexpr std::array<Setting, 20> known_settings{{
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
         return choose<ShimMode>(value, shim_mode, {{"on", on}, {"off", off}, {"force", force}});
     }},
    {"delay",
     [](Text value, Settings& settings) {
         return parse_size(value, settings.worker.delay_microseconds, 0, 1'000'000);
     }},
    {"log",
     [](Text value, Settings& /*settings*/) {
         using enum log::Level;
         return choose<log::Level>(value, log::threshold,
                                   {{"off", off},
                                    {"error", error},
                                    {"warning", warning},
                                    {"info", info},
                                    {"debug", debug},
                                    {"trace", trace}});
     }},
    {"log_file", [](Text value, Settings& /*settings*/) { return log::write_to(std::string(value)); }},
    {"trace", [](Text value, Settings& /*settings*/) { return trace::write_to(std::string(value)); }},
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

std::size_t edit_distance(Text from, Text to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
            diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
        }
    }
    return row.back();
}

/// Independent of the host's locale.
std::string shift_case(Text name, char from, char to) {
    std::string shifted(name);
    for (char& letter : shifted) {
        if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
    }
    return shifted;
}

std::string as_given(Text name, bool is_variable) {
    return is_variable ? text(variable_prefix, shift_case(name, 'a', 'A')) : std::string(name);
}

Status apply(Text name, Text value, Settings& settings, bool is_variable) {
    const Setting& nearest = *std::min_element(
        known_settings.begin(), known_settings.end(), [&](const Setting& a, const Setting& b) {
            return edit_distance(name, a.name) < edit_distance(name, b.name);
        });
    if (nearest.name != name) {
        return failure(Code::invalid_setting, "there is no setting ", as_given(name, is_variable),
                       ": the nearest is ", as_given(nearest.name, is_variable));
    }
    const Status parsed = nearest.parse(value, settings);
    if (parsed.ok()) return {};
    return failure(Code::invalid_setting, as_given(name, is_variable), " cannot be \"", value,
                   "\": ", parsed.message());
}

/// Variables that say where Sluice is installed, or that belong to its tests.
bool is_not_a_setting(Text name) {
    return name == "root" || name == "dir" || name == "home" || name.starts_with("test_") ||
           name.starts_with("tap_");
}

struct Store {
    Store() {
        // That is how NVIDIA's profilers attach.
        trace::set_output(trace::Output::nvtx,
                          !platform::variables_with_prefix("NVTX_INJECTION64_PATH").empty());
        for (const auto& [variable, value] : platform::variables_with_prefix(variable_prefix)) {
            const std::string name = shift_case(Text(variable).substr(variable_prefix.size()), 'A', 'a');
            if (value.empty() || is_not_a_setting(name)) continue;
            if (Status status = apply(name, value, settings, true); !status.ok())
                mistakes[name] = std::move(status);
        }
    }

    std::mutex mutex;
    Settings settings;
    std::map<std::string, Status> mistakes;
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

Status change_setting(std::string_view name, std::string_view value, bool driver_is_loaded) {
    const std::lock_guard lock(store().mutex);
    Settings changed = store().settings;
    SLUICE_TRY(apply(name, value, changed, false));
    if (driver_is_loaded &&
        (changed.driver != store().settings.driver || changed.devices != store().settings.devices)) {
        return failure(Code::too_late, name,
                       " cannot change once a driver is loaded: set it before any other call");
    }
    store().settings = std::move(changed);
    store().mistakes.erase(std::string(name));
    return {};
}

}  // namespace sluice::runtime
