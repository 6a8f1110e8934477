#include "cloud/api/live_log.hpp"

#include <fmt/core.h>

#include <charconv>

namespace waybill::cloud::api {
namespace {
constexpr std::size_t max_messages = 120;
}

void LiveLog::append_change(std::string_view json) {
  ++end_;
  bytes_ += messages_.emplace_back(message("change", json)).size();
  // The newest always stays, for the clients that are keeping up.
  while (messages_.size() > max_messages || (bytes_ > max_bytes_ && messages_.size() > 1)) {
    bytes_ -= messages_.front().size();
    messages_.pop_front();
  }
}

void LiveLog::append_gap() {
  ++end_;
  messages_.clear();
  bytes_ = 0;
}

std::optional<std::string> LiveLog::since(Position position) const {
  if (position > end_ || end_ - position > messages_.size()) return std::nullopt;
  std::string missed;
  for (std::size_t i = messages_.size() - (end_ - position); i < messages_.size(); ++i) {
    missed += messages_[i];
  }
  return missed;
}

std::string LiveLog::snapshot_message(std::string_view json) const {
  return message("snapshot", json);
}

std::optional<LiveLog::Position> LiveLog::position_of(std::string_view id) const {
  const std::string prefix = fmt::format("{:x}-", epoch_);
  if (!id.starts_with(prefix)) return std::nullopt;
  Position position = 0;
  const auto [end, problem] = std::from_chars(id.begin() + prefix.size(), id.end(), position);
  return problem == std::errc{} && end == id.end() ? std::optional(position) : std::nullopt;
}

std::string LiveLog::message(std::string_view event, std::string_view json) const {
  return fmt::format("event: {}\nid: {:x}-{}\ndata: {}\n\n", event, epoch_, end_, json);
}

}  // namespace waybill::cloud::api
