// A camera delivers 4 MB frames at 400 Hz, and a slower display shows the newest image with its statistics.
// Neither waits for the other. sluice-bench times the same pipeline beside a plain CUDA one.
#include <future>
#include <thread>
#include <vector>

#include "pipeline.hpp"
#include "specimen.hpp"

namespace {

using namespace std::chrono_literals;
using namespace tomography;

constexpr unsigned frame_count = 200;
/// The camera fills its buffers in turn. Here each always holds the same scene.
constexpr unsigned buffer_count = 8;

/// Returns how many frames were dropped.
unsigned acquire(const Pipeline& pipeline, const sluice::BufferView<std::uint16_t>& buffers) {
    const std::size_t size = pipeline.samples.size();
    unsigned dropped = 0;
    auto due = std::chrono::steady_clock::now();
    for (unsigned frame = 1; frame <= frame_count; ++frame) {
        std::this_thread::sleep_until(due += 2500us);
        if (!pipeline.stream.try_submit(pipeline.frame, buffers.subview(frame % buffer_count * size, size)))
            ++dropped;
    }
    pipeline.stream.synchronize();
    return dropped;
}

void scan() {
    const sluice::Client client;
    const Pipeline pipeline(client, example::is_on_host() ? 8 : 1024);
    const std::size_t size = pipeline.samples.size();
    const auto buffers = pipeline.device.allocate_pinned<std::uint16_t>(buffer_count * size);
    for (unsigned buffer = 0; buffer != buffer_count; ++buffer)
        Specimen(buffer).expose(buffers.host().subspan(buffer * size, size));

    std::future<unsigned> camera = std::async(std::launch::async, [&] { return acquire(pipeline, buffers); });
    std::vector<std::uint8_t> image(pipeline.image.size());
    Statistics statistics{};
    unsigned shown = 0;
    for (bool is_last = false; !is_last;) {
        is_last = camera.wait_for(16ms) == std::future_status::ready;
        if (const auto newest = pipeline.results.fetch(0s, image, {&statistics, 1})) {
            Specimen(newest->frame % buffer_count).check(image, statistics);
            ++shown;
        }
    }
    const unsigned dropped = camera.get();
    example::require(shown > 0, "no frame was shown");
    std::cout << "Of " << frame_count << " frames, dropped " << dropped << " and showed " << shown << " on "
              << pipeline.device.info().name << ".\n";
}

}  // namespace

int main() { return example::run(scan); }
