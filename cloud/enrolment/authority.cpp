#include "cloud/enrolment/authority.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <vector>

#include "cloud/enrolment/account.hpp"
#include "shared/runtime/config_error.hpp"
#include "shared/runtime/files.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

template <auto free>
struct FreeWith {
  void operator()(auto* object) const { free(object); }
};
using Bio = std::unique_ptr<BIO, FreeWith<BIO_free>>;
using Key = std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, FreeWith<X509_free>>;
using Extension = std::unique_ptr<X509_EXTENSION, FreeWith<X509_EXTENSION_free>>;
using Extensions = std::vector<std::pair<int, std::string>>;

void check(bool succeeded, std::string_view what) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(fmt::format("cannot {}: {}", what, reason ? reason : "not valid PEM"));
}

Bio reading(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::string text_of(const Bio& memory) {
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

Key read_key(std::string_view pem, std::string_view what = "read a private key") {
  Key key(PEM_read_bio_PrivateKey(reading(pem).get(), nullptr, nullptr, nullptr));
  check(key != nullptr, what);
  return key;
}

/// With no `issuer`, the certificate is its own.
std::string sign(std::string_view name, EVP_PKEY* key, Extensions extensions, X509* issuer,
                 EVP_PKEY* issuer_key) {
  const Certificate made(X509_new());
  X509* const certificate = made.get();
  check(certificate != nullptr, "make a certificate");
  if (!issuer) issuer = certificate;
  check(X509_set_version(certificate, X509_VERSION_3) &&
            ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_id()) &&
            ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "19700101000000Z") &&
            // RFC 5280's way to say "no end".
            ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
            X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                       MBSTRING_UTF8,
                                       reinterpret_cast<const unsigned char*>(name.data()),
                                       static_cast<int>(name.size()), -1, 0) &&
            X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
            X509_set_pubkey(certificate, key),
        "fill in a certificate");

  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != certificate) {
    extensions.emplace_back(NID_authority_key_identifier, "keyid");
    extensions.emplace_back(NID_basic_constraints, "critical,CA:FALSE");
    extensions.emplace_back(NID_key_usage, "critical,digitalSignature");
  }
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Extension extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    check(extension && X509_add_ext(certificate, extension.get(), -1), "certify " + value);
  }

  const Bio pem(BIO_new(BIO_s_mem()));
  check(X509_sign(certificate, issuer_key, EVP_sha256()) > 0 &&
            PEM_write_bio_X509(pem.get(), certificate),
        "sign a certificate");
  return text_of(pem);
}

}  // namespace

std::string make_private_key() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Bio pem(BIO_new(BIO_s_mem()));
  check(
      key && PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr),
      "make a private key");
  return text_of(pem);
}

bool is_ip_address(const std::string& host) {
  const std::unique_ptr<ASN1_OCTET_STRING, FreeWith<ASN1_OCTET_STRING_free>> address(
      a2i_IPADDRESS(host.c_str()));
  return address != nullptr;
}

struct Authority::State {
  std::string pem;
  Certificate certificate;
  Key key;
};

Authority::Authority(const std::filesystem::path& certificate_file,
                     const std::filesystem::path& key_file)
    : state_(std::make_unique<State>()) {
  if (!std::filesystem::exists(certificate_file)) {
    throw ConfigError(fmt::format("there is no certificate authority at {}: run `waybill setup`",
                                  certificate_file.string()));
  }
  state_->pem = read_file(certificate_file);
  state_->certificate.reset(
      PEM_read_bio_X509(reading(state_->pem).get(), nullptr, nullptr, nullptr));
  check(state_->certificate != nullptr, "read " + certificate_file.string());
  state_->key = read_key(read_file(key_file), "read " + key_file.string());
  check(X509_check_private_key(state_->certificate.get(), state_->key.get()),
        "use " + key_file.string() + " with " + certificate_file.string());
}

Authority::~Authority() = default;

void Authority::establish(const std::filesystem::path& certificate_file,
                          const std::filesystem::path& key_file) {
  if (std::filesystem::exists(certificate_file)) return;
  make_private_folder(key_file.parent_path());
  make_private_folder(certificate_file.parent_path());
  if (!std::filesystem::exists(key_file)) {
    write_file(key_file, make_private_key(), Access::owner_only);
  }
  const Key key = read_key(read_file(key_file));
  write_file(certificate_file, sign("Waybill fleet authority", key.get(),
                                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                     {NID_key_usage, "critical,keyCertSign"}},
                                    nullptr, key.get()));
}

const std::string& Authority::certificate() const {
  return state_->pem;
}

std::string Authority::certify_client(std::string_view name, std::string_view private_key) const {
  return sign(name, read_key(private_key).get(), {{NID_ext_key_usage, "clientAuth"}},
              state_->certificate.get(), state_->key.get());
}

std::string Authority::certify_broker(std::span<const std::string> hosts,
                                      std::string_view private_key) const {
  std::string names;
  for (const std::string& host : hosts) {
    names +=
        fmt::format("{}{}:{}", names.empty() ? "" : ",", is_ip_address(host) ? "IP" : "DNS", host);
  }
  return sign("Waybill broker", read_key(private_key).get(),
              {{NID_ext_key_usage, "serverAuth"}, {NID_subject_alt_name, names}},
              state_->certificate.get(), state_->key.get());
}

}  // namespace waybill::cloud
