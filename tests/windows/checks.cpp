// Checks the one behaviour that its argument names.
#include <sluice/sluice.hpp>

#include <windows.h>

#include <atomic>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <thread>

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

#define CHECK(condition) \
    ((condition) ? void() : throw std::runtime_error("line " + std::to_string(__LINE__) + ": " #condition))

fs::path program_path() {
    std::wstring path(32768, L'\0');
    path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
    return path;
}

fs::path kernels_path() { return program_path().parent_path() / "../lib/kernels/windows_kernels.host"; }

/// Empty, in the working directory.
fs::path new_directory(const fs::path& name) {
    fs::remove_all(name);
    fs::create_directory(name);
    return fs::absolute(name);
}

std::string utf8(const fs::path& path) {
    const std::u8string text = path.u8string();
    return {text.begin(), text.end()};
}

template <class Action>
bool fails_with(sluice_status status, std::string_view words, Action action) {
    try {
        static_cast<void>(action());
    } catch (const sluice::Error& error) {
        std::cout << error.what() << '\n';
        return error.status() == status &&
               std::string_view(error.what()).find(words) != std::string_view::npos;
    }
    return false;
}

struct Rig {
    sluice::Client client;
    sluice::Device device = client.device(0);
    sluice::Stream stream = device.stream();
    sluice::Module module = device.load_module_file(kernels_path());
};

void threads_share_a_stream() {
    const Rig rig;
    const auto total = rig.stream.allocate<std::uint32_t>(1);
    std::array<std::uint32_t, 1> value{};
    rig.stream.upload(total, value);
    std::vector<std::jthread> threads;
    for (std::uint32_t amount = 1; amount <= 4; ++amount) {
        threads.emplace_back([&, amount, add = rig.module.kernel("add")] {
            for (int count = 1; count <= 5000; ++count) {
                const sluice::Ticket added = rig.stream.launch(add, {1, 1}, total, amount);
                if (count % 250 == 0) CHECK(added.wait(60s));
            }
        });
    }
    threads.clear();
    rig.stream.download(value, total).wait();
    CHECK(value[0] == 5000 * (1 + 2 + 3 + 4));
}

void a_wait_times_out_and_a_notifier_is_an_event() {
    // With no spinning, each wait is a sleep.
    sluice::configure("wake", "throughput");
    const Rig rig;
    std::array<std::uint32_t, 1> released{};
    const auto pinned = rig.device.pin(std::span<std::uint32_t>(released));
    const sluice::Ticket held = rig.stream.launch(rig.module.kernel("hold"), {1, 1}, pinned);

    sluice_notifier notifier = 0;
    std::int64_t descriptor = 0;
    CHECK(sluice_notifier_open(&notifier, &descriptor, nullptr) == SLUICE_OK);
    auto* const event = reinterpret_cast<HANDLE>(descriptor);
    CHECK(sluice_notifier_watch(notifier, held.handle(), 7, nullptr) == SLUICE_OK);
    for (const std::chrono::microseconds timeout : {100us, 5'000us, 70'000us}) {
        const auto start = std::chrono::steady_clock::now();
        CHECK(!held.wait(timeout));
        CHECK(std::chrono::steady_clock::now() - start >= timeout);
    }
    CHECK(WaitForSingleObject(event, 0) == WAIT_TIMEOUT);

    std::atomic_ref(released[0]).store(1);
    CHECK(WaitForSingleObject(event, INFINITE) == WAIT_OBJECT_0);
    CHECK(WaitForSingleObject(event, 0) == WAIT_OBJECT_0);
    sluice_ticket ended{};
    std::uint64_t tag = 0;
    CHECK(sluice_notifier_take(notifier, &ended, &tag, nullptr) == SLUICE_OK && tag == 7);
    CHECK(WaitForSingleObject(event, 0) == WAIT_TIMEOUT);
}

void a_fault_loses_the_device() {
    const Rig rig;
    CHECK(rig.stream.launch(rig.module.kernel("fault"), {1, 1}).status(60s) == SLUICE_DEVICE_LOST);
}

void the_stand_ins_for_libraries_are_found() {
    const Rig rig;
    const auto input = rig.stream.allocate<float>(4);
    const auto output = rig.stream.allocate<float>(4);
    std::array<float, 4> result{};
    rig.stream.upload(input, std::array{1.F, 2.F, 3.F, 4.F});
    rig.stream.fft(rig.device.fft({.width = 2}), output, input);
    rig.stream.download(result, output).wait();
    for (std::size_t index = 0; const float wanted : {4.F, 6.F, -2.F, -2.F})
        CHECK(std::abs(result.at(index++) - wanted) < 1e-5F);
    rig.stream.gemm({.rows = 2, .columns = 2, .depth = 2}, output, input, input);
    rig.stream.download(result, output).wait();
    CHECK((result == std::array{7.F, 10.F, 15.F, 22.F}));
}

void paths_may_have_any_letters() {
    const fs::path directory = new_directory(L"mesur\u00e9 \u6e2c\u5b9a");
    fs::copy_file(kernels_path(), directory / "kernels.host");
    fs::copy_file(program_path().replace_filename("sluice_host_driver.dll"), directory / "driver.dll");
    // As a host with another C library would set them.
    SetEnvironmentVariableW(L"SLUICE_DRIVER", (directory / "driver.dll").c_str());
    SetEnvironmentVariableW(L"Sluice_Log_File", (directory / "log.txt").c_str());
    sluice::configure("log", "info");

    const sluice::Client client;
    CHECK(client.device(0).load_module_file(directory / "kernels.host").kernel("add").handle() != 0);
    std::string line;
    std::getline(std::ifstream(directory / "log.txt"), line);
    CHECK(line.find(utf8(directory / "driver.dll")) != std::string::npos);
}

void a_truncated_module_is_refused() {
    const Rig rig;
    std::vector<std::byte> image(fs::file_size(kernels_path()));
    std::ifstream(kernels_path(), std::ios::binary)
        .read(reinterpret_cast<char*>(image.data()), static_cast<std::streamsize>(image.size()));
    for (const std::size_t size : {std::size_t{2}, std::size_t{200}, image.size() / 2, image.size() - 1})
        CHECK(fails_with(SLUICE_INVALID_MODULE, "truncated", [&] {
            return rig.device.load_module({image.data(), size});
        }));
    CHECK(rig.device.load_module(image).kernel("add").handle() != 0);
}

void an_unloaded_module_leaves_nothing() {
    const fs::path directory = new_directory("temporary");
    SetEnvironmentVariableW(L"TMP", directory.c_str());
    const fs::path leftover = directory / "sluice-module-1-1-1.dll";
    std::ofstream(leftover) << "of an earlier process";
    fs::last_write_time(leftover, fs::file_time_type::clock::now() - 24h);

    const auto files = [&] { return std::distance(fs::directory_iterator(directory), {}); };
    const Rig rig;
    CHECK(!fs::exists(leftover));
    const auto before = files();
    {
        std::vector<sluice::Module> modules(20);
        for (sluice::Module& module : modules) module = rig.device.load_module_file(kernels_path());
        CHECK(files() == before + 20);
    }
    // They are unloaded in the background.
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (files() != before) CHECK(std::chrono::steady_clock::now() < deadline);
}

void a_thread_that_ends_gives_up_its_loan() {
    const Rig rig;
    // Not one of winpthreads', as a host's would not be.
    const auto borrow = [](void* stream) -> DWORD {
        sluice::RawStream raw = nullptr;
        return static_cast<DWORD>(
            sluice_stream_borrow(*static_cast<sluice_stream*>(stream), SLUICE_FOREVER, &raw, nullptr));
    };
    sluice_stream stream = rig.stream.handle();
    CHECK(WaitForSingleObject(CreateThread(nullptr, 0, borrow, &stream, 0, nullptr), INFINITE) ==
          WAIT_OBJECT_0);
    sluice_error error{};
    CHECK(sluice_stream_synchronize(stream, SLUICE_FOREVER, &error) != SLUICE_OK);
    CHECK(std::string_view(error.message).find("the thread ended") != std::string_view::npos);
}

void the_driver_comes_only_from_system32() {
    const fs::path directory = new_directory("planted");
    fs::copy_file(program_path().replace_filename("sluice_host_driver.dll"), directory / "nvcuda.dll");
    fs::current_path(directory);
    SetEnvironmentVariableW(L"PATH", directory.c_str());
    SetEnvironmentVariableW(L"SLUICE_DRIVER", nullptr);
    // Where there is a real driver, this succeeds.
    sluice_driver_info driver{};
    driver.struct_size = sizeof driver;
    sluice_error error{};
    const bool is_loaded = sluice_driver_describe(&driver, &error) == SLUICE_OK;
    CHECK(std::string_view(is_loaded ? driver.library : error.message).find("32\\nvcuda.dll") !=
          std::string_view::npos);
    CHECK(driver.is_host == 0);
}

constexpr DWORD chosen_status = 42;

void exit_with_producers() {
    const FARPROC start = GetProcAddress(LoadLibraryW(L"sluice-windows-plugin.dll"), "start_producers");
    CHECK(start != nullptr);
    reinterpret_cast<void (*)()>(start)();
    ExitProcess(chosen_status);
}

// Several times, because what the producers hold when they are killed is left to chance.
void a_plugin_may_hold_static_handles_at_exit() {
    for (int count = 0; count != 10; ++count) {
        std::wstring arguments = L"checks exit_with_producers";
        STARTUPINFOW startup{};
        startup.cb = sizeof startup;
        PROCESS_INFORMATION child{};
        CHECK(CreateProcessW(program_path().c_str(), arguments.data(), nullptr, nullptr, TRUE, 0, nullptr,
                             nullptr, &startup, &child));
        WaitForSingleObject(child.hProcess, INFINITE);
        DWORD status = 0;
        CHECK(GetExitCodeProcess(child.hProcess, &status) && status == chosen_status);
    }
}

}  // namespace

int main(int argc, char** argv) try {
#define BEHAVIOUR(name) \
    { #name, name }
    const std::map<std::string, void (*)()> behaviours{
        BEHAVIOUR(threads_share_a_stream),
        BEHAVIOUR(a_wait_times_out_and_a_notifier_is_an_event),
        BEHAVIOUR(a_fault_loses_the_device),
        BEHAVIOUR(the_stand_ins_for_libraries_are_found),
        BEHAVIOUR(paths_may_have_any_letters),
        BEHAVIOUR(a_truncated_module_is_refused),
        BEHAVIOUR(an_unloaded_module_leaves_nothing),
        BEHAVIOUR(a_thread_that_ends_gives_up_its_loan),
        BEHAVIOUR(the_driver_comes_only_from_system32),
        BEHAVIOUR(a_plugin_may_hold_static_handles_at_exit),
        BEHAVIOUR(exit_with_producers),
    };
    CHECK(argc == 2 && behaviours.contains(argv[1]));
    behaviours.at(argv[1])();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
