#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "shared/formats/parser.hpp"
#include "shared/model/result.hpp"

namespace waybill::cloud {

/// Parses payloads again, as a gateway with the right mapping would have.
class Reparser {
 public:
  using Mappings = std::map<std::string, std::filesystem::path>;

  /// A source goes by `mapping` if that is not empty; else by its own among `current`; else by the
  /// one that is shipped for its format.
  Reparser(std::filesystem::path mapping, Mappings current)
      : mapping_(std::move(mapping)), current_(std::move(current)) {}

  /// The records and rejects of one payload of a source. `now` stands in for a time that the
  /// payload does not have. The error says why the source has no parser; if `mapping` is the
  /// cause, that is thrown as ConfigError.
  Result<Records> parse(const Batch& of, const RawCopy& payload, Time now);

  /// The records of a reject, if all of it now parses.
  Result<Records> mend(const Batch& of, const Reject& reject);

  struct Outcome {
    Batch batch;                       ///< With no rejects.
    std::vector<RecordNumber> mended;  ///< The rejects that now parse.
    std::size_t rejects = 0;           ///< What does not parse now.
    std::size_t without_payload = 0;   ///< Records whose raw copies the gateway did not send.
    std::string first_reason;
  };
  /// A whole batch, from its raw copies and its rejects.
  Outcome reparse(const Batch& batch);

 private:
  Result<std::unique_ptr<formats::Parser>> make(const Batch& of) const;

  std::filesystem::path mapping_;
  Mappings current_;
  std::map<std::pair<std::string, std::string>, Result<std::unique_ptr<formats::Parser>>> parsers_;
};

}  // namespace waybill::cloud
