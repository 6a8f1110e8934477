#include "cloud/storage/postgres_environment.hpp"

#include <libpq-fe.h>

#include "cloud/storage/postgres.hpp"

namespace waybill::cloud::pg {

std::map<std::string, std::string> environment_for(const std::string& url) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> db(PQconnectdb(url.c_str()), PQfinish);
  if (PQstatus(db.get()) != CONNECTION_OK) throw Error("Postgres: cannot connect");

  std::map<std::string, std::string> variables;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(PQconninfo(db.get()),
                                                                               PQconninfoFree);
  for (const auto* option = options.get(); option && option->keyword; ++option) {
    if (option->envvar && option->val) variables[option->envvar] = option->val;
  }
  variables["PGHOST"] = PQhost(db.get());
  variables["PGPORT"] = PQport(db.get());
  variables["PGPASSWORD"] = PQpass(db.get());
  std::string& tls = variables["PGSSLMODE"];
  if (PQsslInUse(db.get()) == 0) {
    tls = "disable";
  } else if (!tls.starts_with("verify")) {
    tls = "require";
  }
  return variables;
}

}  // namespace waybill::cloud::pg
