#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

namespace waybill::cloud {

struct Account {
  uid_t user;
  gid_t group;
};

/// When we are root, the account that a server should have instead: the one of that name, or
/// `nobody`. Otherwise nothing, as the server will have ours.
std::optional<Account> server_account(const char* name);

/// Makes the account, if there is one, the owner of a file or folder.
void hand_over(const std::filesystem::path& file, const std::optional<Account>& account);

/// Makes a folder that only its owner can enter. One that exists is left as it is.
void make_private_folder(const std::filesystem::path& folder);

}  // namespace waybill::cloud
