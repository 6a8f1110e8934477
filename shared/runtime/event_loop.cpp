#include "shared/runtime/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

namespace waybill {

namespace asio = boost::asio;
using boost::system::error_code;

struct EventLoop::State {
  struct Signal {
    Signal(asio::io_context& context, int signal, std::function<void()> call)
        : set(context, signal), handle(std::move(call)) {}

    asio::signal_set set;
    std::function<void()> handle;

    void wait() {
      set.async_wait([this](error_code error, int) {
        if (error) return;
        wait();
        handle();
      });
    }
  };

  asio::io_context context{1};
  std::list<Signal> signals;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
  state_->context.restart();
}

void EventLoop::stop() {
  state_->context.stop();
}
void EventLoop::post(std::function<void()> task) {
  asio::post(state_->context, std::move(task));
}
asio::io_context& EventLoop::context() {
  return state_->context;
}

void EventLoop::on_signal(int signal, std::function<void()> handle) {
  state_->signals.emplace_back(state_->context, signal, std::move(handle)).wait();
}

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : timer(context) {}

  /// A `period` of zero means once.
  void wait(Duration period, std::shared_ptr<std::function<void()>> call) {
    timer.async_wait([self = shared_from_this(), start = starts, period, call](error_code) {
      if (self->starts != start) return;
      if (period > Duration::zero()) {
        // Beats that were missed are skipped.
        const auto now = asio::steady_timer::clock_type::now();
        const auto next = self->timer.expiry() + period;
        self->timer.expires_at(next > now ? next : now + period);
        self->wait(period, call);
      }
      (*call)();
    });
  }

  void start(Duration first, Duration period, std::function<void()> call) {
    ++starts;
    // The steady clock counts nanoseconds, which a wait of centuries would overflow.
    timer.expires_after(std::min<Duration>(first, std::chrono::hours(24 * 3650)));
    wait(period, std::make_shared<std::function<void()>>(std::move(call)));
  }

  asio::steady_timer timer;
  /// Tells a wait that was replaced, even if it had already ended, from the current one.
  std::uint64_t starts = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() {
  cancel();
}

void Timer::after(Duration wait, std::function<void()> call) {
  state_->start(wait, Duration::zero(), std::move(call));
}

void Timer::every(Duration period, std::function<void()> call) {
  state_->start(period, std::max(period, Duration(1)), std::move(call));
}

void Timer::cancel() {
  ++state_->starts;
  state_->timer.cancel();
}

struct ReadWatch::State : std::enable_shared_from_this<State> {
  State(asio::io_context& context, int fd, std::function<void()> call)
      : descriptor(context, fd), readable(std::move(call)) {}

  void wait() {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                          [self = shared_from_this()](error_code) {
                            if (self->descriptor.is_open()) self->readable();
                            if (self->descriptor.is_open()) self->wait();
                          });
  }

  asio::posix::stream_descriptor descriptor;
  std::function<void()> readable;
};

ReadWatch::ReadWatch(EventLoop& loop, int fd, std::function<void()> readable)
    : state_(std::make_shared<State>(loop.context(), fd, std::move(readable))) {
  state_->wait();
}

ReadWatch::~ReadWatch() {
  state_->descriptor.release();
}

}  // namespace waybill
