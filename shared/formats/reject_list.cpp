#include "shared/formats/reject_list.hpp"

namespace waybill::formats {

void RejectList::add(std::string reason, std::string where, std::string_view bytes) {
  std::vector<Reject>& rejects = out_.records.rejects;
  if (!gathered_) {
    if (full()) {
      gathered_ = rejects.size();
      reason = "this and all later unusable records of the payload; first: " + reason;
    }
    rejects.push_back({.reason = std::move(reason),
                       .where = std::move(where),
                       .payload = std::string(header_),
                       .vehicle_id = std::string(context_.vehicle_id)});
    rejects.back().payload += bytes;
  } else {
    std::string& payload = rejects[*gathered_].payload;
    if (!payload.ends_with('\n')) payload += '\n';
    payload += bytes;
  }
  ++count_;
  bytes_ += header_.size() + bytes.size();
}

bool RejectList::refuse_wide_text(std::string_view payload) {
  if (payload.substr(0, 4).find('\0') == std::string_view::npos) return false;
  add("the text is UTF-16 or binary: save it as UTF-8", "", payload);
  return true;
}

}  // namespace waybill::formats
