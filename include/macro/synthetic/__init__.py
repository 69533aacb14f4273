"""Synthetic stand-ins for the three providers, on loopback. The ids and columns are real; every figure is made up."""

from include.macro.synthetic.server import Providers, serve
from include.macro.synthetic.world import FAULTS

__all__ = ["FAULTS", "Providers", "serve"]
