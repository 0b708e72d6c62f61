#include "joist/transforms/image/image_steps.h"

#include <utility>

#include "joist/base/format.h"
#include "joist/base/setting_error.h"
#include "joist/image/image.h"
#include "joist/image/limits.h"
#include "joist/model/settings.h"

namespace joist {
namespace {

// What all three steps do: load an image, perhaps resized, and store it again.
struct Conversion {
  OrRejection<void> Apply(Row& row) const {
    if (row[field].is_null()) return Reject("missing_value", "the row has no image");
    const auto pixels = image::Load(row[field].AsString(), options.resize, options.max_pixels);
    if (!pixels) return std::unexpected(pixels.error());
    if (auto excess =
            image::OutputExcess(pixels->size, options.encode.encoding, options.max_pixels)) {
      return Reject(image::kTooManyPixels, *std::move(excess));
    }
    row[field] = image::Encode(*pixels, options.encode);
    row.Reuse(output);
    if (width) row[*width] = pixels->size.width;
    if (height) row[*height] = pixels->size.height;
    return {};
  }

  std::optional<std::size_t> AddSide(const std::string& name) {
    if (name.empty()) return std::nullopt;
    output = WithField(output, {name, {FieldType::kInt64}});
    return output.size() - 1;
  }

  image::PrepareOptions options;
  std::size_t field = 0;
  Schema output;
  std::optional<std::size_t> width;
  std::optional<std::size_t> height;
};

Conversion ConversionOf(Schema input, const std::string& name, const ImageSettings& settings) {
  const std::size_t field = input.IndexOf(name);
  if (input[field].type.kind != FieldType::kBytes) {
    throw SettingError(
        {"field"},
        Formatted("the field \"{}\" is {}, not bytes", name, input[field].type.ToString()),
        {.help = "FetchImages gives the bytes at a URL or path"});
  }
  return {.options = ToPrepareOptions(settings), .field = field, .output = input};
}

Conversion ConversionOf(Schema input, const DecodeSettings& s) {
  Conversion conversion =
      ConversionOf(input, s.field, {.resize = "none", .encode = "npy", .max_pixels = s.max_pixels});
  conversion.width = conversion.AddSide(s.width_field);
  conversion.height = conversion.AddSide(s.height_field);
  return conversion;
}

Conversion ConversionOf(Schema input, const ResizeSettings& s) {
  return ConversionOf(input, s.field,
                      {.size = s.size,
                       .resize = s.resize,
                       .filter = s.filter,
                       .encode = "npy",
                       .max_pixels = s.max_pixels});
}

Conversion ConversionOf(Schema input, const EncodeSettings& s) {
  return ConversionOf(
      input, s.field,
      {.resize = "none", .encode = s.encode, .quality = s.quality, .max_pixels = s.max_pixels});
}

template <typename Settings>
RowCollections Expand(Pipeline& /*pipeline*/, const Row& config, const RowCollections& inputs) {
  const PCollection<Row>& rows = inputs.at("input");
  const Conversion conversion = ConversionOf(rows.schema(), FromRow<Settings>(config));
  BatchWork work = [conversion](std::span<PooledRow> batch) {
    for (auto& [row, fault] : batch) {
      if (auto done = conversion.Apply(row); !done) fault = std::move(done).error();
    }
  };
  return ApplyPooled(rows, {.start = [work = std::move(work)] { return work; },
                            .output = conversion.output,
                            .keep_errors = FromRow<ErrorSettings>(config).keep_errors});
}

template <typename Settings>
void AddStep(Registry& registry, const char* name, const char* description) {
  registry.Add({.name = name,
                .description = description,
                .config = DeclareConfig<Settings, ErrorSettings>(),
                .inputs = {"input"},
                .outputs = {"output", "errors"},
                .expand = Expand<Settings>});
}

}  // namespace

RowsToRowsAndErrors FetchImages(const ImageFields& fields, const AccessSettings& access,
                                const NetworkSettings& network) {
  return UseBuiltInWithErrors(RegisterImageSteps, "FetchImages",
                              ConfigFrom(fields, access, network));
}

RowsToRowsAndErrors DecodeImages(const DecodeSettings& settings, ErrorSettings errors) {
  return UseBuiltInWithErrors(RegisterImageSteps, "DecodeImages", ConfigFrom(settings, errors));
}

RowsToRowsAndErrors ResizeImages(const ResizeSettings& settings, ErrorSettings errors) {
  return UseBuiltInWithErrors(RegisterImageSteps, "ResizeImages", ConfigFrom(settings, errors));
}

RowsToRowsAndErrors EncodeImages(const EncodeSettings& settings, ErrorSettings errors) {
  return UseBuiltInWithErrors(RegisterImageSteps, "EncodeImages", ConfigFrom(settings, errors));
}

void RegisterImageSteps(Registry& registry) {
  RegisterFetchImages(registry);
  AddStep<DecodeSettings>(registry, "DecodeImages",
                          "Decodes an image to upright sRGB pixels, as an npy file.");
  AddStep<ResizeSettings>(registry, "ResizeImages",
                          "Resizes an image or its pixels, and gives pixels as an npy file.");
  AddStep<EncodeSettings>(registry, "EncodeImages", "Encodes pixels, or an image anew.");
}

}  // namespace joist
