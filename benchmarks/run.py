"""Runs the benchmarks, and writes their tables to build/benchmarks.md. Keep the machine quiet."""

from __future__ import annotations

import argparse
from pathlib import Path

import cpu
import gpu

BENCHMARKS = {
    each.__name__: each
    for each in (
        cpu.budget, cpu.waits, cpu.layouts, cpu.quota, cpu.rivals, cpu.setup, cpu.include,
        gpu.gpu_waits,
    )
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of: {' '.join(BENCHMARKS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=21, help="of the noisiest (default: 21)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(unknown)}; there are: {', '.join(BENCHMARKS)}")
    if args.rounds < 2:
        parser.error(f"--rounds must be at least 2, not {args.rounds}")

    with (args.build / "benchmarks.md").open("w") as results:
        for name in args.names or BENCHMARKS:
            benchmark = BENCHMARKS[name]
            text = f"## {name}\n\n{benchmark.__doc__}\n\n{benchmark(args.build, args.rounds)}\n"
            print(text, flush=True)
            print(text, file=results, flush=True)


if __name__ == "__main__":
    main()
