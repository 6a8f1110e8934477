#pragma once

#include <functional>

#include "cloud/archive/object.hpp"
#include "cloud/archive/object_store.hpp"
#include "cloud/archive/scope.hpp"

namespace waybill::cloud {

/// The objects on a shelf that may hold records filed from `from` and before `to`, in order.
std::vector<std::string> list_objects(ObjectStore& store, const char* shelf,
                                      std::optional<Time> from = {}, std::optional<Time> to = {});

/// The objects that may hold something in scope. A correction is filed under the time at which it
/// was made, which is any time after its data arrived.
std::vector<std::string> list_shipments(ObjectStore& store, const Scope& scope);
std::vector<std::string> list_corrections(ObjectStore& store, const Scope& scope);

/// Reads objects, and goes on past those that are damaged, each of which it logs.
class ArchiveReader {
 public:
  explicit ArchiveReader(ObjectStore& store) : store_(store) {}

  /// No records if it is damaged.
  std::vector<kafka::Message> open(const std::string& name);

  /// Visits the records of a shelf's objects in order of filing time, holding only the objects
  /// that overlap. Precondition: the names are in order.
  void merge(const std::vector<std::string>& names,
             const std::function<void(kafka::Message&)>& visit);

  std::size_t opened() const { return opened_; }
  std::size_t damaged() const { return damaged_; }

 private:
  ObjectStore& store_;
  std::size_t opened_ = 0;
  std::size_t damaged_ = 0;
};

}  // namespace waybill::cloud
