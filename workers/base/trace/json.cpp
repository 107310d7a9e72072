#include "workers/base/trace/json.hpp"

#include <algorithm>
#include <bit>

#include "ir/text.hpp"

namespace sluice::trace {
namespace {

using Kind = Event::Kind;

/// Above the threads' numbers. Each stream has two tracks.
constexpr std::uint64_t first_stream_track = std::uint64_t{1} << 24U;
constexpr std::size_t most_quoted = 4096;

/// The bytes of the UTF-8 character at the start, or 0 if there is none.
std::size_t character_length(std::string_view bytes) {
    const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(bytes[index]); };
    const auto length = static_cast<std::size_t>(std::countl_one(byte(0)));
    if (length == 0) return 1;
    if (length == 1 || length > std::min<std::size_t>(4, bytes.size())) return 0;
    std::uint32_t point = byte(0) & (0x7fU >> length);
    for (std::size_t index = 1; index < length; ++index) {
        if (std::countl_one(byte(index)) != 1) return 0;
        point = point << 6U | (byte(index) & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x10000};
    const bool is_surrogate = point >= 0xd800 && point < 0xe000;
    return point >= least.at(length - 2) && point < 0x110000 && !is_surrogate ? length : 0;
}

std::string quote(std::string_view bytes) {
    std::string out = "\"";
    while (!bytes.empty()) {
        const std::size_t length = character_length(bytes);
        const auto first = static_cast<unsigned char>(bytes.front());
        if (length == 0) {
            out += "\\ufffd";
        } else if (first < 0x20 || first == '"' || first == '\\') {
            constexpr std::string_view digits = "0123456789abcdef";
            out += text("\\u00", digits.substr(first / 16U, 1), digits.substr(first % 16U, 1));
        } else {
            out += bytes.substr(0, length);
        }
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return out + '"';
}

std::string in_microseconds(Duration length) {
    const std::int64_t nanoseconds = std::max<std::int64_t>(std::chrono::nanoseconds(length).count(), 0);
    return text(nanoseconds / 1000, ".", text(1000 + nanoseconds % 1000).substr(1));
}

constexpr std::string_view opening_start = R"([{"ph":"M","pid":)";
constexpr std::string_view opening_name = R"(,"name":"process_name","args":{"name":"Sluice")";

std::string run_field(std::string_view run) { return text(R"(,"run":)", quote(run)); }

}  // namespace

bool Json::is_trace(std::string_view head) {
    return head.empty() || head == "[]\n" ||
           (head.starts_with(opening_start) && head.find(opening_name) != std::string_view::npos);
}

bool Json::is_of_run(std::string_view head, std::string_view run) {
    return !run.empty() && head.find(text(opening_name, run_field(run))) != std::string_view::npos;
}

std::string Json::opening(std::string_view run) const {
    return text(opening_start, process_, opening_name, run.empty() ? "" : run_field(run), "}}");
}

std::string_view Json::format(const Event& event, std::string_view names) {
    out_.clear();
    latest_ = std::max({latest_, event.begin, event.end});
    const std::uint64_t stream_track = first_stream_track + 2 * event.stream;
    switch (event.kind) {
        case Kind::thread_name:
            name_track(event.thread, names);
            break;
        case Kind::stream_name:
            name_track(stream_track, names);
            name_track(stream_track + 1, text("stream ", event.stream, " is parked"));
            break;
        case Kind::parked:
            add_slice(event, stream_track + 1, names);
            break;
        case Kind::batch_end:
        case Kind::parked_end:
            begin_object("E", stream_track + (event.kind == Kind::parked_end ? 1 : 0), event.begin);
            out_ += '}';
            break;
        case Kind::activity:
            add_slice(event, event.thread, names);
            break;
        default:
            const std::uint64_t track = event.kind == Kind::submit ? event.thread : stream_track;
            add_slice(event, track, names);
            add_arrows(event, track);
    }
    return out_;
}

std::string_view Json::closing(std::string_view note) {
    out_.clear();
    if (!note.empty()) {
        begin_object("i", 0, latest_);
        out_ += text(R"(,"s":"g","name":)", quote(note), "}");
    }
    return out_ += "]\n";
}

void Json::begin_object(std::string_view phase, std::uint64_t track, Time time) {
    out_ += text(",\n{\"ph\":\"", phase, R"(","pid":)", process_, R"(,"tid":)", track, R"(,"ts":)",
                 in_microseconds(time - origin_));
}

void Json::name_track(std::uint64_t track, std::string_view name) {
    begin_object("M", track, origin_);
    out_ += text(R"(,"name":"thread_name","args":{"name":)", quote(name), "}}");
}

void Json::add_slice(const Event& event, std::uint64_t track, std::string_view names) {
    constexpr std::array categories{"activity", "submit", "batch", "parked"};
    if (quoted_.size() == most_quoted) quoted_.clear();
    std::string& name = quoted_[std::string(names)];
    if (name.empty()) name = quote(readable(names));
    const bool is_whole = event.kind <= Kind::submit;
    begin_object(is_whole ? "X" : "B", track, event.begin);
    if (is_whole)
        out_ += text(R"(,"dur":)", in_microseconds(std::max<Duration>(
                                       event.end - std::max(event.begin, origin_), least_length)));
    out_ += text(R"(,"cat":")", categories.at(static_cast<std::size_t>(event.kind)), R"(","name":)", name);
    if (event.stream != 0) {
        out_ += text(R"(,"args":{"stream":)", event.stream);
        if (event.first != 0) out_ += text(R"(,"first":)", event.first, R"(,"last":)", event.last);
        out_ += '}';
    }
    out_ += '}';
}

void Json::add_arrows(const Event& event, std::uint64_t track) {
    const bool starts = event.kind == Kind::submit;
    for (std::uint64_t number = event.first; number != 0 && number <= event.last; ++number) {
        begin_object(starts ? "s" : "f", track, std::max(event.begin, origin_) + least_length / 2);
        const Hex id{event.stream << 40U | number % (std::uint64_t{1} << 40U)};
        out_ += text(R"(,"cat":"c","name":"c","id":")", id, starts ? R"("})" : R"(","bp":"e"})");
    }
}

}  // namespace sluice::trace
