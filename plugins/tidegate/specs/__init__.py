"""Specs: what each gate checks. Reading them imports no GX, so a day with nothing new is quick."""

from tidegate.specs.loading import Specs, fingerprint, load_specs
from tidegate.specs.model import Asset, Check, Series, Spec
from tidegate.specs.reading import read_spec

__all__ = ["Asset", "Check", "Series", "Spec", "Specs", "fingerprint", "load_specs", "read_spec"]
