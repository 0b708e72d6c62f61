#pragma once

// The names by which Beam's protocols know things.

namespace joist::portable::urn {

inline constexpr char kImpulse[] = "beam:transform:impulse:v1";
inline constexpr char kTestStream[] = "beam:transform:teststream:v1";
inline constexpr char kParDo[] = "beam:transform:pardo:v1";
inline constexpr char kWindowInto[] = "beam:transform:window_into:v1";
inline constexpr char kFlatten[] = "beam:transform:flatten:v1";
inline constexpr char kGroupByKey[] = "beam:transform:group_by_key:v1";
inline constexpr char kReshuffle[] = "beam:transform:reshuffle:v1";
inline constexpr char kMapWindows[] = "beam:transform:map_windows:v1";
inline constexpr char kPairWithRestriction[] = "beam:transform:sdf_pair_with_restriction:v1";
inline constexpr char kSplitAndSize[] = "beam:transform:sdf_split_and_size_restrictions:v1";
inline constexpr char kTruncate[] = "beam:transform:sdf_truncate_sized_restrictions:v1";
inline constexpr char kProcessSized[] =
    "beam:transform:sdf_process_sized_element_and_restrictions:v1";
inline constexpr char kSource[] = "beam:runner:source:v1";
inline constexpr char kSink[] = "beam:runner:sink:v1";

inline constexpr char kBytes[] = "beam:coder:bytes:v1";
inline constexpr char kString[] = "beam:coder:string_utf8:v1";
inline constexpr char kDouble[] = "beam:coder:double:v1";
inline constexpr char kKv[] = "beam:coder:kv:v1";
inline constexpr char kIterable[] = "beam:coder:iterable:v1";
inline constexpr char kStateBackedIterable[] = "beam:coder:state_backed_iterable:v1";
inline constexpr char kLengthPrefix[] = "beam:coder:length_prefix:v1";
inline constexpr char kRow[] = "beam:coder:row:v1";
inline constexpr char kTimer[] = "beam:coder:timer:v1";
inline constexpr char kGlobalWindow[] = "beam:coder:global_window:v1";
inline constexpr char kIntervalWindow[] = "beam:coder:interval_window:v1";
inline constexpr char kWindowedValue[] = "beam:coder:windowed_value:v1";

inline constexpr char kFileArtifact[] = "beam:artifact:type:file:v1";
inline constexpr char kStagingRole[] = "beam:artifact:role:staging_to:v1";

// Joist's own. The first has a StepReference as its payload, and its version is that of the format.
inline constexpr char kStep[] = "joist:step:v1";
inline constexpr char kView[] = "joist:view:v1";

}  // namespace joist::portable::urn
