"""CPU cost of a whole `stainwise run` beside that of CSPOT's predict and score, per megapixel and marker.

Usage: python benchmarks/speed.py WORK --cspot-python CSPOT_ENV/bin/python --cspot-models DATA/cspot-model
"""

import argparse
import subprocess
from pathlib import Path

from harness import FIELD, dense_slide, inputs, stainwise

MARKERS = 10
# CSPOT's import is left out of its time; ours is counted.
CSPOT = """
import sys, time, cspot
slide, models, out = sys.argv[1:]
start = time.process_time()
cspot.csPredict(slide + "/image.ome.tif", models, out, out + "/markers.csv", verbose=False)
maps = out + "/CSPOT/csPredict/image_cspotPredict.ome.tif"
cspot.generateCSScore(maps, slide + "/mask.tif", projectDir=out, verbose=False)
print(time.process_time() - start)
"""


def cspot_seconds(python: Path, models: Path, slide: Path, out: Path) -> float:
    out.mkdir(exist_ok=True)
    rows = [f"{channel},M{channel},CD3D\n" for channel in range(1, MARKERS + 1)]
    (out / "markers.csv").write_text("channel,marker,cspotmodel\n" + "".join(rows))
    done = subprocess.run([python, "-c", CSPOT, slide, models, out], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--cspot-python", type=Path)
    parser.add_argument("--cspot-models", type=Path)
    parser.add_argument("--side", type=int, default=8192, help=f"a multiple of {FIELD}")
    parser.add_argument("--cspot-side", type=int, default=FIELD)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    args = parser.parse_args()

    peer = None
    if args.cspot_python:
        slide = dense_slide(args.work, args.cspot_side, MARKERS)
        seconds = cspot_seconds(args.cspot_python, args.cspot_models, slide, args.work / "cspot")
        peer = seconds / (args.cspot_side**2 * MARKERS / 1e6)
        print(f"cspot predict and score, {args.cspot_side} px a side: {seconds:.1f} CPU s, {peer:.4f} a unit")
    slide = dense_slide(args.work, args.side, MARKERS)
    for threads in args.threads:
        cost = stainwise("run", *inputs(slide), "--out", args.work / "results", "--threads", threads)
        rate = cost.cpu / (args.side**2 * MARKERS / 1e6)
        versus = f", 1/{peer / rate:.1f} of cspot's" if peer else ""
        print(f"stainwise run, {args.side} px a side, {threads} thread(s): {cost}, {rate:.4f} a unit{versus}")


if __name__ == "__main__":
    main()
