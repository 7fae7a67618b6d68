"""The README's picture: parts of the demo's report, as Chromium draws them.

stainwise demo && python benchmarks/results_picture.py stainwise-demo/results/demo_report.html docs/demo.png
"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ARRANGE = """() => {
    const card = [...document.querySelectorAll('.marker')].find(each => each.querySelector('h3').innerText == 'CD3');
    const row = document.createElement('div');
    row.style = 'display: grid; grid-template-columns: 1.08fr 1fr; gap: 10px; font-size: 13px';
    row.append(document.querySelector('#type-map'), document.querySelector('#regions .panels'));
    for (const part of row.children) part.style = 'flex-wrap: nowrap; gap: 10px';
    row.querySelectorAll('.large, .overlay').forEach(map => map.style = 'flex: none; width: 420px');
    row.querySelectorAll('.note, .overlay b').forEach(detail => detail.remove());
    card.style.border = 'none';
    document.querySelector('main').replaceChildren(card, row);
    document.querySelector('main').style.paddingBottom = '16px';
    document.querySelector('nav').remove();
}"""

if __name__ == "__main__":
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(Path(sys.argv[1]).resolve().as_uri())
        page.evaluate(ARRANGE)
        shot = Image.open(io.BytesIO(page.locator("main").screenshot()))
    shot.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE).save(sys.argv[2], optimize=True)
