#include <sluice/sluice.h>

#include <array>
#include <complex>

#include "random_program.hpp"

namespace sluice::test {
namespace {

using WholeReals = std::array<int, real_count>;

void transform_exactly(WholeReals& reals, const Operation& operation) {
    const WholeReals source = reals;
    const std::complex<double> root(0, operation.is_inverse() ? 1 : -1);
    const std::array<std::complex<double>, 4> powers{1, root, -1, -root};
    for (std::size_t point = 0; point != transform_reals / 2; ++point) {
        std::complex<double> sum;
        for (std::size_t term = 0; term != 4; ++term) {
            const std::size_t place = 2 * (point / 4 * 4 + term);
            sum += std::complex<double>(source[place], source[place + 1]) * powers[point * term % 4];
        }
        reals[operation.transformed_at() + 2 * point] = static_cast<int>(sum.real());
        reals[operation.transformed_at() + 2 * point + 1] = static_cast<int>(sum.imag());
    }
}

void multiply_exactly(WholeReals& reals, const Operation& operation) {
    using namespace matrices;
    for (std::size_t row = 0; row != rows; ++row) {
        for (std::size_t column = 0; column != columns; ++column) {
            int sum = 0;
            for (std::size_t k = 0; k != depth; ++k) {
                sum += reals[a + (operation.transposes_a() ? k * rows + row : row * depth + k)] *
                       reals[b + (operation.transposes_b() ? column * depth + k : k * columns + column)];
            }
            int& result = reals[c + row * columns + column];
            result = alpha * sum + operation.beta() * result;
        }
    }
}

template <class Change>
void through_reals(std::span<Word> words, const Change& change) {
    WholeReals reals{};
    std::ranges::transform(words, reals.begin(), small_number);
    change(reals);
    for (std::size_t i = 0; i != real_count; ++i) words[i] = mix(words[i], static_cast<Word>(reals[i]));
}

// Calls `visit` with each word's place among the rows, and among the same rows packed.
template <class Visit>
void for_each_in_rows(const Operation& operation, const Visit& visit) {
    const std::size_t width = operation.row_width();
    for (std::size_t row = 0; row != operation.rows(); ++row) {
        for (std::size_t column = 0; column != width; ++column)
            visit(row * row_pitch + column, row * width + column);
    }
}

class Interpreter {
public:
    explicit Interpreter(std::size_t lanes) : slots(lanes * slot_count, Words(slot_words)) {}

    // Returns what should have been observed.
    Observation run(const Operation& operation, const Observation& observed) {
        const auto target = words_of(operation.target, operation.count);
        Observation expected;
        if (observed.was_cancelled) {
            skip(operation, target);
        } else if (operation.action == Action::cancel_stream) {
            expected.items = observed.items;
            for (std::size_t i = 0; i != observed.items; ++i) stir_words(target, operation.value);
        } else {
            perform(operation, target, words_of(operation.source, operation.count), expected);
        }
        if (operation.has_callback) {
            expected.callbacks = 1;
            expected.callback_status = observed.was_cancelled ? SLUICE_CANCELLED : SLUICE_OK;
        }
        // The run wiped the destination when the cancellation returned.
        if (observed.was_cancelled) expected.downloaded.resize(observed.downloaded.size());
        return expected;
    }

    std::vector<Words> slots;

private:
    Words& slot(const Range& range) { return slots[range.lane * slot_count + range.slot]; }
    std::span<Word> words_of(const Range& range, std::size_t count) {
        return std::span(slot(range)).subspan(range.first, count);
    }

    static void stir_words(std::span<Word> words, Word value) {
        for (Word& word : words) word = mix(word, value);
    }

    // What the commands around a cancelled one do.
    static void skip(const Operation& operation, std::span<Word> target) {
        if (operation.action == Action::group) std::ranges::fill(target, operation.value);
        if (operation.action == Action::transform || operation.action == Action::multiply)
            through_reals(target, [](WholeReals& /*unchanged*/) {});
    }

    void perform(const Operation& operation, std::span<Word> target, std::span<Word> source,
                 Observation& expected) {
        Words& downloaded = expected.downloaded;
        switch (operation.action) {
            case Action::stir:
            case Action::stir_overlapping:
                return stir_words(target, operation.value);
            case Action::combine:
                std::ranges::transform(target, source, target.begin(), mix);
                break;
            case Action::copy:
            case Action::borrow:
                std::ranges::copy(source, target.begin());
                break;
            case Action::fill:
            case Action::fill_by_call:
            case Action::fill_by_loan:
            case Action::fill_by_scope:
                std::ranges::fill(target, operation.value);
                break;
            case Action::upload:
                std::ranges::copy(noise_words(operation.count, operation.value), target.begin());
                break;
            case Action::download:
            case Action::download_and_wait:
            case Action::download_by_ring:
                return downloaded.assign(target.begin(), target.end());
            case Action::borrow_in_group:
                std::ranges::copy(source, target.begin());
                through_reals(target, [](WholeReals& reals) {
                    transform_exactly(reals, Operation{});
                    multiply_exactly(reals, Operation{});
                });
                [[fallthrough]];
            case Action::download_counted:
                downloaded.resize(operation.count);
                expected.items = operation.items();
                std::copy_n(target.begin(), operation.items(), downloaded.begin());
                break;
            case Action::upload_rows:
                return for_each_in_rows(
                    operation, [&, sent = noise_words(operation.count, operation.value)](
                                   std::size_t place, std::size_t packed) { target[place] = sent[packed]; });
            case Action::download_rows:
                downloaded.resize(operation.count);
                return for_each_in_rows(operation, [&](std::size_t place, std::size_t packed) {
                    downloaded[packed] = target[place];
                });
            case Action::copy_rows:
                return for_each_in_rows(operation, [&](std::size_t place, std::size_t /*packed*/) {
                    target[place] = source[place];
                });
            case Action::stir_many:
                return stir_words(target.first(operation.count - operation.count % operation.launches()),
                                  operation.value);
            case Action::digest:
                target[0] = mix_bytes(target[0], noise(sizeof(Payload<257>), operation.value).data(),
                                      sizeof(Payload<257>));
                break;
            case Action::group:
                downloaded = stirred(noise_words(operation.count, operation.value), operation.value);
                std::ranges::copy(downloaded, target.begin());
                break;
            case Action::transform:
                return through_reals(target, [&](WholeReals& reals) { transform_exactly(reals, operation); });
            case Action::multiply:
                return through_reals(target, [&](WholeReals& reals) { multiply_exactly(reals, operation); });
            case Action::replace_in_order:
            case Action::replace_safely:
                return slot(operation.target).assign(slot_words, operation.value);
            case Action::borrow_and_replace:
                std::ranges::copy(source, target.begin());
                return slot(operation.source).assign(slot_words, operation.value);
            case Action::timestamp:
            case Action::clear:
            case Action::mark:
            case Action::cancel_stream:
            case Action::reopen_stream:
            case Action::reload_module:
                break;
        }
    }
};

// Null if they are the same.
const char* difference(const Observation& observed, const Observation& expected) {
    if (observed.downloaded != expected.downloaded) return "downloaded wrong words";
    if (observed.items != expected.items) return "reported the wrong count";
    if (observed.callbacks != expected.callbacks) return "did not have its callback called exactly once";
    if (observed.callback_status != expected.callback_status) return "gave its callback the wrong outcome";
    return nullptr;
}

}  // namespace

std::string first_mistake(const Program& program, const Observations& observed) {
    Interpreter interpreter(program.lanes);
    for (std::size_t i = 0; i != program.operations.size(); ++i) {
        const Operation& operation = program.operations[i];
        const Observation& actual = observed.operations[i];
        if (const char* const what = difference(actual, interpreter.run(operation, actual)))
            return "operation " + std::to_string(i) + " (" + describe(operation) + ") " + what;
    }
    for (std::size_t i = 0; i != interpreter.slots.size(); ++i) {
        if (observed.slots.at(i) == interpreter.slots[i]) continue;
        return "lane " + std::to_string(i / slot_count) + " ends with wrong words in slot " +
               std::to_string(i % slot_count);
    }
    return {};
}

}  // namespace sluice::test
