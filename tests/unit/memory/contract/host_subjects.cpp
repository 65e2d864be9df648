#include "unit/memory/contract/subject.hpp"

void support::on_every_arena(const contract_case& body) { on_host_arenas(body); }
