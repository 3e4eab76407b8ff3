#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

namespace lbrsim {

/// Works through batches on a second core, in order, while the caller fills the next one. If that
/// core is busy with other things, the caller does the work itself and does not wait for it.
template <typename Batch>
class BackgroundWorker {
 public:
  /// `work` must leave its batch empty, to be filled again.
  explicit BackgroundWorker(std::function<void(Batch&)> work) : work_(std::move(work)) {}
  BackgroundWorker(const BackgroundWorker&) = delete;
  BackgroundWorker& operator=(const BackgroundWorker&) = delete;
  ~BackgroundWorker() { stop(); }

  Batch& batch() { return filling_; }

  void submit() {
    std::unique_lock lock(mutex_);
    waiting_.push_back(std::exchange(filling_, {}));
    if (!spare_.empty()) {
      filling_ = std::move(spare_.back());
      spare_.pop_back();
    }
    if (!helper_.valid())
      helper_ = std::async(std::launch::async | std::launch::deferred, [this] { help(); });
    changed_.notify_all();
    while (waiting_.size() > max_waiting_batches) work_or_wait(lock);
  }

  /// Rethrows what `work` threw. A job of less than one batch never starts a thread.
  void finish() {
    stop();
    if (helper_.valid()) helper_.get();
    is_stopping_ = false;
    for (; !waiting_.empty(); waiting_.pop_front()) work_(waiting_.front());
    work_(filling_);
  }

 private:
  static constexpr std::size_t max_waiting_batches = 16;

  void stop() {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
    changed_.notify_all();
  }

  void help() {
    for (std::unique_lock lock(mutex_); !is_stopping_;) work_or_wait(lock);
  }

  void work_or_wait(std::unique_lock<std::mutex>& lock) {
    if (failure_) std::rethrow_exception(failure_);
    if (is_working_ || waiting_.empty()) {
      changed_.wait(lock);
      return;
    }
    Batch batch = std::move(waiting_.front());
    waiting_.pop_front();
    is_working_ = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      work_(batch);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    is_working_ = false;
    failure_ = failure;
    spare_.push_back(std::move(batch));
    changed_.notify_all();
    if (failure_) std::rethrow_exception(failure_);
  }

  std::function<void(Batch&)> work_;
  Batch filling_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> waiting_;
  std::vector<Batch> spare_;
  bool is_working_ = false;
  bool is_stopping_ = false;
  std::exception_ptr failure_;
  std::future<void> helper_;  // last, so that it is waited for before the others go
};

}  // namespace lbrsim
