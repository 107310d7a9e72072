#include "timeline_file.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <map>

#include "support/backend.hpp"

namespace sluice::test {
namespace {

using nlohmann::json;

std::int64_t nanoseconds_in(const json& microseconds) {
    return std::llround(microseconds.get<double>() * 1000);
}

void check_nesting(std::vector<TracedSlice> track) {
    std::ranges::sort(track, {}, [](const TracedSlice& slice) { return std::pair(slice.begin, -slice.end); });
    std::vector<std::int64_t> open_ends;
    for (const TracedSlice& slice : track) {
        while (!open_ends.empty() && open_ends.back() <= slice.begin) open_ends.pop_back();
        throw_unless(open_ends.empty() || slice.end <= open_ends.back(), "two slices of a track cross");
        open_ends.push_back(slice.end);
    }
}

TracedSlice innermost_at(const std::vector<TracedSlice>& track, std::int64_t time) {
    const TracedSlice* found = nullptr;
    for (const TracedSlice& slice : track) {
        if (slice.begin < time && time < slice.end && (found == nullptr || slice.begin > found->begin))
            found = &slice;
    }
    throw_unless(found != nullptr, "an arrow ends outside every slice");
    return *found;
}

}  // namespace

TimelineFile::TimelineFile(const std::filesystem::path& path) {
    const json events = json::parse(std::ifstream(path));
    std::map<int, std::string> names;
    std::map<int, std::vector<TracedSlice>> tracks;
    std::map<std::string, std::map<std::string, const json*>> ends;
    for (const json& event : events) {
        if (event.at("ph") == "M" && event.at("name") == "thread_name")
            names[event.at("tid")] = event.at("args").at("name");
    }
    for (const json& event : events) {
        const std::string phase = event.at("ph");
        if (phase == "i") notes.push_back(event.at("name"));
        if (phase == "s" || phase == "f")
            throw_unless(ends[event.at("id")].emplace(phase, &event).second, "two arrows share an id");
        if (phase == "E") {
            TracedSlice& open = tracks.at(event.at("tid")).back();
            throw_unless(open.end == TracedSlice::unended, "a slice ends that has not begun");
            open.end = nanoseconds_in(event.at("ts"));
        }
        if (phase != "X" && phase != "B") continue;
        const json arguments = event.value("args", json::object());
        const std::int64_t begin = nanoseconds_in(event.at("ts"));
        const std::int64_t end =
            phase == "X" ? begin + nanoseconds_in(event.at("dur")) : TracedSlice::unended;
        tracks[event.at("tid")].push_back({names.at(event.at("tid")), event.at("cat"), event.at("name"),
                                           begin, end, arguments.value("first", 0U),
                                           arguments.value("last", 0U)});
    }
    for (const auto& [number, track] : tracks) {
        check_nesting(track);
        slices.insert(slices.end(), track.begin(), track.end());
    }
    for (const auto& [id, pair] : ends) {
        if (pair.size() != 2) continue;
        const auto time_of = [&, &both = pair](const char* phase) {
            return nanoseconds_in(both.at(phase)->at("ts"));
        };
        throw_unless(time_of("s") <= time_of("f"), "an arrow runs backwards");
        arrows.emplace_back(innermost_at(tracks[pair.at("s")->at("tid")], time_of("s")),
                            innermost_at(tracks[pair.at("f")->at("tid")], time_of("f")));
    }
}

std::vector<TracedSlice> TimelineFile::find(const std::string& category, const std::string& part) const {
    std::vector<TracedSlice> found;
    std::ranges::copy_if(slices, std::back_inserter(found), [&](const TracedSlice& slice) {
        return slice.category == category && slice.name.find(part) != std::string::npos;
    });
    return found;
}

ScratchFile::ScratchFile(const std::string& name) {
    std::string folder = std::filesystem::temp_directory_path() / "sluice-trace-XXXXXX";
    throw_unless(mkdtemp(folder.data()) != nullptr, "no scratch folder could be made");
    path = std::filesystem::path(folder) / name;
}

}  // namespace sluice::test
