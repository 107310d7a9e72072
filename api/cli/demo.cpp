#include <atomic>
#include <chrono>
#include <cstdlib>
#include <iomanip>
#include <iostream>
#include <memory>
#include <thread>

#include "commands.hpp"
#include "demo_pipeline.hpp"

namespace sluice::cli {
namespace {

// Each is well under a second of work for its device.
constexpr std::size_t gpu_frames = 2000;
constexpr std::size_t host_frames = 300;

struct DemoOptions {
    std::size_t threads = 4;
    std::size_t frames = 0;  ///< 0 suits the device
};

/// Hands each frame to the next thread, as a dataflow scheduler might. The counter is only for taking turns:
/// Sluice needs no lock.
void submit_in_turns(DemoPipeline& pipeline, std::size_t frames, std::size_t threads) {
    std::atomic<std::size_t> next = 0;
    std::exception_ptr failure;
    const auto work = [&](std::size_t frame) {
        for (; frame < frames; frame += threads, ++next, next.notify_all()) {
            for (std::size_t seen = next; seen != frame; seen = next) next.wait(seen);
            try {
                if (!failure) pipeline.submit(frame);
            } catch (...) {
                failure = std::current_exception();
            }
        }
    };
    std::vector<std::jthread> pool;
    while (pool.size() < threads) pool.emplace_back(work, pool.size());
    pool.clear();
    if (failure) std::rethrow_exception(failure);
}

DeviceInfo choose_device() {
    const char* const chosen = std::getenv("SLUICE_DRIVER");
    const bool driver_was_chosen = chosen != nullptr && *chosen != '\0';
    try {
        return device_info(0);
    } catch (const Error& error) {
        const bool no_gpu = error.status() == SLUICE_NO_DRIVER || error.status() == SLUICE_NO_DEVICE;
        if (driver_was_chosen || !no_gpu) throw;
        std::cout << "No GPU, so the demo uses the host device. The cause: " << error.what() << "\n\n";
    }
    configure("driver", "host");
    return device_info(0);
}

std::filesystem::path module_for(const DeviceInfo& device) {
    const auto root = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
    return root / "lib/sluice/kernels" /
           (device.is_host != 0 ? "demo_kernels.host" : "demo_kernels.portable.ptx");
}

void run_demo(const DemoOptions& options) {
    const DeviceInfo device = choose_device();
    const bool on_host = device.is_host != 0;
    const std::size_t usual_frames = on_host ? host_frames : gpu_frames;
    const std::size_t frames = options.frames != 0 ? options.frames : usual_frames;
    std::cout << "device    " << device.name << (on_host ? " (the CPU, standing in for a GPU)\n" : "\n")
              << "work      " << frames << " frames, each an upload, " << DemoPipeline::stages
              << " kernels and a download, on one stream\n"
              << std::flush;

    DemoPipeline pipeline(module_for(device), frames);
    const auto start = std::chrono::steady_clock::now();
    submit_in_turns(pipeline, frames, options.threads);
    pipeline.stream().synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    pipeline.check();

    const auto launches = static_cast<double>(frames * DemoPipeline::stages);
    const Counters counters = pipeline.stream().counters();
    std::cout << std::fixed << std::setprecision(0) << "threads   " << options.threads
              << "; the submitting thread changed " << (options.threads > 1 ? frames - 1 : 0) << " times\n"
              << "rate      " << static_cast<double>(frames) / elapsed.count() << " frames and "
              << launches / elapsed.count() << " launches a second\n"
              << "batched   " << 100 * static_cast<double>(counters.batched) / launches
              << "% of launches, in " << counters.chains << " graph launches\n"
              << "result    all " << frames << " frames match the CPU\n";
    if (on_host) std::cout << "\nRates on the host device say nothing about a GPU.\n";
}

}  // namespace

void add_demo(CLI::App& app) {
    const auto options = std::make_shared<DemoOptions>();
    CLI::App* const command =
        app.add_subcommand("demo", "Feed one pipeline from a pool of threads, on the GPU if there is one");
    command->add_option("--threads", options->threads, "Threads in the pool")
        ->check(CLI::Range(1, 256))
        ->capture_default_str();
    command->add_option("--frames", options->frames, "Frames to process")->check(CLI::Range(1, 100'000));
    command->callback([options] { run_demo(*options); });
}

}  // namespace sluice::cli
