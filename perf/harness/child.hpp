#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace sluice::perf {

/// Another process, spoken to in lines. It is killed with this object, or if the calling thread ends.
class Child {
public:
    /// `auditor` replaces LD_AUDIT, and may be empty.
    Child(std::vector<std::string> command, const std::string& auditor);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    void write_line(std::string line) const;

    /// Throws if the process ends first.
    [[nodiscard]] std::string read_line() const;

private:
    pid_t process_;
    int socket_;
};

}  // namespace sluice::perf
