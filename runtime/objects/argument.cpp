#include "runtime/objects/argument.hpp"

namespace sluice::runtime {
namespace {

/// Calls `use` with a zero of the argument's type. False if it is no number.
template <class Use>
bool with_type_of(const Argument& argument, Use use) {
    const auto among = [&]<class... Types>(Types... zeros) {
        return ((sizeof(Types) == argument.size && (use(zeros), true)) || ...);
    };
    switch (argument.type()) {
        case ValueType::signed_integer:
            return among(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
        case ValueType::unsigned_integer:
            return among(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
        case ValueType::real:
            return among(0.0F, 0.0);
        case ValueType::boolean:
            return among(false);
        default:
            return false;
    }
}

}  // namespace

Argument converted(const Argument& given, const Argument& wanted, std::uint64_t& room) {
    Argument result = given;
    if (given.buffer != 0 || given.value == nullptr) return result;
    with_type_of(given, [&](auto from) {
        std::memcpy(&from, given.value, sizeof from);
        with_type_of(wanted, [&](auto to) {
            to = static_cast<decltype(to)>(from);  // NOLINT(bugprone-signed-char-misuse): it is a number
            std::memcpy(&room, &to, sizeof to);
            result = {&room, sizeof to, 0, wanted.offset};
        });
    });
    return result;
}

}  // namespace sluice::runtime
