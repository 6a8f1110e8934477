#include "shared/net/tls_probe.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <memory>
#include <system_error>

#include "shared/model/text.hpp"

namespace waybill::net {
namespace {

using Steady = std::chrono::steady_clock;
using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

constexpr std::chrono::seconds patience{5};

/// The cause at the root of OpenSSL's errors on this thread.
std::string first_error() {
  const char* detail = "";
  const auto code = ERR_peek_error_data(&detail, nullptr);
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  if (ERR_GET_LIB(code) == ERR_LIB_BIO && *detail != '\0') return detail;  // The resolver's.
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "the connection was closed";
}

/// Returns the file that is of no use, if there is one.
std::optional<std::filesystem::path> load_files(SSL_CTX* context, const MqttOptions& options) {
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (options.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, options.ca.c_str()) != 1) {
    return options.ca;
  }
  if (options.certificate.empty()) return std::nullopt;
  if (SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str()) != 1) {
    return options.certificate;
  }
  const auto& key = options.key.empty() ? options.certificate : options.key;
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1) return key;
  return std::nullopt;
}

enum class Step { done, failed, abandoned };

/// Repeats a call on a socket that does not block, until it has an outcome.
template <class Call>
Step complete(BIO* bio, Steady::time_point deadline, const std::stop_token& stop, Call call) {
  while (call() <= 0) {
    if (!BIO_should_retry(bio)) return Step::failed;
    pollfd socket{.fd = static_cast<int>(BIO_get_fd(bio, nullptr)),
                  .events = static_cast<short>(BIO_should_read(bio) ? POLLIN : POLLOUT)};
    do {
      if (stop.stop_requested() || Steady::now() > deadline) return Step::abandoned;
    } while (::poll(&socket, 1, 100) <= 0);
  }
  return Step::done;
}

/// Why the certificate of one side was refused by the other, if it was.
std::optional<std::string> find_refusal(const SSL* tls, const Address& broker,
                                        const MqttOptions& options) {
  const auto verdict = SSL_get_verify_result(tls);
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return fmt::format("the broker's certificate is for another name than {}", quoted(broker.host));
  }
  if (verdict != X509_V_OK) {
    return fmt::format("the broker's certificate is not vouched for by {} ({})",
                       options.ca.empty() ? "the system's authorities" : options.ca.string(),
                       X509_verify_cert_error_string(verdict));
  }
  const auto code = ERR_peek_error();
  if (ERR_GET_LIB(code) != ERR_LIB_SSL) return std::nullopt;
  switch (ERR_GET_REASON(code) - SSL_AD_REASON_OFFSET) {
    case SSL_AD_CERTIFICATE_REQUIRED:
      return "the broker asks for a certificate and key";
    case SSL_AD_UNKNOWN_CA:
    case SSL_AD_DECRYPT_ERROR:
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
      return fmt::format("the broker refused the certificate {} ({})", options.certificate.string(),
                         first_error());
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<BrokerFault> probe_broker(const Address& broker, const MqttOptions& options,
                                        const std::stop_token& stop) {
  ERR_clear_error();
  const Context context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return std::nullopt;
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (const auto file = load_files(context.get(), options)) {
    return BrokerFault{fmt::format("TLS cannot use {} ({})", file->string(), first_error())};
  }

  const std::unique_ptr<BIO, decltype(&BIO_free_all)> link(BIO_new_ssl_connect(context.get()),
                                                           BIO_free_all);
  if (!link) return std::nullopt;
  BIO* tcp = BIO_next(link.get());
  SSL* tls = nullptr;
  BIO_get_ssl(link.get(), &tls);
  BIO_set_conn_hostname(tcp, broker.text().c_str());
  BIO_set_nbio(tcp, 1);
  SSL_set1_host(tls, broker.host.c_str());  // Which takes an IP address too.
  SSL_set_tlsext_host_name(tls, broker.host.c_str());

  const auto deadline = Steady::now() + patience;
  Step step = complete(tcp, deadline, stop, [&] { return BIO_do_connect(tcp); });
  if (step == Step::failed) return BrokerFault{"cannot reach the broker: " + first_error()};
  if (step == Step::done) {
    step = complete(link.get(), deadline, stop, [&] { return BIO_do_handshake(link.get()); });
  }
  const bool shook_hands = step == Step::done;
  if (shook_hands) {
    // In TLS 1.3 the broker judges our certificate after our side of the handshake is over.
    SSL_shutdown(tls);
    ERR_clear_error();
    char byte = 0;
    step = complete(link.get(), deadline, stop, [&] { return BIO_read(link.get(), &byte, 1); });
  }
  if (step != Step::failed) return std::nullopt;
  if (const auto refusal = find_refusal(tls, broker, options)) {
    return BrokerFault{"TLS: " + *refusal, true};
  }
  if (shook_hands) return std::nullopt;
  return BrokerFault{"the TLS handshake failed: " + first_error()};
}

}  // namespace waybill::net
