#include "harness/child.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace sluice::perf {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t index = 0; index != words.size(); ++index) pointers[index] = words[index].data();
    return pointers;
}

std::vector<std::string> environment_with(const std::string& auditor) {
    const std::string name = "LD_AUDIT=";
    std::vector<std::string> variables{name + auditor};
    for (char** variable = environ; *variable != nullptr; ++variable) {
        if (!std::string_view(*variable).starts_with(name)) variables.emplace_back(*variable);
    }
    return variables;
}

}  // namespace

Child::Child(std::vector<std::string> command, const std::string& auditor) {
    std::vector<std::string> environment = environment_with(auditor);
    const std::vector<char*> arguments = pointers_to(command);
    const std::vector<char*> variables = pointers_to(environment);

    // Unlike a pipe, a socket can be written without SIGPIPE when the child has died.
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::system_error(errno, std::generic_category(), "socketpair");
    }
    socket_ = ends[0];
    process_ = fork();
    if (process_ == 0) {
        // The watchdog runs no destructor, and a hung child would keep the GPU.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execve(arguments.front(), arguments.data(), variables.data());
        _exit(1);
    }
    const int error = errno;
    close(ends[1]);
    if (process_ > 0) return;
    close(socket_);
    throw std::system_error(error, std::generic_category(), "fork");
}

Child::~Child() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
    close(socket_);
}

void Child::write_line(std::string line) const {
    line += '\n';
    send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
}

std::string Child::read_line() const {
    std::string line;
    for (char next = 0; read(socket_, &next, 1) == 1; line += next) {
        if (next == '\n') return line;
    }
    throw std::runtime_error("a child process ended without answering");
}

}  // namespace sluice::perf
