#pragma once

// The rows between PlanShards and WriteShards: id, url, caption, the kept columns, and the fields
// named here. Failed rows travel with the others, so that all of a shard stays in one bundle.

#include <array>
#include <cstdint>
#include <string_view>

#include "joist/model/metrics.h"
#include "joist/model/struct_schema.h"

namespace joist::dataset {

inline constexpr std::size_t kFirstPlannedKept = 3;
inline constexpr std::string_view kChecksumField = "_checksum";
inline constexpr std::string_view kFileField = "_file";
inline constexpr std::string_view kStatusField = "_status";  // An ImageStatus, once there is one.
inline constexpr std::string_view kPlaceField = "_place";
inline constexpr std::array kPlanningFields = {kChecksumField, kFileField, kStatusField,
                                               kPlaceField};

// The help for a pipeline that does otherwise.
inline constexpr const char* kKeepRowsTogether =
    "no step between PlanShards and WriteShards may drop, repeat or shuffle rows; "
    "do that to the manifests first";

// What the planner knows of a shard.
struct ShardPlan {
  std::int64_t number = 0;
  std::int64_t round = 0;
  bool last = false;
  std::int64_t rows = 0;
  std::int64_t unlicensed = 0;  // Rows left out since the shard before.
};
JOIST_SCHEMA(ShardPlan, number, round, last, rows, unlicensed);

// The filter that those rows count under.
inline constexpr std::string_view kUnlicensed = "license";

// Where a row comes from, and where it goes.
struct Place {
  std::int64_t line = 0;
  std::int64_t row = 0;  // Over all manifests, from 1.
  bool among_first = false;
  ShardPlan shard;
};
JOIST_SCHEMA(Place, line, row, among_first, shard);

// When an access rule rejects this many first rows, the run stops.
inline constexpr int kFirstRows = 100;

// Counters for a progress display. What counts for the dataset comes from receipts.
inline constexpr std::string_view kRowsRead = "rows_read";
inline constexpr std::string_view kRowsPlanned = "rows_planned";
inline constexpr std::string_view kRowsResumed = "rows_resumed";  // Planned, and done before.
inline constexpr std::string_view kPlansDone = "plans_done";
inline constexpr std::string_view kRowsDone = "rows_done";
inline constexpr std::string_view kRowsRejected = "rows_rejected";

inline void CountRows(std::string_view counter, std::int64_t rows) {
  Counter(std::string(counter)).Add(rows);
}

}  // namespace joist::dataset
