#pragma once

#include <map>
#include <string>

namespace waybill::cloud::pg {

/// Connects once, and gives the PG* variables that lead another program to the same server in the
/// same way: with the host that answered, and with TLS if it was used. They hold the password.
/// Throws Error.
std::map<std::string, std::string> environment_for(const std::string& url);

}  // namespace waybill::cloud::pg
