#include "random_model.hpp"

#include <algorithm>
#include <random>
#include <span>
#include <sstream>

namespace sluice::test::random_calls {
namespace {

#define SLUICE_TEST_NAME(name, weight) #name,
#define SLUICE_TEST_WEIGHT(name, weight) std::size_t{weight},
constexpr std::array action_names{SLUICE_TEST_CALLS(SLUICE_TEST_NAME)};
constexpr std::array action_weights{SLUICE_TEST_CALLS(SLUICE_TEST_WEIGHT)};
constexpr std::array sequel_names{"", ", then download", ", then download and echo", ", then read",
                                  ", then read in rows"};

constexpr std::size_t most_lanes = 32;
constexpr std::size_t most_threads = 16;

void change(LaneWords& words, const LaneWords& other, const Operation& operation) {
    Word* const target = &words[operation.place];
    switch (operation.action) {
        case Action::launch:
            for (Word i = 0; i != operation.launches; ++i) *target = mix(*target, operation.value + i);
            break;
        case Action::fill:
        case Action::blocking_fill:
            std::fill_n(target, written_words, (operation.value & 0xffU) * 0x01010101U);
            break;
        case Action::upload:
        case Action::blocking_upload:
            std::ranges::copy(operation.uploaded(), target);
            break;
        case Action::blocking_scatter:
            for (std::size_t i = 0; i != written_words; ++i) target[2 * i] = operation.uploaded().at(i);
            break;
        case Action::copy:
        case Action::blocking_copy:
            target[lane_words / 2] = *target;
            break;
        case Action::borrow:
        case Action::borrow_and_free:
            std::copy_n(&other[operation.place], borrowed_words, target);
            break;
        default:
            break;
    }
}

}  // namespace

Program generate(std::uint64_t seed, std::size_t length, std::size_t most_devices) {
    std::mt19937_64 random(seed);
    const auto below = [&](std::size_t limit) { return random() % limit; };
    std::vector<Action> lots;
    for (std::size_t action = 0; action != action_weights.size(); ++action)
        lots.insert(lots.end(), action_weights.at(action), static_cast<Action>(action));

    // Small layouts give each stream a deep backlog, and large ones the most calls at once.
    const bool is_large = seed % 3 == 0;
    Program program;
    const bool is_alone = most_devices == 0;
    if (!is_alone) program.devices = is_large ? most_devices : 1 + below(most_devices);
    program.lanes = is_alone ? 1 : is_large ? most_lanes : 3 * program.devices + below(4);
    program.threads = is_large ? most_threads : 1 + below(6);

    std::vector<std::size_t> thread_of_lane(program.lanes);
    for (std::size_t& thread : thread_of_lane) thread = below(program.threads);
    program.operations.resize(length);
    for (Operation& operation : program.operations) {
        operation.action = lots[below(lots.size())];
        if (below(2) == 0) operation.sequel = below(4) == 0 ? Sequel::download_and_echo : Sequel::download;
        if (below(is_alone ? 4 : 16) == 0)
            operation.sequel = below(4) == 0 ? Sequel::pitched_read : Sequel::blocking_read;
        if (is_alone && operation.action == Action::borrow) operation.action = Action::blocking_upload;
        if (is_alone && operation.action == Action::borrow_and_free)
            operation.action = Action::replace_memory;
        operation.lane = operation.other_lane = below(program.lanes);
        if (operation.action == Action::borrow || operation.action == Action::borrow_and_free)
            operation.other_lane = (operation.lane + 1 + below(program.lanes - 1)) % program.lanes;
        if (below(6) == 0) thread_of_lane[operation.lane] = below(program.threads);
        operation.thread = thread_of_lane[operation.lane];
        operation.place = below(lane_words / 2);
        if (operation.action == Action::launch)
            operation.launches = static_cast<Word>(1 + below(below(4) == 0 ? 40 : 4));
        operation.value = static_cast<Word>(random());
    }
    return program;
}

Downloads interpret_serially(const Program& program) {
    std::vector<LaneWords> lanes(program.lanes);
    Downloads downloads;
    for (const Operation& operation : program.operations) {
        LaneWords& words = lanes[operation.lane];
        change(words, lanes[operation.other_lane], operation);
        downloads.push_back(operation.sequel == Sequel::none ? LaneWords{} : words);
        for (std::size_t i = 0; operation.sequel == Sequel::pitched_read && i != lane_words; ++i)
            downloads.back()[i] = 2 * i < lane_words ? words[2 * i] : 0;
        if (operation.sequel == Sequel::download_and_echo) std::shift_left(words.begin(), words.end(), 1);
    }
    downloads.insert(downloads.end(), lanes.begin(), lanes.end());
    return downloads;
}

std::string describe(const Program& program) {
    constexpr std::size_t most_listed = 100;
    std::ostringstream text;
    text << program.operations.size() << " operations on " << program.devices << " devices, " << program.lanes
         << " lanes and " << program.threads << " threads:\n";
    for (const Operation& each :
         std::span(program.operations).first(std::min(most_listed, program.operations.size()))) {
        text << "thread " << each.thread << ": " << action_names.at(static_cast<std::size_t>(each.action))
             << " on lane " << each.lane << " at " << each.place << ", value " << each.value;
        if (each.launches != 0) text << ", " << each.launches << " times";
        if (each.other_lane != each.lane) text << ", from lane " << each.other_lane;
        text << sequel_names.at(static_cast<std::size_t>(each.sequel)) << '\n';
    }
    return text.str();
}

}  // namespace sluice::test::random_calls
