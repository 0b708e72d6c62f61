#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "joist/base/format.h"
#include "joist/expr/effort.h"
#include "joist/expr/functions.h"
#include "joist/expr/operators.h"
#include "joist/expr/text.h"
#include "joist/expr/unicode.h"

namespace joist::expr {
namespace {

constexpr auto kBool = Gives<Datum::kBool>;
constexpr auto kInt = Gives<Datum::kInt>;
constexpr auto kStr = Gives<Datum::kStr>;
constexpr std::size_t kNowhere = std::string_view::npos;

FieldType Words(ArgumentTypes /*types*/) { return FieldType::ArrayOf(ScalarType(Datum::kStr)); }
FieldType ThreeWords(ArgumentTypes types) { return TupleType(std::vector(3, kStr(types))); }

// A count that is absent or negative means no limit.
std::size_t LimitAt(Arguments a, std::size_t index) {
  return a.size() > index && a[index].integer() >= 0 ? a[index].integer() : kNowhere;
}

template <bool kFromEnd>
std::string_view Take(std::string_view& text) {
  return kFromEnd ? TakeLast(text) : TakeFirst(text);
}

// Removes the characters at one end that pass the test, and gives them.
template <bool kFromEnd>
std::string_view TakeWhile(std::string_view& text, const auto& test) {
  const std::string_view whole = text;
  for (auto rest = text; !rest.empty() && test(Take<kFromEnd>(rest));) text = rest;
  return kFromEnd ? whole.substr(text.size()) : whole.substr(0, whole.size() - text.size());
}

bool IsBlank(std::string_view character) { return IsSpace(CodeOf(character)); }

template <bool kLeft, bool kRight>
Datum Strip(Arguments a, Arena& /*arena*/) {
  const auto strips = [&](std::string_view character) {
    return a.size() > 1 && !a[1].is_none() ? Search(a[1].text(), character) != kNowhere
                                           : IsBlank(character);
  };
  std::string_view text = a[0].text();
  if (kLeft) TakeWhile<false>(text, strips);
  if (kRight) TakeWhile<true>(text, strips);
  return Datum::Text(text);
}

template <bool kFromEnd>
std::size_t FindSeparator(std::string_view text, std::string_view separator) {
  if (separator.empty()) Raise("ValueError", "empty separator");
  return Search(text, separator, kFromEnd);
}

// Parts take more room than the text that they are cut from.
void AddPart(std::vector<Datum>& parts, std::string_view text) {
  Arena::CheckSize(parts.size() + 1, sizeof(Datum));
  parts.push_back(Datum::Text(text));
}

template <bool kFromEnd>
Datum Split(Arguments a, Arena& arena) {
  std::vector<Datum> parts;
  std::string_view text = a[0].text();
  const std::size_t limit = LimitAt(a, 2);
  if (a.size() == 1 || a[1].is_none()) {
    while (TakeWhile<kFromEnd>(text, IsBlank), !text.empty()) {
      const bool last = parts.size() == limit;
      AddPart(parts,
              TakeWhile<kFromEnd>(text, [&](std::string_view c) { return last || !IsBlank(c); }));
    }
  } else {
    for (std::size_t at = 0;
         (at = FindSeparator<kFromEnd>(text, a[1].text())) != kNowhere && parts.size() < limit;) {
      const std::array sides = {text.substr(0, at), text.substr(at + a[1].size)};
      AddPart(parts, sides[kFromEnd ? 1 : 0]);
      text = sides[kFromEnd ? 0 : 1];
    }
    AddPart(parts, text);
  }
  if (kFromEnd) std::ranges::reverse(parts);
  return arena.Keep(Datum::kList, parts);
}

template <bool kFromEnd>
Datum Partition(Arguments a, Arena& arena) {
  const std::string_view text = a[0].text();
  const std::size_t found = FindSeparator<kFromEnd>(text, a[1].text());
  const std::size_t at = found != kNowhere ? found : kFromEnd ? 0 : text.size();
  const std::size_t size = found != kNowhere ? a[1].size : 0;
  return arena.Keep(Datum::kTuple,
                    std::array{Datum::Text(text.substr(0, at)), Datum::Text(text.substr(at, size)),
                               Datum::Text(text.substr(at + size))});
}

Datum SplitLines(Arguments a, Arena& arena) {
  constexpr std::u32string_view kEnds = U"\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029";
  std::vector<Datum> lines;
  for (std::string_view text = a[0].text(); !text.empty();) {
    AddPart(lines,
            TakeWhile<false>(text, [&](std::string_view c) { return !kEnds.contains(CodeOf(c)); }));
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    if (!text.empty()) TakeFirst(text);
  }
  return arena.Keep(Datum::kList, lines);
}

Datum Join(Arguments a, Arena& arena) {
  std::string out;
  for (std::size_t i = 0; const Datum item : Iterate(a[1], arena)) {
    if (item.kind != Datum::kStr) {
      RaiseType(item, Formatted("sequence item {}: expected str instance, {} found", i,
                                TypeName(item.kind)));
    }
    if (i++ > 0) out += a[0].text();
    Arena::CheckSize(out.append(item.text()).size());
  }
  return arena.Keep(out);
}

Datum Replace(Arguments a, Arena& arena) {
  std::string out;
  std::string_view text = a[0].text();
  const std::string_view old = a[1].text();
  for (std::size_t left = LimitAt(a, 3), at = 0; left > 0 && (at = Search(text, old)) != kNowhere;
       --left) {
    Arena::CheckSize(out.append(text.substr(0, at)).append(a[2].text()).size());
    text.remove_prefix(at + old.size());
    if (!old.empty()) continue;
    if (text.empty()) break;
    out += TakeFirst(text);
  }
  return arena.Keep(out.append(text));
}

template <bool kAtEnd>
bool HasAffix(Datum text, Datum affix) {
  if (affix.kind != text.kind) {
    RaiseType(affix,
              Formatted("an affix must be {}, not {}", TypeName(text.kind), TypeName(affix.kind)));
  }
  Effort::SpendOnBytes(affix.size);
  return kAtEnd ? text.text().ends_with(affix.text()) : text.text().starts_with(affix.text());
}

template <bool kAtEnd>
Datum HasAnyAffix(Arguments a, Arena& /*arena*/) {
  const Arguments affixes = a[1].kind == Datum::kTuple ? a[1].items() : a.subspan(1);
  return Datum::Bool(
      std::ranges::any_of(affixes, [&](Datum affix) { return HasAffix<kAtEnd>(a[0], affix); }));
}

template <bool kAtEnd>
Datum RemoveAffix(Arguments a, Arena& /*arena*/) {
  if (!HasAffix<kAtEnd>(a[0], a[1])) return a[0];
  return Datum::Text(a[0].text().substr(kAtEnd ? 0 : a[1].size, a[0].size - a[1].size));
}

template <bool kFromEnd>
Datum Find(Arguments a, Arena& /*arena*/) {
  const std::string_view text = a[0].text();
  const std::size_t at = Search(text, a[1].text(), kFromEnd);
  return Datum::Int(at == kNowhere ? -1 : Length(Datum::Text(text.substr(0, at))));
}

Datum IndexOf(Arguments a, Arena& arena) {
  if (a[0].is_text() && Compare(Op::kIn, a[1], a[0])) return Find<false>(a, arena);
  for (std::size_t i = 0; a[0].is_sequence() && i < a[0].size; ++i) {
    if (Compare(Op::kEqual, a[0].items()[i], a[1])) return Datum::Int(i);
  }
  Raise("ValueError", a[0].is_text() ? "substring not found" : Repr(a[1]) + " is not in list");
}

Datum Count(Arguments a, Arena& /*arena*/) {
  if (a[0].is_sequence()) {
    return Datum::Int(std::ranges::count_if(
        a[0].items(), [&](Datum item) { return Compare(Op::kEqual, item, a[1]); }));
  }
  if (!Compare(Op::kIn, a[1], a[0])) return Datum::Int(0);
  if (a[1].size == 0) return Datum::Int(Length(a[0]) + 1);
  std::int64_t count = 0;
  std::string_view text = a[0].text();
  for (std::size_t at = 0; (at = Search(text, a[1].text())) != kNowhere; ++count) {
    text.remove_prefix(at + a[1].size);
  }
  return Datum::Int(count);
}

// Pads on the left, after any sign if `kZeros`; or on the right.
template <bool kOnLeft, bool kZeros = false>
Datum Justify(Arguments a, Arena& arena) {
  const Datum fill = a.size() > 2 ? a[2] : Datum::Text(kZeros ? "0" : " ");
  if (Length(fill) != 1)
    Raise("TypeError", "The fill character must be exactly one character long");
  const Datum missing = Datum::Int(std::max<std::int64_t>(a[1].integer(), 0) - Length(a[0]));
  std::string text(a[0].text());
  const bool has_sign = kZeros && (text.starts_with('-') || text.starts_with('+'));
  text.insert(!kOnLeft   ? text.size()
              : has_sign ? 1
                         : 0,
              Binary(Op::kMultiply, fill, missing, arena).text());
  return arena.Keep(text);
}

template <bool (*... kTests)(char32_t)>
Datum AllAre(Arguments a, Arena& /*arena*/) {
  std::string_view text = a[0].text();
  TakeWhile<false>(text, [](std::string_view c) { return (kTests(CodeOf(c)) || ...); });
  return Datum::Bool(text.empty() && a[0].size > 0);
}

template <bool (*kTest)(char32_t)>
Datum CasedAre(Arguments a, Arena& /*arena*/) {
  bool any = false;
  for (std::string_view text = a[0].text(); !text.empty();) {
    const char32_t code = CodeOf(TakeFirst(text));
    if (IsCased(code) && !kTest(code)) return Datum::Bool(false);
    any = any || IsCased(code);
  }
  return Datum::Bool(any);
}

template <std::string (*kMap)(std::string_view)>
Datum Mapped(Arguments a, Arena& arena) {
  return arena.Keep(kMap(a[0].text()));
}

// Fields are "{}" or "{0}", with a format after a colon.
Datum FormatFields(Arguments a, Arena& arena) {
  std::string out;
  std::size_t next = 0;
  bool numbered = false;
  for (std::string_view text = a[0].text(); !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("{{") || text.starts_with("}}")) {
      text.remove_prefix(1);
    } else if (text[0] == '{' || text[0] == '}') {
      const std::size_t end = text.find('}');
      std::size_t index = next;
      const char* const stop = std::from_chars(text.begin() + 1, text.end(), index).ptr;
      stop == text.begin() + 1 ? ++next : numbered = true;
      if (end == 0 || end == kNowhere || (*stop != ':' && *stop != '}') || (numbered && next > 0)) {
        Raise("ValueError", "format() takes only fields such as {}, {0} and {:.2f}");
      }
      if (index >= a.size() - 1) Raise("IndexError", "format() has too few arguments");
      out += Format(a[index + 1], {stop + (*stop == ':' ? 1 : 0), text.begin() + end});
      Arena::CheckSize(out.size());
      text.remove_prefix(end);
      continue;
    }
    out += text[0];
  }
  return arena.Keep(out);
}

template <Datum::Kind kTo>
Datum Recode(Arguments a, Arena& /*arena*/) {
  if (a.size() > 1 && Lower(a[1].text()) != "utf-8" && Lower(a[1].text()) != "utf8") {
    Raise("LookupError", "the only supported encoding is utf-8");
  }
  for (std::string_view text = a[0].text(); kTo == Datum::kStr && !text.empty();) {
    const std::string_view character = TakeFirst(text);
    if (CodeOf(character) == 0xFFFD && character != "\uFFFD") {
      Raise("UnicodeDecodeError", "the bytes are not valid UTF-8");
    }
  }
  return Datum::Text(a[0].text(), kTo);
}

Datum Ord(Arguments a, Arena& /*arena*/) {
  if (Length(a[0]) != 1) Raise("TypeError", "ord() expected a character");
  return Datum::Int(CodeOf(a[0].text()));
}

Datum Chr(Arguments a, Arena& arena) {
  const std::int64_t code = a[0].integer();
  if (code < 0 || code > 0x10FFFF || code >> 11 == 0x1B)
    Raise("ValueError", "chr() arg not in range");
  std::string text;
  AppendCharacter(static_cast<char32_t>(code), text);
  return arena.Keep(text);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"chr", "i", kStr, Chr},
    {"format", "a|s", kStr,
     [](Arguments a, Arena& arena) {
       return arena.Keep(Format(a[0], a.size() > 1 ? a[1].text() : ""));
     }},
    {"ord", "s", kInt, Ord},
    {"repr", "a", kStr, [](Arguments a, Arena& arena) { return arena.Keep(Repr(a[0])); }},
    {"str", "a", kStr, [](Arguments a, Arena& arena) { return arena.Keep(Str(a[0])); }},
    {".capitalize", "s", kStr,
     [](Arguments a, Arena& arena) { return arena.Keep(Title(a[0].text(), false)); }},
    {".casefold", "s", kStr, Mapped<CaseFold>},
    {".count", "qa", kInt, Count},
    {".decode", "b|s", kStr, Recode<Datum::kStr>, "encoding"},
    {".encode", "s|s", Gives<Datum::kBytes>, Recode<Datum::kBytes>, "encoding"},
    {".endswith", "tp", kBool, HasAnyAffix<true>},
    {".find", "ss", kInt, Find<false>},
    {".format", "s|a*", kStr, FormatFields},
    {".index", "qa", kInt, IndexOf},
    {".isalnum", "s", kBool, AllAre<IsAlpha, IsNumeric>},
    {".isalpha", "s", kBool, AllAre<IsAlpha>},
    {".isascii", "t", kBool, [](Arguments a, Arena&) { return Datum::Bool(IsAscii(a[0].text())); }},
    {".isdecimal", "s", kBool, AllAre<IsDecimal>},
    {".isdigit", "s", kBool, AllAre<IsDigit>},
    {".islower", "s", kBool, CasedAre<IsLower>},
    {".isnumeric", "s", kBool, AllAre<IsNumeric>},
    {".isspace", "s", kBool, AllAre<IsSpace>},
    {".isupper", "s", kBool, CasedAre<IsUpper>},
    {".join", "se", kStr, Join},
    {".ljust", "si|s", kStr, Justify<false>},
    {".lower", "s", kStr, Mapped<Lower>},
    {".lstrip", "s|S", kStr, Strip<true, false>},
    {".partition", "ss", ThreeWords, Partition<false>},
    {".removeprefix", "ss", kStr, RemoveAffix<false>},
    {".removesuffix", "ss", kStr, RemoveAffix<true>},
    {".replace", "sss|i", kStr, Replace},
    {".rfind", "ss", kInt, Find<true>},
    {".rjust", "si|s", kStr, Justify<true>},
    {".rpartition", "ss", ThreeWords, Partition<true>},
    {".rsplit", "s|Si", Words, Split<true>, "sep maxsplit"},
    {".rstrip", "s|S", kStr, Strip<false, true>},
    {".split", "s|Si", Words, Split<false>, "sep maxsplit"},
    {".splitlines", "s", Words, SplitLines},
    {".startswith", "tp", kBool, HasAnyAffix<false>},
    {".strip", "s|S", kStr, Strip<true, true>},
    {".title", "s", kStr,
     [](Arguments a, Arena& arena) { return arena.Keep(Title(a[0].text(), true)); }},
    {".upper", "s", kStr, Mapped<Upper>},
    {".zfill", "si", kStr, Justify<true, true>},
});

}  // namespace

std::span<const Function> TextFunctions() { return kFunctions; }

}  // namespace joist::expr
