#pragma once

#include <functional>
#include <memory>

#include "shared/model/time.hpp"

namespace boost::asio {
class io_context;
}

namespace waybill {

/// Runs callbacks, one at a time, on the thread that calls `run`. It must outlive all that is made
/// on it. Only `post` and `stop` may be called from other threads.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Returns after `stop`. An exception from a callback comes out of here.
  void run();
  void stop();
  void post(std::function<void()> task);
  /// Calls `handle` on the loop each time that the signal arrives.
  void on_signal(int signal, std::function<void()> handle);

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls back after a wait on the steady clock. No call comes after `cancel`, a new start or
/// destruction, any of which the callback itself may do.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  void after(Duration wait, std::function<void()> call);
  void every(Duration period, std::function<void()> call);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls back whenever a descriptor can be read or has failed, until destroyed, which the callback
/// itself may do. The descriptor must be non-blocking, and outlive this.
class ReadWatch {
 public:
  ReadWatch(EventLoop& loop, int fd, std::function<void()> readable);
  ~ReadWatch();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace waybill
