#include "snapshot.hpp"

#include <cctype>
#include <charconv>
#include <cstddef>
#include <string_view>
#include <system_error>
#include <utility>

#include "input.hpp"

namespace cli {
namespace {

using nlohmann::json;

std::string lower(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::optional<int> parse_whole(std::string_view digits) {
  int value = 0;
  const char* const first = digits.data();
  const auto [end, error] = std::from_chars(first, first + digits.size(), value);
  if (error != std::errc{} || end != first + digits.size() || value < 0) return std::nullopt;
  return value;
}

/// "7.5", and "8" for 8.0.
std::optional<std::pair<int, int>> parse_two_fields(std::string_view text) {
  const std::size_t point = text.find('.');
  const std::optional<int> first = parse_whole(text.substr(0, point));
  const std::optional<int> second =
      point == std::string_view::npos ? 0 : parse_whole(text.substr(point + 1));
  if (!first || !second) return std::nullopt;
  return std::pair{*first, *second};
}

/// A place in the document, which may hold nothing. Each reading throws bad_input if it holds
/// something else.
class field {
 public:
  field(const json* value, const std::string& file, std::string path)
      : value_(value != nullptr && value->is_null() ? nullptr : value),
        file_(file),
        path_(std::move(path)) {}

  [[nodiscard]] bool known() const { return value_ != nullptr; }

  [[nodiscard]] field operator[](const std::string& key) const {
    if (known() && !value_->is_object()) reject("an object in braces");
    const json* const found = known() && value_->contains(key) ? &value_->at(key) : nullptr;
    return {found, file_, path_.empty() ? key : path_ + '.' + key};
  }

  [[nodiscard]] std::vector<field> items() const {
    if (!value_->is_array()) reject("a list in brackets");
    std::vector<field> all;
    for (const json& item : *value_) {
      all.emplace_back(&item, file_, path_ + '[' + std::to_string(all.size()) + ']');
    }
    return all;
  }

  [[nodiscard]] std::optional<std::string> exact_text() const {
    if (!known()) return std::nullopt;
    if (!value_->is_string()) reject("one text in quotes");
    return value_->get<std::string>();
  }

  /// Without blanks round it. Empty if it is unknown.
  [[nodiscard]] std::string text() const {
    constexpr const char* blanks = " \t\r\n";
    std::string value = exact_text().value_or("");
    value.erase(value.find_last_not_of(blanks) + 1);
    return value.erase(0, value.find_first_not_of(blanks));
  }

  [[nodiscard]] std::optional<bool> flag() const {
    const std::string word = lower(text());
    if (word.empty()) return std::nullopt;
    if (word == "true" || word == "1") return true;
    if (word != "false" && word != "0") reject("true or false");
    return false;
  }

  [[nodiscard]] std::optional<int> whole_number() const {
    if (text().empty()) return std::nullopt;
    const auto fields = parse_two_fields(text());
    if (!fields || fields->second != 0) reject("a whole number");
    return fields->first;
  }

  [[noreturn]] void reject(const std::string& expected) const {
    constexpr std::size_t longest = 60;
    std::string found = value_->is_array() ? "a list" : "an object";
    if (value_->is_string()) {
      const auto value = value_->get<std::string>();
      found = '"' + value.substr(0, longest) + (value.size() > longest ? "...\"" : "\"");
    }
    throw bad_input(file_, (path_.empty() ? "the snapshot" : path_) + " is " + found +
                               ", but must be " + expected);
  }

 private:
  const json* value_;
  const std::string& file_;
  std::string path_;
};

void check_format(const field& format, const std::string& file) {
  const std::optional<int> number = format.whole_number();
  if (!number) throw bad_input(file, R"(format is missing: a snapshot has "format": 1)");
  if (*number == 0) format.reject("1");
  if (*number > 1) {
    throw bad_input(file, "format is " + std::to_string(*number) +
                              ", and this release reads only format 1: upgrade reins");
  }
}

std::optional<reins::compute_capability> read_capability(const field& capability) {
  constexpr int without_its_point = 30;  // As 75 for 7.5.
  if (capability.text().empty()) return std::nullopt;
  const auto fields = parse_two_fields(capability.text());
  if (!fields || fields->first == 0 || fields->first >= without_its_point || fields->second > 9) {
    capability.reject(R"(a version such as "7.5")");
  }
  return reins::compute_capability{fields->first, fields->second};
}

/// As NVML writes it. PyTorch prints a UUID with no prefix.
std::string read_uuid(const field& uuid) {
  const std::string text = lower(uuid.text());
  if (text.rfind("mig-gpu-", 0) == 0) return "MIG-GPU-" + text.substr(8);
  if (text.rfind("mig-", 0) == 0) return "MIG-" + text.substr(4);
  if (text.rfind("gpu-", 0) == 0) return "GPU-" + text.substr(4);
  if (text.find_first_not_of("0123456789abcdef-") != std::string::npos) {
    uuid.reject("a UUID that starts with GPU- or MIG-");
  }
  return text.empty() ? text : "GPU-" + text;
}

std::vector<reins::gpu_info> read_gpus(const field& list) {
  std::vector<reins::gpu_info> gpus;
  for (const field& item : list.items()) {
    reins::gpu_info gpu;
    gpu.mask_index = static_cast<int>(gpus.size());
    gpu.name = item["name"].text();
    gpu.uuid = read_uuid(item["uuid"]);
    gpu.capability = read_capability(item["compute_capability"]);
    gpus.push_back(std::move(gpu));
  }
  return gpus;
}

}  // namespace

snapshot read_snapshot(const std::string& file) {
  const json document = read_json(file);
  const field root{&document, file, ""};
  check_format(root["format"], file);

  snapshot taken;
  const field driver = root["driver"];
  taken.driver = {driver["present"].flag(), driver["stub"].flag(), driver["version"].text(),
                  driver["cuda"].text(), driver["error"].whole_number().value_or(0)};
  if (const field gpus = root["gpus"]; gpus.known()) taken.gpus = read_gpus(gpus);
  if (const field variables = root["environment"]; variables.known()) {
    taken.environment = {variables["CUDA_VISIBLE_DEVICES"].exact_text(),
                         variables["CUDA_DEVICE_ORDER"].exact_text()};
  }
  return taken;
}

}  // namespace cli
