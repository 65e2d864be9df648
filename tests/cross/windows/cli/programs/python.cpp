// Stands for python.exe, which Debian does not have. It prints the file that ANSWER names.

#include <fcntl.h>
#include <io.h>

#include <cstdio>
#include <cstdlib>

int main() {
  std::FILE* const answer = ::_wfopen(::_wgetenv(L"ANSWER"), L"rb");
  if (answer == nullptr) return 1;
  ::_setmode(1, _O_BINARY);
  for (int letter = 0; (letter = std::fgetc(answer)) != EOF;) std::putchar(letter);
}
