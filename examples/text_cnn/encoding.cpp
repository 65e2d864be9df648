#include "text_cnn/encoding.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <memory>
#include <reins/core/size.hpp>
#include <type_traits>

#include "common/files.hpp"

namespace text_cnn {
namespace {

/// Converts a file block by block.
class decoder {
 public:
  explicit decoder(const std::string& encoding) : encoding_{encoding} {
    // Converting to UTF-8 directly would let through values that are outside Unicode.
    static_assert(std::endian::native == std::endian::little);
    iconv_t opened = ::iconv_open("UTF-32LE", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
      throw std::runtime_error{"--encoding " + encoding +
                               " is unknown. `iconv -l` lists the names."};
    }
    converter_.reset(opened);
  }

  /// An empty block ends the input.
  void add(const std::string& block) {
    pending_ += block;
    char* input = block.empty() ? nullptr : pending_.data();  // Null flushes iconv's own state.
    std::size_t input_left = pending_.size();
    // No encoding gives more than four characters for a byte, or holds back more than four.
    characters_.resize(4 * pending_.size() + 4);
    char* output = reinterpret_cast<char*>(characters_.data());
    std::size_t output_left = characters_.size() * sizeof(char32_t);
    const auto result = ::iconv(converter_.get(), &input, &input_left, &output, &output_left);
    const int error = result == static_cast<std::size_t>(-1) ? errno : 0;
    std::for_each(characters_.data(), reinterpret_cast<char32_t*>(output),
                  [this](char32_t each) { append(each); });
    // EINVAL means that the block ends inside a character, which the next block may complete.
    if (error != 0 && error != EINVAL) refuse("");
    pending_.erase(0, pending_.size() - input_left);
    if (block.empty() && !pending_.empty()) refuse(" The file may also be cut off.");
  }

  std::string take_text() {
    if (text_.ends_with('\x1A')) text_.pop_back();  // DOS's end-of-file mark
    return std::move(text_);
  }

 private:
  void append(char32_t character) {
    if (character == U'\0') refuse(" Unpack an archive first, and export a spreadsheet as CSV.");
    const bool ends_crlf = character == U'\n' && previous_ == U'\r';
    // Joining files leaves a byte-order mark at the start of later lines too.
    const bool is_mark = character == U'\uFEFF' && (text_.empty() || text_.ends_with('\n'));
    previous_ = character;
    if (ends_crlf || is_mark) return;
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto code = static_cast<utf8proc_int32_t>(character == U'\r' ? U'\n' : character);
    const auto size = static_cast<std::size_t>(utf8proc_encode_char(code, bytes.data()));
    text_.append(reinterpret_cast<const char*>(bytes.data()), size);
  }

  [[noreturn]] void refuse(const std::string& advice) const {
    throw encoding_error{"line " + std::to_string(std::ranges::count(text_, '\n') + 1) +
                         " is not " + encoding_ +
                         " text. Name the file's encoding with --encoding, such as WINDOWS-1252, "
                         "WINDOWS-1251, GB18030 or UTF-16." +
                         advice};
  }

  std::string encoding_;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter_{nullptr,
                                                                               ::iconv_close};
  std::string pending_;  ///< Bytes that are not converted yet.
  std::u32string characters_;
  std::string text_;
  char32_t previous_ = U'\0';
};

}  // namespace

std::string read_text(const std::filesystem::path& file, const std::string& encoding,
                      std::uint64_t max_bytes) {
  constexpr std::size_t block_size = 65536;
  examples::file_reader reader{file};
  decoder text{encoding};
  for (std::uint64_t total = 0;;) {
    const std::string block = reader.read(block_size);
    total += block.size();
    if (std::max(total, reader.size().value_or(0)) > max_bytes) {
      throw std::runtime_error{"it is over the limit of " + reins::size_text(max_bytes) +
                               ". If it is text, raise --max-file-size."};
    }
    text.add(block);
    if (block.empty()) return text.take_text();
  }
}

}  // namespace text_cnn
