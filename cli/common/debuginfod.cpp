#include "cli/common/debuginfod.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>

#include "base/errors.hpp"
#include "base/files/descriptor.hpp"
#include "base/text/text.hpp"
#include "cli/common/console.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::chrono::milliseconds time_between_looks{100};

/// The library stays loaded, since libcurl does not survive being unloaded.
template <typename Function>
Function* client_function(const char* name) {
  void* library = ::dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
  void* function = library == nullptr ? nullptr : ::dlsym(library, name);
  if (function == nullptr) {
    throw UnavailableError(fmt::format(
        "--debuginfod needs elfutils' client, which is Debian's libdebuginfod1: {}", ::dlerror()));
  }
  return reinterpret_cast<Function*>(function);
}

/// As `top` and a pager do, whose screen a line of progress would spoil.
bool is_terminal_taken_over() {
  termios settings{};
  return ::tcgetattr(STDERR_FILENO, &settings) == 0 && (settings.c_lflag & ICANON) == 0;
}

std::string failure_text(int error) {
  switch (error) {
    case ENOENT: return "";
    case ETIME:
      return "debuginfod: the server took too long, and is asked no more; see DEBUGINFOD_TIMEOUT "
             "and DEBUGINFOD_MAXTIME";
    case EFBIG: return "debuginfod: a file is larger than DEBUGINFOD_MAXSIZE";
    case EINVAL: return "debuginfod: cannot fetch; is each of DEBUGINFOD_URLS a valid URL?";
    default: return "debuginfod: cannot fetch: " + std::generic_category().message(error);
  }
}

class DebuginfodClient : public std::enable_shared_from_this<DebuginfodClient> {
 public:
  DebuginfodClient() {
    if (!client_) throw UnavailableError("--debuginfod: elfutils' client does not start");
    client_function<decltype(debuginfod_set_user_data)>("debuginfod_set_user_data")(client_.get(),
                                                                                    this);
    client_function<decltype(debuginfod_set_progressfn)>("debuginfod_set_progressfn")(
        client_.get(), note_progress);
  }

  binary::FetchedFile fetch(const binary::FileRequest& request) {
    const std::scoped_lock one_at_a_time(mutex_);
    // Each further file would take as long to fail.
    if (has_timed_out_) return {.failure = failure_text(ETIME)};
    share_ = 0;
    // A request that is cancelled is cached as "no such file". So on Ctrl-C it is left to itself,
    // on a thread that ends with the process.
    std::packaged_task<binary::FetchedFile()> task(
        [self = shared_from_this(), request] { return self->download(request); });
    std::future<binary::FetchedFile> result = task.get_future();
    std::thread(std::move(task)).detach();
    ProgressLine line(
        fmt::format("fetching {}{}", request.is_debug_file ? "debug file of " : "", request.name));
    const Progress show = line.callback();
    while (result.wait_for(time_between_looks) != std::future_status::ready) {
      throw_if_interrupted();
      if (!is_terminal_taken_over()) show(share_);
    }
    return result.get();
  }

 private:
  using Find = decltype(debuginfod_find_executable);

  static int note_progress(debuginfod_client* client, long done, long total) {
    static auto* const user_data =
        client_function<decltype(debuginfod_get_user_data)>("debuginfod_get_user_data");
    static_cast<DebuginfodClient*>(user_data(client))->share_ =
        total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 0;
    return 0;
  }

  binary::FetchedFile download(const binary::FileRequest& request) {
    char* path = nullptr;
    Find* find = request.is_debug_file ? find_debug_file_ : find_code_;
    // A length of 0 says that the id is in hexadecimal.
    const int result = find(
        client_.get(), reinterpret_cast<const unsigned char*>(request.build_id.c_str()), 0, &path);
    const std::unique_ptr<char, decltype(&std::free)> owner(path, &std::free);
    has_timed_out_ = result == -ETIME;
    if (result < 0) return {.failure = failure_text(-result)};
    const Descriptor closed(result);
    return {.path = path};
  }

  Find* find_code_ = client_function<Find>("debuginfod_find_executable");
  Find* find_debug_file_ = client_function<Find>("debuginfod_find_debuginfo");
  std::unique_ptr<debuginfod_client, decltype(&debuginfod_end)> client_{
      client_function<decltype(debuginfod_begin)>("debuginfod_begin")(),
      client_function<decltype(debuginfod_end)>("debuginfod_end")};
  std::mutex mutex_;
  std::atomic<double> share_ = 0;
  bool has_timed_out_ = false;
};

}  // namespace

binary::FetchFile debuginfod_fetcher() {
  const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
  if (servers == nullptr || trimmed(servers).empty()) {
    throw InputError(
        "no server is named; set DEBUGINFOD_URLS, as to https://debuginfod.debian.net");
  }
  return [client = std::make_shared<DebuginfodClient>()](const binary::FileRequest& request) {
    return client->fetch(request);
  };
}

}  // namespace lbrsim::cli
