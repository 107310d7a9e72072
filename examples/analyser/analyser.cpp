// A streaming spectrum analyser, made of the nodes that docs/labview.md walks through. An instrument's
// callback submits a frame every millisecond and never waits; a display loop shows the newest spectrum 50
// times a second.
#include <sluice/sluice_labview.h>

#include <array>
#include <atomic>
#include <thread>

#include "analyser/signal.hpp"
#include "example.hpp"

namespace {

using namespace std::chrono_literals;

constexpr unsigned points = 1024;
constexpr unsigned records = 8;
constexpr unsigned bins = points / 2 + 1;
constexpr unsigned samples = points * records;
constexpr unsigned callbacks = 500;
constexpr unsigned tone_count = 7;

/// `handle` is the first that the node was given.
void check(std::uint64_t handle, std::int32_t code) {
    if (code == 0) return;
    std::array<char, 1024> message{};
    sluice_lv_message(handle, code, message.data(), message.size());
    throw std::runtime_error(message.data());
}

class Analyser {
public:
    Analyser() {
        check(0, sluice_lv_open(nullptr, "analyser", &session_));
        check(session_, sluice_lv_stream_open(session_, 0, &stream_));
        check(session_, sluice_lv_ring_open(session_, 0, 8, bins * sizeof(float), &ring_));
        std::uint64_t fft = 0;
        check(session_, sluice_lv_fft_open(session_, 0, SLUICE_FFT_REAL_FORWARD, SLUICE_FLOAT32, points, 1,
                                           records, &fft));
        load_kernels();

        const std::uint64_t raw = allocate(samples * sizeof(std::int16_t));
        const std::uint64_t windowed = allocate(samples * sizeof(float));
        const std::uint64_t spectra = allocate(sizeof(float) * 2 * bins * records);
        const std::uint64_t power = allocate(bins * sizeof(float));

        check(session_, sluice_lv_frame_open(session_, &frame_));
        check(frame_, sluice_lv_frame_add_input(frame_, raw, 0, samples * sizeof(std::int16_t)));
        Arguments arguments = between(windowed, raw, points);
        check(0, sluice_lv_put_f32(arguments.data(), argument_length, 3, analyser::volts_per_count));
        add_launch("window", samples, arguments);
        check(frame_, sluice_lv_frame_add_fft(frame_, fft, spectra, windowed));
        arguments = between(power, spectra, bins);
        check(0, sluice_lv_put_u32(arguments.data(), argument_length, 3, records));
        add_launch("mean_power", bins, arguments);
        check(frame_, sluice_lv_frame_add_output(frame_, ring_, power, 0));
    }
    Analyser(const Analyser&) = delete;
    Analyser& operator=(const Analyser&) = delete;
    ~Analyser() { sluice_lv_close(session_); }

    /// The array is free again on return. A frame that finds no room is dropped whole.
    std::int32_t on_samples(const std::vector<std::int16_t>& array, std::int32_t timeout) const {
        return sluice_lv_frame_submit_i16(nullptr, stream_, frame_, array.data(), samples, nullptr, 0,
                                          timeout, nullptr, nullptr);
    }

    /// Gives the frame's number.
    std::uint64_t fetch_newest(std::vector<float>& power) const {
        std::uint64_t frame_number = 0;
        check(ring_,
              sluice_lv_ring_fetch_f32(nullptr, ring_, power.data(), bins, 30'000, &frame_number, nullptr));
        return frame_number;
    }

private:
    static constexpr std::int32_t argument_length = 4 * SLUICE_LV_ELEMENTS_PER_ARGUMENT;
    using Arguments = std::array<std::uint64_t, argument_length>;

    static Arguments between(std::uint64_t destination, std::uint64_t source, unsigned size) {
        Arguments arguments{};
        check(0, sluice_lv_put_buffer(arguments.data(), argument_length, 0, destination, 0));
        check(0, sluice_lv_put_buffer(arguments.data(), argument_length, 1, source, 0));
        check(0, sluice_lv_put_u32(arguments.data(), argument_length, 2, size));
        return arguments;
    }

    void load_kernels() {
        const std::string path = example::kernel_directory() / "analyser_kernels";
        check(session_,
              example::is_on_host()
                  ? sluice_lv_load(session_, 0, (path + ".host").c_str(), &module_)
                  : sluice_lv_compile_file(session_, 0, (path + ".cu").c_str(), "", nullptr, 0, &module_));
    }

    [[nodiscard]] std::uint64_t allocate(std::uint64_t bytes) const {
        std::uint64_t buffer = 0;
        check(session_, sluice_lv_allocate(session_, 0, bytes, &buffer));
        return buffer;
    }

    void add_launch(const char* name, unsigned threads, const Arguments& arguments) const {
        std::uint64_t kernel = 0;
        check(module_, sluice_lv_kernel(module_, name, &kernel));
        check(frame_, sluice_lv_frame_add_launch(frame_, kernel, (threads + 127) / 128, 1, 1, 128, 1, 1, 0,
                                                 arguments.data(), argument_length));
    }

    std::uint64_t session_ = 0;
    std::uint64_t stream_ = 0;
    std::uint64_t module_ = 0;
    std::uint64_t ring_ = 0;
    std::uint64_t frame_ = 0;
};

void analyse() {
    std::vector<std::vector<std::int16_t>> tones;
    tones.reserve(tone_count);
    for (unsigned index = 0; index < tone_count; ++index)
        tones.push_back(analyser::tone(20 + 50 * index, points, records));
    const Analyser analyser;

    std::atomic<unsigned> dropped = 0;
    const std::jthread instrument([&] {
        auto due = std::chrono::steady_clock::now();
        for (unsigned frame = 1; frame <= callbacks; ++frame) {
            std::this_thread::sleep_until(due += 1ms);
            // The last frame waits for room, so that the display knows when to stop.
            if (analyser.on_samples(tones[frame % tone_count], frame == callbacks ? -1 : 0) == SLUICE_LV_FULL)
                ++dropped;
        }
    });

    unsigned shown = 0;
    std::vector<float> power(bins);
    for (std::uint64_t frame = 0; frame < callbacks; ++shown) {
        std::this_thread::sleep_for(20ms);
        frame = analyser.fetch_newest(power);
        example::require(analyser::matches(power, analyser::mean_power(tones[frame % tone_count], points)),
                         "frame " + std::to_string(frame) + " differs from the CPU's spectrum");
    }
    std::cout << "Showed " << shown << " of " << callbacks << " spectra, and dropped " << dropped
              << " frames.\n";
}

}  // namespace

int main() { return example::run(analyse); }
