"""The light that one antibody leaves in a section: its true pattern, and everything that is mistaken for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stainwise.simulate.layout import Layout
from stainwise.simulate.noise import Noise, blur, ramp, warp
from stainwise.simulate.section import Section
from stainwise.windows import Window

NoiseSource = Callable[..., np.ndarray]  # (size in diameters, stretch) -> a new field over the section


@dataclass(frozen=True)
class Pattern:
    """Where a positive cell holds the protein. A typical positive cell has brightness 1; lengths are in diameters."""

    membrane: float = 0.0
    cytoplasm: float = 0.0
    nucleus: float = 0.0
    thickness: float = 0.08  # of the membrane
    caps: float = 0.0  # share of cells cut near a pole, whose membrane covers the whole outline
    spread: float = 0.3  # log-sd of brightness between cells
    patchiness: float = 0.3
    ruffles: float = 0.0  # how far the stain wanders from the cell's smooth outline
    breaks: float = 0.0  # depth of the gaps in a membrane, 0 to 1
    polarity: float = 0.0  # how strongly the protein gathers on one side of the cell
    granules: float = 0.15
    granule_size: float = 0.08
    processes: float = 0.0  # dendrites that reach between the neighbours
    leak: float = 0.0  # the same pattern in negative cells


@dataclass(frozen=True)
class Background:
    """Light that is not the protein, on the scale of `Pattern`."""

    diffuse: float = 0.06
    unevenness: float = 0.25  # log-sd of all the haze across the tissue
    uneven_size: float = 6.0
    mottle: float = 0.12
    sticky: float = 0.03  # over whole cells
    nuclear: float = 0.02  # in nuclei: bleed-through of the DNA stain, or DNA barcodes that bind there
    haze_spread: float = 0.2  # log-sd of those two between cells
    off_target: float = 0.0  # flat staining of whole areas
    fibres: float = 0.0
    debris: float = 0.0  # pieces of cells that lie out of the section
    aggregates: float = 0.002  # per cell
    puncta: float = 0.0  # further aggregates, per positive cell, where the antibody binds
    aggregate_level: float = 4.0
    streaks: float = 0.0
    folds: float = 0.0
    edge: float = 0.0  # extra staining along the edge of the tissue


@dataclass(frozen=True)
class Optics:
    blur: float = 0.06  # diameters
    glow: float = 0.1  # share of the light that comes from out of focus; below 0 after deconvolution
    contrast: float = 1.0  # exponent; deconvolution and tone curves move it from 1
    defocus: float = 0.0  # further blur in some areas
    shading: float = 0.1  # log-sd of all brightness across the image
    shift: tuple[int, int] = (0, 0)  # pixels by which the cycle is out of register


class Stain:
    """One channel of one tissue."""

    def __init__(
        self,
        rng: np.random.Generator,
        layout: Layout,
        positive: np.ndarray,
        pattern: Pattern,
        background: Background,
        optics: Optics,
    ) -> None:
        self._pattern, self._background, self._optics = pattern, background, optics
        self._diameter, self._seed = layout.diameter, rng.integers(2**63)
        count = len(layout)

        def per_cell(values: np.ndarray) -> np.ndarray:
            return np.append(0, values).astype(np.float32)

        brightness = np.maximum(rng.lognormal(0, pattern.spread, count), rng.uniform(0.35, 0.5, count))
        self._level = per_cell(np.where(positive, brightness, pattern.leak * rng.random(count) ** 2))
        small = layout.radius < 0.55 * layout.diameter  # a section through a large cell seldom holds its pole
        self._cap = per_cell(np.where(small & (rng.random(count) < pattern.caps), rng.uniform(0.35, 1, count), 0))
        self._sticky = per_cell(background.sticky * rng.lognormal(0, 0.6 * background.haze_spread, count))
        # Small nuclei pack their DNA more densely.
        density = (layout.diameter * 0.37 / layout.radius) ** rng.uniform(0, 1.5)
        self._nuclear = per_cell(background.nuclear * density * rng.lognormal(0, background.haze_spread, count))
        side = pattern.polarity * rng.random(count) * np.exp(2j * np.pi * rng.random(count)) / layout.radius
        self._pole = [per_cell(values) for values in (layout.y, layout.x, side.imag, side.real)]
        near = rng.integers(max(count, 1), size=rng.poisson(background.aggregates * count))
        near = np.append(near, np.repeat(np.flatnonzero(positive), rng.poisson(background.puncta, positive.sum())))
        self._aggregates = np.column_stack(
            [
                layout.y[near] + rng.normal(0, layout.diameter, len(near)),
                layout.x[near] + rng.normal(0, layout.diameter, len(near)),
                layout.diameter * np.minimum(rng.lognormal(np.log(0.09), 0.55, len(near)), 0.5),
                background.aggregate_level * rng.lognormal(0, 0.7, len(near)),
            ]
        )

    def light(self, section: Section) -> np.ndarray:
        """What reaches the detector, before noise."""
        rng, diameter, optics = np.random.default_rng(self._seed), self._diameter, self._optics

        def noise(size: float, stretch: float = 1.0) -> np.ndarray:
            return Noise(rng, size * diameter, stretch).over(section.window)

        light = self._protein(section, noise) + self._haze(section, noise)
        light = self._add_artefacts(light, section, noise)
        light = blur(light, max(optics.blur * diameter, 0.4))
        light += optics.glow * (blur(light, 0.4 * diameter) - light)
        light = np.maximum(light, 0) ** np.float32(optics.contrast)
        if optics.defocus:
            light += ramp(2 * noise(8) - 1) * (blur(light, optics.defocus * diameter) - light)
        return np.roll(light * np.exp(optics.shading * noise(9)), optics.shift, (0, 1))

    def _protein(self, section: Section, noise: NoiseSource) -> np.ndarray:
        pattern, diameter = self._pattern, self._diameter
        level = self._level[section.cells]
        ring = np.exp(-((section.depth / (pattern.thickness * diameter)) ** 2))
        if pattern.breaks:
            ring *= 1 - pattern.breaks * ramp(2 * noise(0.25) - 1)
        shape = (
            pattern.membrane * np.maximum(1.5 * ring, self._cap[section.cells])
            + pattern.cytoplasm * np.maximum(1 - 0.85 * section.nuclei, self._cap[section.cells])
            + pattern.nucleus * section.nuclei
        )
        texture = pattern.patchiness * noise(0.2) + pattern.granules * noise(pattern.granule_size)
        grain = np.exp(texture - (pattern.patchiness**2 + pattern.granules**2) / 2)
        protein = level * shape
        if pattern.polarity:
            y, x, down, across = (values[section.cells] for values in self._pole)
            rows, columns = np.ogrid[section.window.slices]
            protein *= 1 + np.tanh((rows - y) * down + (columns - x) * across).astype(np.float32)
        if pattern.ruffles:
            (protein,) = warp([protein], [pattern.ruffles * diameter * noise(0.14) for _ in range(2)])
        if pattern.processes:
            strands = np.exp(-((noise(0.4) / 0.22) ** 2)) * (1 - 0.8 * section.nuclei)
            protein += pattern.processes * strands * np.minimum(5 * blur(level, 0.6 * diameter), 1)
        if self._background.debris:
            pieces = ramp(3 * (noise(0.17, 1.6) - 2.9 + 1.1 * np.minimum(3 * blur(level, diameter), 1)))
            protein += self._background.debris * pieces * np.where(section.depth > 1, 0.3, 1) * section.tissue
        return protein * grain

    def _haze(self, section: Section, noise: NoiseSource) -> np.ndarray:
        background = self._background
        haze = (
            background.diffuse * (0.15 + 0.85 * section.tissue)
            + self._sticky[section.cells] * (1 - 0.3 * section.nuclei)
            + self._nuclear[section.cells] * section.nuclei
        )
        if background.off_target:
            haze += background.off_target * ramp(3 * (noise(3) - 0.9)) * section.tissue
        if background.fibres:
            strands = np.exp(-((noise(0.5, 4) / 0.25) ** 2)) * ramp(noise(3))
            haze += background.fibres * strands * section.tissue * (1 - 0.6 * section.nuclei)
        unevenness = background.unevenness * (0.95 * noise(background.uneven_size) + 0.3 * noise(1.5))
        return haze * np.exp(unevenness + background.mottle * noise(0.12))

    def _add_artefacts(self, light: np.ndarray, section: Section, noise: NoiseSource) -> np.ndarray:
        background, window = self._background, section.window
        if background.streaks:
            light += background.streaks * np.exp(-((noise(3, 12) / 0.09) ** 2)) * ramp(2 * noise(8) - 1)
        if background.folds:
            fold = ramp(3 - np.abs(noise(12, 4)) * 30) * ramp(3 * noise(15) - 1) * section.tissue
            light += background.folds * fold * (blur(light, 0.2 * self._diameter) + 0.25)
        if background.edge:
            rim = 4 * section.tissue * (1 - section.tissue)
            light += background.edge * rim * (light + 0.3)
        y, x = self._aggregates[:, 0] - window.top, self._aggregates[:, 1] - window.left
        inside = (y >= 0) & (y < window.shape[0]) & (x >= 0) & (x < window.shape[1])
        for row, column, (radius, level) in zip(y[inside], x[inside], self._aggregates[inside, 2:], strict=True):
            box = Window(int(row), int(column), int(row) + 1, int(column) + 1).grown(int(2 * radius) + 1)
            box = box.clipped(Window.of(window.shape))
            rows, columns = np.ogrid[box.slices]
            light[box.slices] += level * np.exp(-((((rows - row) ** 2 + (columns - column) ** 2) / radius**2) ** 2))
        return light.astype(np.float32)
