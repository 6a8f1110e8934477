#include "shared/runtime/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace waybill::metrics {
namespace {

prometheus::Registry& registry() {
  // Never destroyed, so that handles stay valid while the process exits.
  static auto* const instance = new prometheus::Registry();
  return *instance;
}

}  // namespace

Counter::Counter(const std::string& name, const std::string& help, const Labels& labels)
    : series_(&prometheus::BuildCounter().Name(name).Help(help).Register(registry()).Add(labels)) {}

void Counter::add(double amount) const {
  series_->Increment(amount);
}
double Counter::value() const {
  return series_->Value();
}

Gauge::Gauge(const std::string& name, const std::string& help, const Labels& labels)
    : series_(&prometheus::BuildGauge().Name(name).Help(help).Register(registry()).Add(labels)) {}

void Gauge::set(double value) const {
  series_->Set(value);
}

Delays::Delays(const std::string& name, const std::string& help, const Labels& labels) {
  const prometheus::Histogram::BucketBoundaries seconds{
      0.005, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600, 86400};
  series_ =
      &prometheus::BuildHistogram().Name(name).Help(help).Register(registry()).Add(labels, seconds);
}

void Delays::observe(double seconds) const {
  series_->Observe(seconds);
}

std::string render() {
  return prometheus::TextSerializer().Serialize(registry().Collect());
}

}  // namespace waybill::metrics
