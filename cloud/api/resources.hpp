#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cloud/storage/postgres.hpp"

namespace waybill::cloud::api {

enum class Order { ascending, descending };

/// A view of the schema `api`, served at `/api/v1/<name>`.
struct Resource {
  std::string name;
  std::string summary;
  /// Columns that are never NULL and together unique: the order of the rows, and the cursor.
  std::vector<std::string> key;
  Order order = Order::ascending;
  std::string time;  ///< The column that `from` and `to` apply to, if any.
  std::string id;    ///< The column by which `/<name>/<id>` finds one row, if any.
};

std::span<const Resource> resources();
/// Hyphens may stand for underscores.
const Resource* find_resource(std::string name);

/// What a column is to a client, whatever its type in Postgres.
enum class Kind { text, integer, number, flag, time, json, bytes };

struct Column {
  std::string name;
  Kind kind = Kind::text;

  /// Its name, quoted.
  std::string identifier() const { return '"' + name + '"'; }
  /// The SQL that gives its value as `append_json` and `append_csv` take it.
  std::string selection() const;
};

/// A resource with the columns that the database gives it.
struct View {
  const Resource* resource = nullptr;
  std::vector<Column> columns;

  const Column* find(std::string_view name) const;
  /// The columns that place a row on a map: `geometry`, or longitude and latitude, or none.
  std::vector<Column> place() const;
};

/// The columns of each resource, read once. Safe on any thread.
class Views {
 public:
  const View& of(pg::Connection& db, const Resource& resource);

 private:
  std::mutex mutex_;
  std::map<const Resource*, View> views_;
};

/// `"a", "b"`, as `Column::selection` gives each.
std::string select_list(std::span<const Column> columns);

}  // namespace waybill::cloud::api
