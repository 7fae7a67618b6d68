"""The range of tissues, stains and instruments that the built-in network learns from.

These ranges are the network's whole idea of what a positive cell is.
"""

import numpy as np

from stainwise.simulate.detector import Detector
from stainwise.simulate.layout import Architecture, Layout
from stainwise.simulate.noise import Noise
from stainwise.simulate.section import Segmenter
from stainwise.simulate.stain import Background, Optics, Pattern


class Variety:
    """Draws the settings of a simulation at random.

    Faults that are wider than a small field often miss it, so `flawed` draws them, and wide sheets, far more often.
    """

    def __init__(self, rng: np.random.Generator, *, flawed: bool = False) -> None:
        self._rng, self._flawed = rng, flawed

    def _chance(self, share: float) -> bool:
        return bool(self._rng.random() < share)

    def _even(self, low: float, high: float) -> float:
        return float(self._rng.uniform(low, high))

    def _log(self, low: float, high: float, share: float = 1.0) -> float:
        """Log-uniform in `share` of the draws, and otherwise 0."""
        return float(np.exp(self._even(np.log(low), np.log(high)))) if self._chance(share) else 0.0

    def architecture(self, diameter: float) -> Architecture:
        return Architecture(
            diameter=diameter,
            nucleus=self._even(0.55, 0.86),
            size_spread=self._even(0.06, 0.2),
            large=self._log(0.015, 0.4, 0.85),
            sheets=self._log(0.1, 0.6, 0.35),
            confluence=self._log(1.2, 3.5, 0.5) or 1,
            lopsided=self._even(0.05, 0.55),
            sparse=self._log(0.05, 0.9, 0.6),
            epithelium=self._log(0.1, 0.95, 0.5),
            holes=self._log(0.03, 0.35, 0.4),
            patch=self._log(2, 6),
        )

    def segmenter(self) -> Segmenter:
        nuclear = self._chance(0.35)
        return Segmenter(
            cytoplasm=0 if nuclear else self._even(0.25, 1.2),
            margin=self._log(0.05, 0.25, 0.65) if nuclear else 0,
            slip=self._even(0.01, 0.09),
            missed=self._log(0.01, 0.3),
            merged=self._log(0.01, 0.06, 0.5),
            split=self._log(0.01, 0.06, 0.5),
            gaps=self._chance(0.15),
        )

    def compartment(self) -> str:
        return str(self._rng.choice(["membrane", "cytoplasm", "nucleus"], p=[0.5, 0.22, 0.28]))

    def counts_ions(self) -> bool:
        return self._chance(0.3)

    def share_positive(self) -> float:
        if self._chance(0.17):
            return 0.0
        return self._log(0.005, 0.15) if self._chance(0.36) else self._even(0.1, 0.98 if self._chance(0.6) else 0.6)

    def positive(self, layout: Layout, share: float) -> np.ndarray:
        """Which cells are positive: scattered or in groups, and often those of one size or zone."""
        rng = self._rng
        if share > 0.2 and self._chance(0.5):  # whole sheets, as in an epithelium or a follicle
            height = Noise(rng, self._log(2.5, 11 if self._flawed else 7) * layout.diameter).at(layout.y, layout.x)
            in_sheet = height > np.quantile(height, 1 - share)
            return rng.random(len(layout)) < np.where(
                in_sheet, 1 - self._log(0.02, 0.2, 0.7), self._log(0.01, 0.2, 0.6)
            )
        groups = Noise(rng, self._log(1, 5) * layout.diameter).at(layout.y, layout.x)
        tendency = (
            rng.standard_normal(len(layout))
            + self._log(0.3, 6, 0.7) * groups
            + rng.normal(0, 2) * np.log(layout.radius)
            + self._log(0.5, 6, 0.4) * (layout.zone == rng.integers(3))
        )
        return tendency > np.quantile(tendency, 1 - share) if share else np.zeros(len(layout), bool)

    def pattern(self, compartment: str, *, present: bool) -> Pattern:
        leak = self._log(0.05, 0.3, 0.4) if present else 0
        if compartment == "nucleus":
            return Pattern(
                nucleus=1,
                cytoplasm=self._log(0.03, 0.3, 0.2),
                spread=self._even(0.2, 0.8),
                patchiness=self._even(0.05, 0.45),
                granules=self._log(0.1, 0.9),
                granule_size=self._log(0.05, 0.13),
                ruffles=self._log(0.03, 0.08, 0.5),
                polarity=self._log(0.3, 1.5, 0.2),
                leak=leak,
            )
        if self._chance(0.22):  # in a thick section, or with a wide field, the stain covers the whole cell
            return Pattern(
                membrane=self._log(0.05, 0.5),
                cytoplasm=0.85,
                nucleus=self._even(0.4, 0.95),
                caps=self._even(0, 0.3),
                spread=self._even(0.15, 0.45),
                patchiness=self._even(0.05, 0.45),
                granules=self._log(0.1, 0.6),
                ruffles=self._log(0.03, 0.1, 0.5),
                leak=leak,
            )
        membrane = self._chance(0.88 if compartment == "membrane" else 0.15)
        return Pattern(
            membrane=1 if membrane else self._log(0.1, 0.6, 0.3),
            cytoplasm=self._log(0.05, 0.7, 0.5) if membrane else 1,
            nucleus=self._log(0.03, 0.3, 0.3) if membrane else self._log(0.05, 0.8, 0.35),
            thickness=self._log(0.03, 0.15),
            caps=self._even(0.5, 1) if self._chance(0.25) else self._log(0.08, 0.5, 0.6),
            spread=self._even(0.15, 0.55),
            patchiness=self._even(0.1, 0.75),
            ruffles=self._log(0.03, 0.13, 0.65),
            breaks=self._log(0.4, 1, 0.4),
            polarity=self._log(0.4, 2.5, 0.3 if membrane else 0.55),
            granules=self._log(0.08, 0.5 if membrane else 0.9),
            granule_size=self._log(0.05, 0.1),
            processes=self._log(0.2, 1, 0.12 if membrane else 0.35),
            leak=leak,
        )

    def background(self, compartment: str, *, present: bool, ions: bool) -> Background:
        """Mass imaging has no autofluorescence, so its background is lower and more even."""
        nuclear = compartment == "nucleus"
        return Background(
            diffuse=self._log(0.01, 0.15 if ions else 1),
            unevenness=self._even(0.05, 0.35) if ions or self._chance(0.55) else self._even(0.35, 0.85),
            uneven_size=self._log(2.5, 12),
            mottle=self._even(0.05, 0.3),
            sticky=self._log(0.02, 0.15 if ions else 0.6, 0.7),
            nuclear=self._log(0.03, 0.35, 0.65) if nuclear else self._log(0.03, 0.7, 0.65),
            haze_spread=self._even(0.1, 0.35 if nuclear else 0.5),
            off_target=self._log(0.1, 0.8, 0 if ions else 0.12),
            fibres=self._log(0.1, 1.2, 0.12),
            debris=self._log(0.2, 1.2, 0.45 if present else 0.2),
            aggregates=self._log(0.002, 0.12, 0.65),
            puncta=self._log(0.1, 1.5, 0.3 if present else 0),
            aggregate_level=self._log(0.7, 15),
            streaks=self._log(0.3, 3, 0.4 if self._flawed else 0.08),
            folds=self._log(0.4, 2, 0.2 if self._flawed else 0.06),
            edge=self._log(0.3, 1.5, 0.15),
        )

    def optics(self) -> Optics:
        shift = self._rng.integers(-1, 2, 2) * self._chance(0.35)
        return Optics(
            blur=self._log(0.025, 0.11),
            glow=self._even(-0.25, 0.4),
            contrast=self._log(0.8, 1.5, 0.5) or 1,
            defocus=self._log(0.08, 0.2, 0.3 if self._flawed else 0.12),
            shading=self._log(0.04, 0.3) if self._chance(0.9) else self._even(0.3, 0.7),
            shift=(int(shift[0]), int(shift[1])),
        )

    def detector(self, cell_area: float, haze: float, *, ions: bool) -> Detector:
        """`haze` is the typical background, which sets where a user would put a threshold."""
        if ions:  # few counts per cell, and no camera
            photons = self._log(25, 2500) * (1 + 3 * haze) / cell_area
            return Detector(
                photons=photons,
                dark=self._log(0.01, 0.3),
                read_noise=0,
                offset=0,
                hot_pixels=self._log(1e-5, 1e-3, 0.4),
                levels=photons,
            )
        cleaned = self._chance(0.4)
        cut = self._even(0.3, 1.3) * min(haze, 0.3)
        subtract = self._chance(0.7)
        return Detector(
            photons=self._log(1000, 150_000) / cell_area,
            read_noise=self._log(0.002, 0.08),
            offset=0 if cleaned else self._log(0.01, 3, 0.85),
            subtracted=cut if cleaned and subtract else 0,
            thresholded=cut if cleaned and not subtract else 0,
            saturation=self._even(5, 9) + haze if self._chance(0.15) else np.inf,
            hot_pixels=self._log(1e-5, 3e-4, 0.1),
            levels=self._log(10, 100) if self._chance(0.5) else 2000,
        )
