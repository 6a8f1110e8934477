#include "cloud/storage/postgres.hpp"

#include <libpq-fe.h>

#include <array>
#include <charconv>
#include <utility>

#include "shared/model/text.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/log.hpp"

namespace waybill::cloud::pg {
namespace {

using Allocation = std::unique_ptr<void, void (*)(void*)>;

[[noreturn]] void fail(const PGconn* connection) {
  const std::string_view message = PQerrorMessage(connection);
  throw Error("Postgres: " + std::string(trim(message.substr(0, message.find('\n')))));
}

Rows checked(PGconn* connection, PGresult* result) {
  Rows rows(result);
  const ExecStatusType status = PQresultStatus(result);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN) {
    return rows;
  }
  const char* sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  if (sqlstate == nullptr || message == nullptr) fail(connection);
  throw Error(std::string("Postgres: ") + message, sqlstate);
}

PGconn* connect(const std::string& url) {
  // libpq's own complaint about a URL would quote the password.
  PQconninfoOption* parsed = PQconninfoParse(url.c_str(), nullptr);
  if (parsed == nullptr) {
    throw ConfigError("the Postgres URL is not of the form postgresql://user:password@host/name");
  }
  PQconninfoFree(parsed);

  // The URL overrides what comes before it.
  constexpr std::array<std::pair<const char*, const char*>, 6> defaults{{
      {"fallback_application_name", "waybill"},
      {"connect_timeout", "5"},
      {"keepalives_idle", "10"},
      {"keepalives_interval", "5"},
      {"tcp_user_timeout", "30000"},
      {"client_encoding", "UTF8"},
  }};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : defaults) {
    keys.push_back(key);
    values.push_back(value);
  }
  keys.insert(keys.end(), {"dbname", nullptr});
  values.insert(values.end(), {url.c_str(), nullptr});
  return PQconnectdbParams(keys.data(), values.data(), 1);
}

template <class T>
T parse(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) throw Error("Postgres: " + quoted(text) + " is not a number");
  return number;
}

}  // namespace

bool Error::is_bad_data() const {
  // Cardinality violations, data exceptions, constraint violations and program limits.
  const std::string kind = sqlstate_.substr(0, 2);
  return kind == "21" || kind == "22" || kind == "23" || kind == "54";
}

std::int64_t Field::integer() const {
  return parse<std::int64_t>(text());
}

double Field::number() const {
  return parse<double>(text());
}

Time Field::time() const {
  if (const auto time = parse_time(text())) return *time;
  throw Error("Postgres: " + quoted(text()) + " is not a time");
}

std::string Field::bytes() const {
  std::size_t size = 0;
  const Allocation bytes(PQunescapeBytea(reinterpret_cast<const unsigned char*>(data_), &size),
                         PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return {static_cast<const char*>(bytes.get()), size};
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> items;
  const std::string_view inner = text().substr(1, size_ - 2);
  if (!inner.empty()) items.emplace_back();
  bool in_quotes = false;
  for (std::size_t i = 0; i < inner.size(); ++i) {
    if (inner[i] == '"') {
      in_quotes = !in_quotes;
    } else if (inner[i] == ',' && !in_quotes) {
      items.emplace_back();
    } else {
      if (inner[i] == '\\') ++i;
      items.back() += inner[i];
    }
  }
  return items;
}

std::vector<std::int64_t> Field::integers() const {
  std::vector<std::int64_t> numbers;
  for (const std::string& item : texts()) numbers.push_back(parse<std::int64_t>(item));
  return numbers;
}

Field Row::operator[](int column) const {
  if (PQgetisnull(result_, index_, column) != 0) return {nullptr, 0};
  return {PQgetvalue(result_, index_, column),
          static_cast<std::size_t>(PQgetlength(result_, index_, column))};
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

std::size_t Rows::size() const {
  return static_cast<std::size_t>(PQntuples(result_.get()));
}

std::size_t Rows::affected() const {
  return parse<std::size_t>(PQcmdTuples(result_.get()));
}

int Rows::columns() const {
  return PQnfields(result_.get());
}

std::string_view Rows::column_name(int column) const {
  return PQfname(result_.get(), column);
}

Connection::Connection(const std::string& url) : connection_(connect(url), PQfinish) {
  if (is_broken()) fail(connection_.get());
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char* notice) { log::debug("Postgres: {}", notice); },
      nullptr);
  // Compiling a statement takes longer than running any of ours.
  script("SET timezone = 'UTC'; SET datestyle = 'ISO'; SET jit = off");
}

Rows Connection::execute(const std::string& sql, const std::vector<Parameter>& parameters) {
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  for (const Parameter& parameter : parameters) {
    const auto& value = parameter.value_;
    if (value && !parameter.binary_ && value->find('\0') != std::string::npos) {
      throw Error("Postgres: text cannot hold a NUL", "22021");  // libpq would cut it there.
    }
    values.push_back(value ? value->c_str() : nullptr);
    lengths.push_back(value ? static_cast<int>(value->size()) : 0);
    formats.push_back(parameter.binary_ ? 1 : 0);
  }
  return checked(connection_.get(),
                 PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                              nullptr, values.data(), lengths.data(), formats.data(), 0));
}

void Connection::script(const std::string& sql) {
  checked(connection_.get(), PQexec(connection_.get(), sql.c_str()));
}

void Connection::copy(const std::string& target, const CopyRows& rows) {
  std::string_view bytes = rows.bytes();
  copy(target, [&] { return std::exchange(bytes, {}); });
}

void Connection::copy(const std::string& target,
                      const std::function<std::string_view()>& next_rows) {
  using namespace std::string_view_literals;
  constexpr auto header = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
  constexpr auto trailer = "\377\377"sv;
  constexpr std::size_t piece_bytes = std::size_t{256} << 10;

  PGconn* connection = connection_.get();
  const auto send = [&](std::string_view bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += piece_bytes) {
      const std::string_view piece = bytes.substr(at, piece_bytes);
      if (PQputCopyData(connection, piece.data(), static_cast<int>(piece.size())) != 1) {
        fail(connection);
      }
    }
  };
  std::string_view rows = next_rows();
  if (rows.empty()) return;
  script("COPY " + target + " FROM STDIN (FORMAT binary)");
  send(header);
  for (; !rows.empty(); rows = next_rows()) send(rows);
  send(trailer);
  if (PQputCopyEnd(connection, nullptr) != 1) fail(connection);
  PGresult* outcome = PQgetResult(connection);
  PQclear(PQgetResult(connection));  // The null that ends every command's results.
  checked(connection, outcome);
}

int Connection::socket() const {
  return PQsocket(connection_.get());
}

bool Connection::is_broken() const {
  return PQstatus(connection_.get()) != CONNECTION_OK;
}

Transaction::Transaction(Connection& connection) : open_(&connection) {
  connection.script("BEGIN");
}

Transaction::~Transaction() {
  try {
    if (open_ != nullptr) open_->script("ROLLBACK");
  } catch (const Error& error) {
    log::debug("{}", error.what());  // The server rolls back for a broken connection.
  }
}

void Transaction::commit() {
  // After a failed statement, COMMIT alone would roll back and report success.
  open_->script("SELECT; COMMIT");
  open_ = nullptr;
}

}  // namespace waybill::cloud::pg
