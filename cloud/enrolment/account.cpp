#include "cloud/enrolment/account.hpp"

#include <pwd.h>
#include <unistd.h>

#include <string>
#include <system_error>

namespace waybill::cloud {

std::optional<Account> server_account(const char* name) {
  if (geteuid() != 0) return std::nullopt;
  const passwd* entry = getpwnam(name);
  if (!entry) entry = getpwnam("nobody");
  if (!entry) throw std::runtime_error(std::string("there is no user named ") + name);
  return Account{entry->pw_uid, entry->pw_gid};
}

void hand_over(const std::filesystem::path& file, const std::optional<Account>& account) {
  if (account && lchown(file.c_str(), account->user, account->group) < 0) {
    throw std::system_error(errno, std::generic_category(), file.string());
  }
}

void make_private_folder(const std::filesystem::path& folder) {
  if (folder.empty() || std::filesystem::is_directory(folder)) return;
  std::filesystem::create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
}

}  // namespace waybill::cloud
