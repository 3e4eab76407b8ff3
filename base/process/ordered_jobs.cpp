#include "base/process/ordered_jobs.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace lbrsim {
namespace {

class OrderedRun {
 public:
  explicit OrderedRun(const OrderedJobs& jobs) : jobs_(&jobs) {}
  OrderedRun(const OrderedRun&) = delete;
  OrderedRun& operator=(const OrderedRun&) = delete;
  ~OrderedRun() {
    is_cancelled_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

  void run(unsigned threads) {
    while (threads_.size() < threads) threads_.emplace_back([this] { do_jobs(); });
    constexpr std::chrono::milliseconds patience{50};
    for (std::uint64_t next = 0;;) {
      jobs_->watch();
      std::unique_lock lock(mutex_);
      const auto is_over = [&] { return has_run_out_ && next == started_; };
      if (!changed_.wait_for(lock, patience, [&] { return finished_.contains(next) || is_over(); }))
        continue;
      if (is_over()) return;
      const auto result = finished_.extract(next++);
      lock.unlock();
      if (!result.mapped()()) return;
    }
  }

 private:
  /// It is no std::exception, so that no job takes it for a failure of its own.
  struct Cancelled {};

  void do_jobs() {
    const Progress heartbeat = [this](double /*share*/) {
      if (is_cancelled_) throw Cancelled();
    };
    std::unique_lock lock(mutex_);
    while (!is_cancelled_ && !has_run_out_ && jobs_->exists(started_)) {
      const std::uint64_t job = started_++;
      lock.unlock();
      OrderedJobs::Handover handover;
      try {
        handover = jobs_->work(job, heartbeat);
      } catch (...) {
        handover = [error = std::current_exception()]() -> bool { std::rethrow_exception(error); };
      }
      lock.lock();
      finished_.emplace(job, std::move(handover));
      changed_.notify_one();
    }
    has_run_out_ = true;
    changed_.notify_one();
  }

  const OrderedJobs* jobs_;
  std::atomic<bool> is_cancelled_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t started_ = 0;
  bool has_run_out_ = false;
  std::map<std::uint64_t, OrderedJobs::Handover> finished_;
  std::vector<std::thread> threads_;
};

}  // namespace

void OrderedJobs::run(unsigned threads) const { OrderedRun(*this).run(threads); }

}  // namespace lbrsim
