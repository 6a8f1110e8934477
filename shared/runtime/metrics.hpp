#pragma once

#include <map>
#include <string>

namespace prometheus {
class Counter;
class Gauge;
class Histogram;
}  // namespace prometheus

/// The process's Prometheus metrics. Making a handle looks its series up, so keep the handle on a
/// hot path. A series lives as long as the process. Everything is safe on any thread.
namespace waybill::metrics {

using Labels = std::map<std::string, std::string>;

class Counter {
 public:
  Counter(const std::string& name, const std::string& help, const Labels& labels = {});
  void add(double amount = 1) const;
  double value() const;

 private:
  prometheus::Counter* series_;
};

class Gauge {
 public:
  Gauge(const std::string& name, const std::string& help, const Labels& labels = {});
  void set(double value) const;

 private:
  prometheus::Gauge* series_;
};

/// A histogram of seconds, with buckets from 5 ms to a day.
class Delays {
 public:
  Delays(const std::string& name, const std::string& help, const Labels& labels = {});
  void observe(double seconds) const;

 private:
  prometheus::Histogram* series_;
};

/// Everything, in Prometheus's text format.
std::string render();

}  // namespace waybill::metrics
