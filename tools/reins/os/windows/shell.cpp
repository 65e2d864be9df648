#include "os/shell.hpp"

#include <algorithm>
#include <reins/detail/core/text.hpp>
#include <string_view>

#include "common/terminal.hpp"
#include "os/windows/win32.hpp"

namespace cli {
namespace {

bool is_printable_ascii(wchar_t letter) { return letter >= L' ' && letter <= L'~'; }

/// A string literal in ASCII, because PowerShell seldom reads a program's output as UTF-8.
std::string ascii_literal(const std::string& text) {
  const std::wstring letters = wide(text);
  const bool plain = std::all_of(letters.begin(), letters.end(), is_printable_ascii);
  const std::string mark = plain ? "'" : "\"";
  std::string literal = mark;
  for (const wchar_t letter : letters) {
    if (!is_printable_ascii(letter)) {
      literal += "$([char]" + std::to_string(static_cast<int>(letter)) + ')';
      continue;
    }
    if (plain && letter == L'\'') literal += '\'';
    if (!plain && (letter == L'"' || letter == L'$' || letter == L'`')) literal += '`';
    literal += static_cast<char>(letter);
  }
  return literal + mark;
}

std::string powershell_word(const std::string& word) {
  const std::string letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  // If a word starts with a dash, PowerShell splits it at a dot or a colon.
  if (!word.empty() &&
      word.find_first_not_of(word[0] == '-' ? letters : letters + ".:/\\") == std::string::npos) {
    return word;
  }
  // PowerShell treats typographic quotation marks as plain ones.
  const bool has_marks =
      wide(word).find_first_of(L"'\x2018\x2019\x201a\x201b") != std::wstring::npos;
  return has_marks || printable(word) != word ? ascii_literal(word) : '\'' + word + '\'';
}

}  // namespace

std::string printable_command(const std::vector<std::string>& words) {
  std::vector<std::string> shown(words.size());
  std::transform(words.begin(), words.end(), shown.begin(), powershell_word);
  return reins::detail::join(shown, " ");
}

std::string as_shell_lines(const settings_change& change) {
  std::string text;
  for (const auto& [name, value] : change.set) {
    text += "$env:" + name + " = " + ascii_literal(value) + '\n';
  }
  for (const std::string& name : change.unset) text += "$env:" + name + " = $null\n";
  if (!change.cpus) return text;
  if (::GetActiveProcessorGroupCount() > 1) {
    return text + "Write-Warning 'PowerShell cannot choose among processor groups, so it is not " +
           "confined to CPUs " + change.cpus->text() + "'\n";
  }
  return text + "(Get-Process -Id $PID).ProcessorAffinity = 0x" + change.cpus->hex() + "L\n";
}

}  // namespace cli
