#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sluice::test {

struct TracedSlice {
    static constexpr std::int64_t unended = INT64_MAX;

    std::string track;
    std::string category;
    std::string name;
    // In nanoseconds.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::uint64_t first = 0;
    std::uint64_t last = 0;
};

// A trace as a viewer reads it. Throws unless it is JSON, every track has a name, the slices of each nest,
// and every arrow runs forward from inside one slice to inside another.
struct TimelineFile {
    explicit TimelineFile(const std::filesystem::path& path);

    // Those whose name has this in it.
    [[nodiscard]] std::vector<TracedSlice> find(const std::string& category, const std::string& part) const;

    std::vector<TracedSlice> slices;
    std::vector<std::pair<TracedSlice, TracedSlice>> arrows;
    std::vector<std::string> notes;
};

// A file that no other test uses, and that is removed with this.
struct ScratchFile {
    explicit ScratchFile(const std::string& name = "trace.json");
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile() { std::filesystem::remove_all(path.parent_path()); }

    std::filesystem::path path;
};

}  // namespace sluice::test
