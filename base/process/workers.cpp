#include "base/process/workers.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <list>
#include <new>
#include <thread>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/process/child_process.hpp"

namespace lbrsim {
namespace {

constexpr int progress_interval_milliseconds = 100;
/// One of these follows a worker's text, since its exit status is lost if SIGCHLD is ignored.
constexpr std::string_view after_result{"\0+", 2};
constexpr std::string_view after_failure{"\0-", 2};

using JobFunction = std::function<std::string(std::uint64_t)>;

/// Leaves by `_exit`, since the objects of the parent are not this process's to clean up.
[[noreturn]] void end_job(std::string_view text, std::string_view mark) {
  try {
    write_all(STDOUT_FILENO, bytes_of(text), "a worker's pipe");
    write_all(STDOUT_FILENO, bytes_of(mark), "a worker's pipe");
  } catch (const InputError&) {
    ::_exit(2);
  }
  ::_exit(0);
}

[[noreturn]] void end_job_for_lack_of_memory() { end_job("out of memory", after_failure); }

[[noreturn]] void do_job(const JobFunction& work, std::uint64_t job, pid_t parent, int output) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent || ::dup2(output, STDOUT_FILENO) < 0) ::_exit(2);
  // An inherited descriptor would hold the parent's lock.
  ::closefrom(STDERR_FILENO + 1);
  std::set_new_handler(end_job_for_lack_of_memory);
  try {
    end_job(work(job), after_result);
  } catch (const std::bad_alloc&) {
    end_job_for_lack_of_memory();
  } catch (const std::exception& error) {
    end_job(error.what(), after_failure);
  } catch (...) {
    ::_exit(2);
  }
}

/// One job's process. It is killed if it is not waited for.
class JobProcess {
 public:
  JobProcess(const JobFunction& work, std::uint64_t job) : job_(job) {
    auto [reading, writing] = open_pipe("worker");
    output_ = std::move(reading);
    const pid_t parent = ::getpid();
    pid_ = ::fork();
    if (pid_ < 0) throw InputError::from_errno("worker", "start a process");
    if (pid_ == 0) do_job(work, job, parent, writing.number());
  }
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;
  ~JobProcess() {
    if (pid_ == 0) return;
    ::kill(pid_, SIGKILL);
    wait_for(pid_);
  }

  std::uint64_t job() const { return job_; }
  int descriptor() const { return output_.number(); }

  /// Takes what is at hand, and says whether that was all.
  bool read_to_end() {
    std::array<char, 4096> buffer{};
    const ssize_t count = ::read(output_.number(), buffer.data(), buffer.size());
    if (count < 0 && errno != EINTR) throw InputError::from_errno("worker", "read");
    if (count > 0) text_.append(buffer.data(), static_cast<std::size_t>(count));
    return count == 0;
  }

  JobOutcome wait() {
    const ProcessEnd end = wait_for(std::exchange(pid_, 0));
    if (end.signal != 0) return {false, "a worker " + end.text()};
    const bool succeeded = text_.ends_with(after_result);
    if (!succeeded && !text_.ends_with(after_failure))
      return {false, "a worker ended without a result"};
    return {succeeded, text_.substr(0, text_.size() - after_result.size())};
  }

 private:
  std::uint64_t job_;
  Descriptor output_;
  pid_t pid_ = 0;
  std::string text_;
};

}  // namespace

unsigned available_cores() {
  cpu_set_t cores{};
  if (::sched_getaffinity(0, sizeof(cores), &cores) == 0)
    return static_cast<unsigned>(CPU_COUNT(&cores));
  return std::max(1U, std::thread::hardware_concurrency());
}

void run_in_processes(const std::vector<std::uint64_t>& jobs, unsigned workers,
                      const JobFunction& work,
                      const std::function<void(std::uint64_t, const JobOutcome&)>& finish,
                      const Progress& progress) {
  std::list<JobProcess> running;
  std::vector<pollfd> pipes;
  for (std::size_t started = 0; started < jobs.size() || !running.empty();) {
    if (progress)
      progress(static_cast<double>(started - running.size()) / static_cast<double>(jobs.size()));
    while (started < jobs.size() && running.size() < workers)
      running.emplace_back(work, jobs[started++]);
    pipes.clear();
    for (const JobProcess& process : running) pipes.push_back({process.descriptor(), POLLIN, 0});
    if (::poll(pipes.data(), pipes.size(), progress_interval_milliseconds) < 0 && errno != EINTR)
      throw InputError::from_errno("worker", "wait");
    auto process = running.begin();
    for (const pollfd& pipe : pipes) {
      if (pipe.revents != 0 && process->read_to_end()) {
        finish(process->job(), process->wait());
        process = running.erase(process);
      } else {
        ++process;
      }
    }
  }
}

}  // namespace lbrsim
