#pragma once

namespace waybill {}  // namespace waybill
