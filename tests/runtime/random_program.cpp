#include "random_program.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <sstream>

namespace sluice::test {
namespace {

#define SLUICE_TEST_NAME(name, weight) #name,
#define SLUICE_TEST_WEIGHT(name, weight) std::size_t{weight},
constexpr std::array action_names{SLUICE_TEST_ACTIONS(SLUICE_TEST_NAME)};
constexpr std::array action_weights{SLUICE_TEST_ACTIONS(SLUICE_TEST_WEIGHT)};

template <class... Actions>
bool is_among(Action action, Actions... actions) {
    return ((action == actions) || ...);
}

class Generator {
public:
    Generator(Program& program, std::size_t most_devices) : random_(program.seed), program_(program) {
        // Small layouts give each stream a deep backlog, and large ones fill the device's budget.
        const bool is_large = program.seed % 3 == 0;
        program.devices = is_large ? most_devices : 1 + below(most_devices);
        program.lanes = is_large ? most_lanes - below(4) * 4 : 2 + below(5);
        program.threads = is_large ? most_threads - below(2) * 4 : 1 + below(6);
        for (std::size_t action = 0; action != action_weights.size(); ++action)
            lots_.insert(lots_.end(), action_weights.at(action), static_cast<Action>(action));
    }

    // Launches come in runs, to give the worker something to batch.
    void add_run(std::vector<Operation>& operations) {
        const std::size_t lane = below(program_.lanes);
        if (below(2) == 0) {
            operations.push_back(operation(lane, lots_[below(lots_.size())]));
            return;
        }
        add_launches(operations, lane, 1 + below(below(8) == 0 ? 64 : 6), usual_per_hand_off);
    }

    // On a lane with room for a backlog. Returns its length.
    std::size_t add_flood(std::vector<Operation>& operations) {
        std::size_t lane = below(program_.lanes);
        while (program_.capacity_of(lane) == capacities.front()) lane = below(program_.lanes);
        const std::size_t length = 1 + below(2000);
        add_launches(operations, lane, length, 200);
        return length;
    }

private:
    static constexpr std::size_t usual_per_hand_off = 6;

    std::size_t below(std::size_t limit) { return random_() % limit; }

    // None of a run overlap, or all, or some.
    void add_launches(std::vector<Operation>& operations, std::size_t lane, std::size_t count,
                      std::size_t per_hand_off) {
        const std::size_t overlapping_halves = below(2) == 0 ? 0 : 1 + below(2);
        for (; count != 0; --count) {
            const Action ordinary = below(3) == 0 ? Action::combine : Action::stir;
            operations.push_back(operation(
                lane, below(2) < overlapping_halves ? Action::stir_overlapping : ordinary, per_hand_off));
        }
    }

    Operation operation(std::size_t lane, Action action, std::size_t per_hand_off = usual_per_hand_off) {
        using enum Action;
        if (below(per_hand_off) == 0) thread_of_lane_.at(lane) = below(program_.threads);
        const bool is_launch = is_among(action, stir, stir_overlapping, combine);
        std::size_t count = !is_launch && below(10) == 0 ? slot_words - below(1000) : 1 + below(64);
        if (is_among(action, transform, multiply, borrow_in_group)) count = real_count;
        if (action == cancel_stream) count = 1 + below(64);

        // Ranges start near the front, so that most operations depend on earlier ones.
        const auto first = [&] { return below(std::min<std::size_t>(slot_words - count, 64) + 1); };
        const bool takes_pinned =
            is_launch || is_among(action, copy, fill, copy_rows, stir_many, transform, multiply,
                                  replace_in_order, replace_safely, borrow, borrow_and_replace);
        const Range target{lane, below(takes_pinned ? slot_count : pinned_slot), first()};
        Range source{lane, (target.slot + 1 + below(slot_count - 1)) % slot_count, first()};
        const bool borrows = is_among(action, borrow, borrow_and_replace, borrow_in_group);
        if (borrows) {
            source.lane = (lane + 1 + below(program_.lanes - 1)) % program_.lanes;
            // Another device's memory can be copied only to this one's.
            if (source.lane % program_.devices != lane % program_.devices && target.slot == pinned_slot)
                source.slot = pinned_slot;
        }

        // The others have waited for their command, or later operations cannot do without it.
        const bool can_cancel =
            !borrows &&
            !is_among(action, download_and_wait, download_by_ring, fill_by_loan, fill_by_scope,
                      replace_in_order, replace_safely, cancel_stream, reopen_stream, reload_module);
        const bool tries_to_cancel = can_cancel && below(is_launch ? 100 : 12) == 0;
        const bool has_callback = below(tries_to_cancel ? 2 : is_launch ? 100 : 12) == 0;
        const auto value = static_cast<Word>(random_());
        return {action, thread_of_lane_.at(lane), target,      source, count,
                value,  tries_to_cancel,          has_callback};
    }

    std::mt19937_64 random_;
    const Program& program_;
    std::vector<Action> lots_;
    std::array<std::size_t, most_lanes> thread_of_lane_{};
};

}  // namespace

Program generate_program(std::uint64_t seed, std::size_t length, std::size_t most_devices,
                         std::size_t flooding) {
    Program program;
    program.seed = seed;
    Generator generator(program, most_devices);
    for (std::size_t flooded = 0; program.operations.size() < length;) {
        if (100 * flooded < flooding * program.operations.size()) {
            flooded += generator.add_flood(program.operations);
        } else {
            generator.add_run(program.operations);
        }
    }
    return program;
}

std::string describe(const Operation& operation) {
    std::ostringstream text;
    text << "thread " << operation.thread << ": "
         << action_names.at(static_cast<std::size_t>(operation.action)) << " of " << operation.count
         << " words, value " << operation.value;
    for (const Range& range : {operation.target, operation.source})
        text << ", lane " << range.lane << " slot " << range.slot << " from " << range.first;
    if (operation.has_callback) text << ", with a callback";
    if (operation.tries_to_cancel) text << ", then cancel";
    return text.str();
}

std::string describe(const Program& program) {
    constexpr std::size_t most_listed = 100;
    std::ostringstream text;
    text << program.operations.size() << " operations on " << program.devices << " devices, " << program.lanes
         << " lanes and " << program.threads << " threads:\n";
    for (const Operation& each :
         std::span(program.operations).first(std::min(most_listed, program.operations.size())))
        text << describe(each) << '\n';
    return text.str();
}

}  // namespace sluice::test
