#include "common/checkpoint.hpp"

#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "common/files.hpp"

namespace examples {
namespace {

constexpr std::string_view magic = "reins-checkpoint ";
constexpr int format = 1;
constexpr std::size_t longest_header = 128;

}  // namespace

void write_checkpoint(const std::filesystem::path& file, checkpoint contents) {
  std::string body;
  nlohmann::json::to_msgpack({{"program", contents.program},
                              {"data", contents.data},
                              {"settings", contents.settings},
                              {"step", contents.step},
                              {"state", std::move(contents.state)}},
                             body);
  std::ostringstream header;
  header << magic << format << ' ' << body.size() << ' ' << sha256(body) << '\n';
  replace_file(file, header.str() + body);
}

checkpoint read_checkpoint(const std::filesystem::path& file) {
  const auto refusal = [&](const std::string& reason) {
    return std::runtime_error{file.string() + " " + reason +
                              ". Restore a copy, or start again with --overwrite."};
  };
  file_reader reader{file};
  const std::string start = reader.read(longest_header);
  if (!magic.starts_with(std::string_view{start}.substr(0, magic.size()))) {
    throw refusal("is not a checkpoint");
  }
  const std::size_t header_end = start.find('\n');
  if (header_end == std::string::npos) throw refusal("is cut off inside its first line");

  std::istringstream header{start.substr(magic.size(), header_end - magic.size())};
  int version = 0;
  std::size_t size = 0;
  std::string checksum;
  header >> version >> size >> checksum;
  if (version > format) {
    throw std::runtime_error{file.string() + " has format " + std::to_string(version) +
                             ", and this release reads up to " + std::to_string(format) +
                             ". Use a newer release."};
  }
  if (!header || version < 1) throw refusal("is corrupt: its first line is unreadable");

  const std::uint64_t present = reader.size().value_or(start.size()) - header_end - 1;
  if (present < size) {
    throw refusal("is cut off: it holds " + std::to_string(present) + " of " +
                  std::to_string(size) + " bytes");
  }
  if (present > size) throw refusal("is corrupt: it is longer than its first line says");
  const std::string body = start.substr(header_end + 1) + reader.read(size);
  if (sha256(body) != checksum) throw refusal("is corrupt: its checksum does not match");
  try {
    auto root = nlohmann::json::from_msgpack(body);
    return {root.at("program").get<std::string>(), root.at("data").get<std::string>(),
            root.at("settings"), root.at("step").get<std::int64_t>(), std::move(root.at("state"))};
  } catch (const nlohmann::json::exception& error) {
    throw refusal(std::string{"is corrupt: "} + error.what());
  }
}

}  // namespace examples
