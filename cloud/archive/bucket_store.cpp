#include <fmt/core.h>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>
#include <thread>

#include "cloud/archive/object.hpp"
#include "cloud/archive/object_store.hpp"
#include "shared/model/text.hpp"
#include "shared/net/http_client.hpp"
#include "shared/runtime/backoff.hpp"
#include "shared/runtime/system.hpp"

namespace waybill::cloud {
namespace {

using namespace std::chrono_literals;
using boost::property_tree::ptree;

constexpr int most_attempts = 4;

/// Empty for anything but XML.
ptree read_xml(const std::string& text) {
  ptree tree;
  std::istringstream input(text);
  try {
    boost::property_tree::read_xml(input, tree);
  } catch (const boost::property_tree::xml_parser_error&) {
    return {};
  }
  return tree;
}

/// The rest of an error's body can quote the request, with its access key.
std::string describe(const net::HttpResponse& response) {
  const std::string code = read_xml(response.body).get("Error.Code", "");
  return fmt::format("status {}{}", response.status, code.empty() ? "" : ", " + quoted(code));
}

class BucketStore final : public ObjectStore {
 public:
  BucketStore(Bucket bucket, std::string access_key, std::string secret_key)
      : bucket_(std::move(bucket)),
        access_key_(std::move(access_key)),
        secret_key_(std::move(secret_key)) {}

  void put(const std::string& name, std::string_view bytes) override {
    call("PUT", path_of(name), "write " + name, bytes);
  }

  std::string get(const std::string& name) override {
    return call("GET", path_of(name), "read " + name);
  }

  void remove(const std::string& name) override { call("DELETE", path_of(name), "delete " + name); }

  std::vector<std::string> list(const std::string& folder, const std::string& after,
                                const std::string& before) override {
    const std::string prefix = bucket_.prefix + folder + "/";
    std::vector<std::string> names;
    for (std::string last = bucket_.prefix + after;;) {
      // libcurl signs the query as it stands, so it must be sorted and escaped as S3 will have it.
      const std::string query = fmt::format("?list-type=2&prefix={}&start-after={}",
                                            net::url_encode(prefix), net::url_encode(last));
      const ptree reply = read_xml(call("GET", query, "list " + folder));
      const auto page = reply.get_child_optional("ListBucketResult");
      if (!page) fail("list " + folder, "the reply is not a list of objects");

      const std::size_t known = names.size();
      for (const auto& [tag, entry] : *page) {
        if (tag != "Contents") continue;
        std::string key = entry.get("Key", "");
        if (!key.starts_with(prefix) || key <= last) fail("list " + folder, "it is out of order");
        last = std::move(key);
        std::string name = last.substr(bucket_.prefix.size());
        if (name >= before) return names;
        names.push_back(std::move(name));
      }
      if (page->get("IsTruncated", "") != "true") return names;
      if (names.size() == known) fail("list " + folder, "the list stops short");
    }
  }

 private:
  std::string path_of(const std::string& name) const { return "/" + bucket_.prefix + name; }

  [[noreturn]] void fail(const std::string& what, const std::string& why) const {
    throw std::runtime_error(fmt::format("cannot {} in s3://{}/{} at {}: {}", what, bucket_.name,
                                         bucket_.prefix, bucket_.endpoint, why));
  }

  std::string call(const char* method, const std::string& target, const std::string& what,
                   std::string_view body = {}) {
    const net::HttpCall request{.method = method,
                                .url = bucket_.endpoint + "/" + bucket_.name + target,
                                // With the hash, the server refuses a body that changed on its way.
                                .headers = {{"Content-Type", "application/octet-stream"},
                                            {"x-amz-content-sha256", sha256_hex(body)}},
                                .body = body,
                                .max_response_bytes = max_object_bytes,
                                .ca = bucket_.ca,
                                .s3 = {bucket_.region, access_key_, secret_key_}};
    Backoff backoff(200ms, 2s);
    for (int attempt = 1;; ++attempt) {
      auto response = client_.send(request);
      if (response && response->status / 100 == 2) return std::move(response->body);
      const bool may_pass = !response || response->status >= 500 || response->status == 429;
      if (!may_pass || attempt == most_attempts) {
        fail(what, response ? describe(*response) : response.error().message);
      }
      std::this_thread::sleep_for(backoff.next(random_id()));
    }
  }

  Bucket bucket_;
  std::string access_key_;
  std::string secret_key_;
  net::HttpClient client_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_bucket(Bucket bucket, std::string access_key,
                                         std::string secret_key) {
  return std::make_unique<BucketStore>(std::move(bucket), std::move(access_key),
                                       std::move(secret_key));
}

}  // namespace waybill::cloud
