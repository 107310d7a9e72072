#include "random_program.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <sstream>

namespace sluice::test {
namespace {

class Generator {
public:
    Generator(Program& program, std::size_t most_devices) : random_(program.seed), program_(program) {
        // Small layouts give each stream a deep backlog, and large ones fill the device's budget.
        const bool is_large = program.seed % 3 == 0;
        program.devices = is_large ? most_devices : 1 + below(most_devices);
        program.lanes = is_large ? most_lanes - below(4) * 4 : 2 + below(5);
        program.threads = is_large ? most_threads - below(2) * 4 : 1 + below(6);
    }

    // Launches come in runs, to give the worker something to batch.
    void add_run(std::vector<Operation>& operations) {
        const std::size_t lane = below(program_.lanes);
        if (below(2) == 0) {
            operations.push_back(operation(lane, static_cast<Action>(below(action_count))));
            return;
        }
        for (std::size_t left = 1 + below(below(8) == 0 ? 64 : 6); left != 0; --left) {
            operations.push_back(operation(lane, below(3) == 0 ? Action::combine : Action::stir));
        }
    }

private:
    static constexpr std::size_t action_count = static_cast<std::size_t>(Action::borrow_and_replace) + 1;

    std::size_t below(std::size_t limit) { return random_() % limit; }

    Operation operation(std::size_t lane, Action action) {
        if (below(6) == 0) thread_of_lane_.at(lane) = below(program_.threads);
        const bool is_launch = action == Action::stir || action == Action::combine;
        const std::size_t count = !is_launch && below(10) == 0 ? slot_words - below(1000) : 1 + below(64);

        // Ranges start near the front, so that most operations depend on earlier ones.
        const auto first = [&] { return below(std::min<std::size_t>(slot_words - count, 64) + 1); };
        const bool takes_pinned = is_launch || action == Action::copy || action == Action::fill ||
                                  action == Action::copy_rows || action == Action::stir_many ||
                                  action >= Action::mark;
        const Range target{lane, below(takes_pinned ? slot_count : pinned_slot), first()};
        Range source{lane, (target.slot + 1 + below(slot_count - 1)) % slot_count, first()};
        if (action == Action::borrow || action == Action::borrow_and_replace) {
            source.lane = (lane + 1 + below(program_.lanes - 1)) % program_.lanes;
            // Another device's memory can be copied only to this one's.
            if (source.lane % program_.devices != lane % program_.devices && target.slot == pinned_slot)
                source.slot = pinned_slot;
        }
        return {action, thread_of_lane_.at(lane), target, source, count, static_cast<Word>(random_())};
    }

    std::mt19937_64 random_;
    const Program& program_;
    std::array<std::size_t, most_lanes> thread_of_lane_{};
};

// Calls `visit` with each word's place among the rows, and among the same rows packed.
void for_each_in_rows(const Operation& operation,
                      const std::function<void(std::size_t, std::size_t)>& visit) {
    const std::size_t width = operation.row_width();
    for (std::size_t packed = 0; packed != width * operation.rows(); ++packed)
        visit(packed / width * row_pitch + packed % width, packed);
}

}  // namespace

Program generate_program(std::uint64_t seed, std::size_t length, std::size_t most_devices) {
    Program program;
    program.seed = seed;
    Generator generator(program, most_devices);
    while (program.operations.size() < length) generator.add_run(program.operations);
    return program;
}

Observations interpret_serially(const Program& program) {
    std::vector<Words> slots(program.lanes * slot_count, Words(slot_words));
    const auto slot = [&](const Range& range) -> Words& {
        return slots[range.lane * slot_count + range.slot];
    };
    Observations observations;

    for (const Operation& operation : program.operations) {
        const auto target =
            std::span(slot(operation.target)).subspan(operation.target.first, operation.count);
        const auto source =
            std::span(slot(operation.source)).subspan(operation.source.first, operation.count);
        Words& observed = observations.emplace_back();
        switch (operation.action) {
            case Action::stir:
                for (Word& word : target) word = mix(word, operation.value);
                break;
            case Action::combine:
                std::transform(target.begin(), target.end(), source.begin(), target.begin(), mix);
                break;
            case Action::copy:
            case Action::borrow:
                std::copy(source.begin(), source.end(), target.begin());
                break;
            case Action::fill:
            case Action::fill_by_call:
            case Action::fill_by_loan:
            case Action::fill_by_scope:
                std::fill(target.begin(), target.end(), operation.value);
                break;
            case Action::upload:
                std::copy_n(noise_words(operation.count, operation.value).begin(), operation.count,
                            target.begin());
                break;
            case Action::download:
            case Action::download_and_wait:
                observed.assign(target.begin(), target.end());
                break;
            case Action::download_counted:
                observed.resize(operation.count);
                std::copy_n(target.begin(), operation.items(), observed.begin());
                break;
            case Action::upload_rows:
                for_each_in_rows(
                    operation, [&, sent = noise_words(operation.count, operation.value)](
                                   std::size_t place, std::size_t packed) { target[place] = sent[packed]; });
                break;
            case Action::download_rows:
                observed.resize(operation.count);
                for_each_in_rows(operation, [&](std::size_t place, std::size_t packed) {
                    observed[packed] = target[place];
                });
                break;
            case Action::copy_rows:
                for_each_in_rows(operation, [&](std::size_t place, std::size_t /*packed*/) {
                    target[place] = source[place];
                });
                break;
            case Action::stir_many:
                for (Word& word : target.first(operation.count - operation.count % operation.launches()))
                    word = mix(word, operation.value);
                break;
            case Action::digest:
                target[0] = mix_bytes(target[0], noise(sizeof(Payload<257>), operation.value).data(),
                                      sizeof(Payload<257>));
                break;
            case Action::group:
                observed = stirred(noise_words(operation.count, operation.value), operation.value);
                std::copy(observed.begin(), observed.end(), target.begin());
                break;
            case Action::timestamp:
            case Action::clear:
            case Action::mark:
                break;
            case Action::replace_in_order:
            case Action::replace_safely:
                slot(operation.target).assign(slot_words, operation.value);
                break;
            case Action::borrow_and_replace:
                std::copy(source.begin(), source.end(), target.begin());
                slot(operation.source).assign(slot_words, operation.value);
                break;
        }
    }
    observations.insert(observations.end(), slots.begin(), slots.end());
    return observations;
}

Program shrink(Program program, const std::function<bool(const Program&)>& fails, std::chrono::seconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    for (std::size_t cut = program.operations.size() / 2; cut > 0; cut /= 2) {
        for (std::size_t first = 0; first < program.operations.size();) {
            if (std::chrono::steady_clock::now() > end) return program;
            Program shorter = program;
            const auto from = shorter.operations.begin() + static_cast<std::ptrdiff_t>(first);
            shorter.operations.erase(
                from, from + std::min(static_cast<std::ptrdiff_t>(cut), shorter.operations.end() - from));
            if (fails(shorter)) {
                program = std::move(shorter);
            } else {
                first += cut;
            }
        }
    }
    return program;
}

std::string describe(const Program& program) {
    constexpr std::size_t most_listed = 100;
    std::ostringstream text;
    text << program.operations.size() << " operations on " << program.devices << " devices, " << program.lanes
         << " lanes and " << program.threads << " threads:\n";
    for (const Operation& each :
         std::span(program.operations).first(std::min(most_listed, program.operations.size()))) {
        text << "thread " << each.thread << ": action " << static_cast<int>(each.action) << " of "
             << each.count << " words, value " << each.value;
        for (const Range& range : {each.target, each.source})
            text << ", lane " << range.lane << " slot " << range.slot << " from " << range.first;
        text << '\n';
    }
    return text.str();
}

}  // namespace sluice::test
