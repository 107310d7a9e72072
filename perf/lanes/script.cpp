#include "lanes/script.hpp"

#include <utility>

namespace sluice::perf {
namespace {

/// A well-mixed word for each pair of a position and a purpose: SplitMix64's finaliser.
std::uint32_t noise(std::uint64_t position, std::uint64_t purpose) {
    std::uint64_t bits = (position * 8 + purpose + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return static_cast<std::uint32_t>(bits ^ (bits >> 31));
}

Step random_arguments(std::uint64_t position) {
    return {.add = noise(position, 0), .flip = noise(position, 1)};
}

/// Gives 32 different shapes, all small enough that the launch, not the kernel, sets the pace.
Step with_shape(Step step, std::uint32_t variant, std::uint32_t shape) {
    step.kernel = first_shaped_kernel + variant % shaped_kernel_count;
    step.blocks = 1 + shape % 4;
    step.threads = 32 * (1 + shape / 4 % 8);
    return step;
}

}  // namespace

Script changing(std::uint32_t kernel) {
    return [kernel](std::uint64_t position) {
        Step step = random_arguments(position);
        step.kernel = kernel;
        return step;
    };
}

Script lasting(std::uint8_t microseconds) {
    return [script = changing(timed_kernel), microseconds](std::uint64_t position) {
        Step step = script(position);
        step.flip = (step.flip & ~duration_bits) | microseconds;
        return step;
    };
}

Script unchanging() {
    // With these the word does not return to a value within a run, so a lost or doubled launch shows.
    return [](std::uint64_t) { return Step{.add = 0x9e3779b9, .flip = 0x40000000}; };
}

Script cycle() {
    return [](std::uint64_t position) {
        const auto place = static_cast<std::uint32_t>(position % shaped_kernel_count);
        Step step = with_shape(random_arguments(place), place, place);
        if (place == 0) step.add = noise(position, 0);
        return step;
    };
}

Script mixed() {
    return [](std::uint64_t position) {
        return with_shape(random_arguments(position), noise(position, 2), noise(position, 3));
    };
}

Script repeating(Script script, std::uint64_t period) {
    return [script = std::move(script), period](std::uint64_t position) { return script(position % period); };
}

}  // namespace sluice::perf
