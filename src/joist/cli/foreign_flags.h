#pragma once

// What to say to a command line that was written for another tool. The pages docs/moving-from-*.md
// say the same at more length, and the tests hold the two together.

#include <array>
#include <string_view>

namespace joist::cli {

struct ForeignFlag {
  std::string_view names;  // Between spaces.
  std::string_view advice;
};

inline constexpr auto kImg2datasetFlags = std::to_array<ForeignFlag>({
    {"url_list", "name the manifests without a flag"},
    {"input_format", "leave it out: the file's name or bytes tell"},
    {"output_folder", "use --output"},
    {"output_format", "use --format"},
    {"url_col", "use --url-column"},
    {"caption_col", "use --caption-column"},
    {"save_additional_columns", "use --keep-columns A,B"},
    {"verify_hash", "use --checksum-column NAME"},
    {"number_sample_per_shard", "use --shard-rows"},
    {"image_size", "use --size"},
    {"resize_mode",
     "use --resize: pad for border, crop for center_crop, shortest for keep_ratio, longest for "
     "keep_ratio_largest, none for no"},
    {"upscale_interpolation downscale_interpolation", "use --filter, for both directions"},
    {"encode_format", "use --encode: jpeg, png or webp"},
    {"encode_quality", "use --quality"},
    {"min_image_size", "use --min-size"},
    {"max_image_area", "use --max-pixels"},
    {"processes_count", "use --threads, or leave it out for all cores"},
    {"thread_count", "leave it out; --per-host limits the requests to one host"},
    {"incremental_mode", "a run resumes by itself; --overwrite starts again"},
    {"max_shard_retry", "use --max-attempts, which counts the first try too"},
    {"distributor subjob_size", "use --runner; see docs/runners.md"},
    {"disallowed_header_directives", "--ignore-robots-tag stands for an empty list"},
    {"resize_only_if_bigger skip_reencode disable_all_reencoding extract_exif compute_hash "
     "bbox_col "
     "oom_shard_count user_agent_token ignore_ssl_certificate enable_wandb wandb_project",
     "Joist lacks this; see docs/moving-from-img2dataset.md"},
});

inline constexpr auto kBeamPythonFlags = std::to_array<ForeignFlag>({
    {"yaml_pipeline_file pipeline_spec_file", "name the file without a flag"},
    {"yaml_pipeline pipeline_spec", "name - as the file, and give the text on standard input"},
    {"tests test test_suite", "use joist test"},
    {"fix_tests create_test", "Joist lacks this; a failing test prints the rows that it got"},
    {"json_schema_validation", "leave it out: the file is always checked"},
    {"direct_num_workers direct_running_mode", "use --threads, or leave it out for all cores"},
    {"save_main_session pickle_library requirements_file setup_file extra_package extra_packages "
     "sdk_location yaml_experimental_features",
     "leave it out: no Python runs"},
});

}  // namespace joist::cli
